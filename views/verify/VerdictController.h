#pragma once

#include <QTimer>

#include "core/document/services/StepChecks.h"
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

    /// Null if the current step has none, and until it is found.
    const std::shared_ptr<const Counterexample>& counterexample() const { return counterexample_; }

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
    void failed(const QString& message);

private:
    using Subject = std::pair<std::weak_ptr<OpenGraph>, StepId>;

    void documentChanged();
    void pause();
    void startNext();
    void verdictsCame();
    void answer();
    void followCurrentStep();
    void refute();

    LiveDocument& document_;
    QTimer start_, refutation_;
    bool wantsFirstWrong_ = false;
    /// The shown graph and how many states it had, while a cancel or a failure holds.
    std::optional<std::pair<const OpenGraph*, std::size_t>> cancelledAt_;
    Subject subject_{{}, StepId::None};

    std::shared_ptr<const Counterexample> counterexample_;
    BackgroundJobs verifying_, refuting_;
};

}  // namespace fxlens
