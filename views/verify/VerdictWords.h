#pragma once

#include <QColor>
#include <QString>
#include <cstdint>

namespace fxlens {

struct PathStage;
struct Theme;
struct Verdict;

enum class Wording : std::uint8_t { Short, Full };

/// "not checked", "differs by design"
QString verdictWords(const Verdict& verdict);
/// Where the verdict comes from: "run" or "ref"; "in the run" or "in the reference evaluator".
QString evidenceWords(const Verdict& verdict, Wording wording);
/// The verdict with its evidence, or why there is none.
QString stageWords(const PathStage& stage, Wording wording);
QColor colorOf(const Verdict& verdict, const Theme& theme);

}  // namespace fxlens
