#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/document/inspect/Faults.h"

namespace fxlens {

/// One stretch of the way from the user's function to its kernels.
struct PathStage {
    std::string title;           ///< "Dynamo", "Passes"
    std::string subject;         ///< What it is, in a few words: "Passes on the joint graph".
    std::optional<Stage> stage;  ///< Empty for the function itself.
    /// The most alarming of its graphs'. Empty if nothing has judged it; `standing` then says why.
    std::optional<Verdict> verdict;
    std::string standing;    ///< "not looked at", "no steps", "verifying"
    bool isPartial = false;  ///< The verdict leaves something out, which `detail` names.
    std::string detail;      ///< Whole sentences.
    FaultPlace place;        ///< Where it is best seen.
    bool isShown = false;
};

/// The stages of the compilation that the shown graph belongs to, in order. A stage that the
/// compilation did not go through is left out. Empty unless a recording of torch.compile is shown.
std::vector<PathStage> compilePathOf(const Document& document);

}  // namespace fxlens
