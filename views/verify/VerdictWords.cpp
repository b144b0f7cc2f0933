#include "views/verify/VerdictWords.h"

#include "core/document/inspect/CompilePath.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {

QString verdictWords(const Verdict& verdict) {
    return toQt(nameOf(verdict.kind)).replace('_', ' ') + (verdict.byDesign ? " by design" : "");
}

QString evidenceWords(const Verdict& verdict, Wording wording) {
    const bool ofRun = verdict.evidence == Verdict::Evidence::Run;
    if (wording == Wording::Short) return ofRun ? "run" : "ref";
    return ofRun ? "in the run" : "in the reference evaluator";
}

QString stageWords(const PathStage& stage, Wording wording) {
    if (!stage.verdict) return toQt(stage.standing);
    const Verdict& verdict = *stage.verdict;
    const bool isPartial = stage.isPartial && verdict.kind <= Verdict::Kind::Rounding;
    if (wording == Wording::Full)
        return verdictWords(verdict) + " " + evidenceWords(verdict, wording) +
               (isPartial ? ", as far as was checked" : "");
    return (verdict.byDesign ? "by design" : verdictWords(verdict)) + (isPartial ? "*" : "") +
           " · " + evidenceWords(verdict, wording);
}

QColor colorOf(const Verdict& verdict, const Theme& theme) {
    if (verdict.fails() && !verdict.byDesign) return theme.removed;
    return verdict.kind > Verdict::Kind::Rounding ? theme.pending : theme.added;
}

}  // namespace fxlens
