#pragma once

#include <QTimer>

#include "core/verify/VerdictCache.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

/// Verifies every step of the shown file in the background, the shown graph first, and finds the
/// counterexample to the step that was taken last.
class VerdictController : public QObject {
    Q_OBJECT

public:
    explicit VerdictController(LiveDocument& document, QObject* parent);

    /// Of a step of the shown graph. Null until it is known.
    const Verdict* verdictOf(StepId step) const;
    /// "12 steps: 11 equal, 1 differs."; of the shown graph, as far as is known.
    std::string tally() const;
    bool isBusy() const { return verifying_.isBusy() || start_.isActive(); }

    /// Null if the current step has none, and while `isRefuting`.
    const std::shared_ptr<const Counterexample>& counterexample() const { return counterexample_; }
    bool isRefuting() const { return refutationDue_; }

    /// Waits for the verdicts that it needs, and then emits `answered`.
    void goToFirstWrong();
    /// Stops until there is another step or graph, or a request.
    void cancel();

signals:
    void verdictsChanged();
    void counterexampleChanged();
    void progressed(double fraction);
    void rested();
    void answered(const QString& sentence, bool found);

private:
    using Subject = std::pair<std::weak_ptr<OpenGraph>, StepId>;

    std::vector<std::shared_ptr<OpenGraph>> graphs() const;
    std::shared_ptr<OpenGraph> shownGraph() const;
    void documentChanged();
    void startNext();
    void take(const std::weak_ptr<OpenGraph>& graph, std::vector<Verdict> verdicts);
    void answer();
    void followCurrentStep();
    void refute();

    LiveDocument& document_;
    std::map<std::weak_ptr<OpenGraph>, VerdictCache, std::owner_less<>> caches_;
    QTimer start_, refutation_;
    bool wantsFirstWrong_ = false, refutationDue_ = false;
    /// The shown graph and how many states it had, while the user's cancel holds.
    std::optional<std::pair<const OpenGraph*, std::size_t>> cancelledAt_;
    Subject subject_{{}, StepId::None};
    std::size_t request_ = 0;
    std::shared_ptr<const Counterexample> counterexample_;
    BackgroundJobs verifying_, refuting_;
};

}  // namespace fxlens
