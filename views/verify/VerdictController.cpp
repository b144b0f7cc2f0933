#include "views/verify/VerdictController.h"

#include <QElapsedTimer>
#include <algorithm>
#include <utility>

#include "core/ir/GraphAt.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

/// Lets a run of steps, or a walk along the timeline, go on undisturbed.
constexpr int kPauseMs = 60;

}  // namespace

VerdictController::VerdictController(LiveDocument& document, QObject* parent)
    : QObject(parent),
      document_(document),
      verifying_([this](const QString& message) {
          pause();
          emit failed("Verifying has stopped: " + message);
      }),
      refuting_([this](const QString& message) {
          emit failed("The search for a counterexample has stopped: " + message);
      }) {
    for (QTimer* timer : {&start_, &refutation_}) {
        timer->setSingleShot(true);
        timer->setInterval(kPauseMs);
    }
    connect(&start_, &QTimer::timeout, this, &VerdictController::startNext);
    connect(&refutation_, &QTimer::timeout, this, &VerdictController::refute);
    connect(&verifying_, &BackgroundJobs::busyChanged, this, [this](bool busy) {
        if (!busy) startNext();
    });
    document.watch(this, {Document::Event::State}, [this] { documentChanged(); });
}

const Verdict* VerdictController::verdictOf(StepId step) const {
    return document_.isEmpty() ? nullptr : verdictsOf(document_.shown())->find(step);
}

std::string VerdictController::tally() const {
    return tallyOf(verdictsOf(document_.shown())->ofLine(document_.history()));
}

void VerdictController::documentChanged() {
    if (document_.isEmpty() || cancelledAt_ != std::pair<const OpenGraph*, std::size_t>(
                                                   &document_.shown(), document_.history().size()))
        cancelledAt_.reset();
    if (!start_.isActive()) start_.start();
    followCurrentStep();
}

void VerdictController::cancel() {
    wantsFirstWrong_ = false;
    if (verifying_.isBusy()) pause();
}

void VerdictController::pause() {
    wantsFirstWrong_ = false;
    if (!document_.isEmpty()) cancelledAt_ = {&document_.shown(), document_.history().size()};
    verifying_.cancel();
}

void VerdictController::goToFirstWrong() {
    wantsFirstWrong_ = true;
    cancelledAt_.reset();
    answer();
    startNext();
}

void VerdictController::startNext() {
    if (verifying_.isBusy()) return;
    const std::shared_ptr<OpenGraph> next = nextToVerify(document_);
    if (!next || cancelledAt_) return emit rested();
    verifying_.start([this, graph = std::weak_ptr(next),
                      batch = verdictsOf(*next)->nextBatch(
                          next->history(), next->stepper().hints())](const Job& job) {
        std::vector<Verdict> fresh;
        QElapsedTimer sinceSent;
        const auto send = [&] {
            job.post([this, graph, sent = std::exchange(fresh, {})] {
                if (const auto open = graph.lock())
                    for (const Verdict& verdict : sent) addVerdict(*open, verdict);
                verdictsCame();
            });
            sinceSent.start();
        };
        send();
        try {
            batch(job, [&](Verdict verdict) {
                fresh.push_back(std::move(verdict));
                if (sinceSent.hasExpired(100)) send();
            });
        } catch (...) {
            send();
            throw;
        }
        send();
    });
}

void VerdictController::verdictsCame() {
    if (const double done = fractionVerified(document_); done < 1) emit progressed(done);
    emit verdictsChanged();
    followCurrentStep();
    answer();
}

void VerdictController::answer() {
    const std::optional<FirstWrong> first =
        wantsFirstWrong_ ? firstWrongIn(document_) : std::nullopt;
    if (!first) return;
    wantsFirstWrong_ = false;
    if (first->place.graph) showFault(document_, first->place);
    emit answered(toQt(first->sentence), first->place.graph != nullptr);
}

void VerdictController::followCurrentStep() {
    const StepId step = document_.isEmpty() ? StepId::Start : document_.history().current();
    const Verdict* verdict = verdictOf(step);
    // The file holds no weights, so a counterexample to a change of them would be of other graphs.
    const bool due =
        verdict && verdict->kind >= Verdict::Kind::Caveat &&
        std::ranges::none_of(faultsHere(document_.shown()), &RecordedCheck::changedWeights);
    const Subject subject{document_.shownGraph(), due ? step : StepId::None};
    if (subject.first.lock() == subject_.first.lock() && subject.second == subject_.second) return;
    subject_ = subject;
    refuting_.discard();
    counterexample_.reset();

    if (due) refutation_.start();
    emit counterexampleChanged();
}

void VerdictController::refute() {
    const auto graph = subject_.first.lock();
    if (!graph || subject_.second == StepId::None) return;
    const History& history = graph->history();
    refuting_.start([this, hints = graph->stepper().hints(), step = history.step(subject_.second),
                     start = std::make_shared<const Graph>(
                         graphAt(history, history.parent(subject_.second)))](const Job& job) {
        job.post([this, found = Verifier(*start, hints).refute(step, job)] {
            counterexample_ = found;
            emit counterexampleChanged();
        });
    });
}

}  // namespace fxlens
