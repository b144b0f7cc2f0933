#include "views/verify/VerdictController.h"

#include <QElapsedTimer>
#include <utility>

#include "core/document/Coverage.h"
#include "core/ir/GraphAt.h"
#include "core/recording/Recording.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

/// Lets a run of steps, or a walk along the timeline, go on undisturbed.
constexpr int kPauseMs = 60;

const History& historyIn(const OpenGraph& graph) { return graph.stepper.history(); }

Bindings hintsOf(const OpenGraph& graph) {
    return graph.stepper.recorded() ? graph.stepper.recorded()->hints : Bindings();
}

}  // namespace

VerdictController::VerdictController(LiveDocument& document, QObject* parent)
    : QObject(parent), document_(document) {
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

std::vector<std::shared_ptr<OpenGraph>> VerdictController::graphs() const {
    if (document_.isEmpty()) return {};
    auto open = document_.shownFile().graphs;
    std::erase(open, nullptr);
    return open;
}

std::shared_ptr<OpenGraph> VerdictController::shownGraph() const {
    if (document_.isEmpty()) return nullptr;
    for (const auto& graph : document_.shownFile().graphs)
        if (graph.get() == &document_.shown()) return graph;
    return nullptr;
}

const Verdict* VerdictController::verdictOf(StepId step) const {
    const auto cache = caches_.find(shownGraph());
    return cache == caches_.end() ? nullptr : cache->second.find(step);
}

std::string VerdictController::tally() const {
    const auto cache = caches_.find(shownGraph());
    return cache == caches_.end() ? "" : tallyOf(cache->second.ofLine(document_.history()));
}

void VerdictController::documentChanged() {
    std::erase_if(caches_, [](const auto& cache) { return cache.first.expired(); });
    if (document_.isEmpty() || cancelledAt_ != std::pair<const OpenGraph*, std::size_t>(
                                                   &document_.shown(), document_.history().size()))
        cancelledAt_.reset();
    if (!start_.isActive()) start_.start();
    followCurrentStep();
}

void VerdictController::cancel() {
    wantsFirstWrong_ = false;
    if (!verifying_.isBusy() || document_.isEmpty()) return;
    cancelledAt_ = {&document_.shown(), document_.history().size()};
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
    std::shared_ptr<OpenGraph> next;
    for (const auto& graph : graphs())
        if (!caches_[graph].isComplete(historyIn(*graph)) &&
            (!next || graph.get() == &document_.shown()))
            next = graph;
    if (!next || cancelledAt_) return emit rested();
    verifying_.start([this, graph = std::weak_ptr(next),
                      batch = caches_[next].nextBatch(historyIn(*next), hintsOf(*next))](
                         const std::stop_token& stop) {
        std::vector<Verdict> fresh;
        QElapsedTimer sinceSent;
        const auto send = [&] {
            verifying_.post([this, graph, sent = std::exchange(fresh, {})] { take(graph, sent); });
            sinceSent.start();
        };
        send();
        try {
            batch({stop}, [&](Verdict verdict) {
                fresh.push_back(std::move(verdict));
                if (sinceSent.hasExpired(100)) send();
            });
            send();
        } catch (const Cancelled&) {
            send();
        }
    });
}

void VerdictController::take(const std::weak_ptr<OpenGraph>& graph, std::vector<Verdict> verdicts) {
    if (const auto cache = caches_.find(graph); cache != caches_.end())
        for (Verdict& verdict : verdicts) cache->second.add(std::move(verdict));
    std::size_t done = 0, total = 0;
    for (const auto& each : graphs()) {
        done += caches_[each].size();
        total += historyIn(*each).size() - 1;
    }
    if (done < total) emit progressed(static_cast<double>(done) / static_cast<double>(total));
    emit verdictsChanged();
    followCurrentStep();
    answer();
}

void VerdictController::answer() {
    if (!wantsFirstWrong_ || document_.isEmpty()) return;
    std::vector<Verdict> verdicts;
    std::vector<std::pair<std::shared_ptr<OpenGraph>, StepId>> places;
    std::vector<JudgedGraph> judged;
    bool complete = true;
    for (const auto& graph : graphs()) {
        const std::vector<StepId> line = historyIn(*graph).line();
        std::vector<Verdict> known = caches_[graph].ofLine(historyIn(*graph));
        for (std::size_t i = 0; i < known.size(); ++i) places.emplace_back(graph, line[i]);
        judged.push_back({historyIn(*graph), graph->stepper.recorded().get(), known});
        complete = known.size() == line.size();
        std::ranges::move(known, std::back_inserter(verdicts));
        if (!complete) break;
    }
    auto first = firstWrong(verdicts);
    if (!complete && (!first || verdicts[*first].byDesign)) return;
    wantsFirstWrong_ = false;
    const OpenFile& file = document_.shownFile();
    const Coverage coverage = coverageOf(judged, file.problems, file.gaps);
    const QString lead = first ? "The first wrong step is "
                         : coverage.isComplete()
                             ? "No step differs. The first caveat is at "
                             : toQt(coverage.shortfallText()) + " The first caveat is at ";
    if (!first) first = firstWrong(verdicts, true);
    if (!first) return emit answered(toQt(summaryWithoutFault(verdicts, coverage)), false);
    const auto& [graph, step] = places[*first];
    if (graph.get() != &document_.shown()) document_.show(graph);
    document_.goTo(step);
    emit answered(lead + toQt(titleOf(historyIn(*graph), step)) + ".", true);
}

void VerdictController::followCurrentStep() {
    const StepId step = document_.isEmpty() ? StepId::Start : document_.history().current();
    const Verdict* verdict = verdictOf(step);
    const bool due = verdict && verdict->kind >= Verdict::Kind::Caveat;
    const Subject subject{shownGraph(), due ? step : StepId::None};
    if (subject.first.lock() == subject_.first.lock() && subject.second == subject_.second) return;
    subject_ = subject;
    ++request_;
    refuting_.cancel();
    counterexample_.reset();
    refutationDue_ = due;
    if (due) refutation_.start();
    emit counterexampleChanged();
}

void VerdictController::refute() {
    const auto graph = subject_.first.lock();
    if (!graph || !refutationDue_) return;
    const History& history = historyIn(*graph);
    refuting_.start([this, request = request_, hints = hintsOf(*graph),
                     step = history.step(subject_.second),
                     start = std::make_shared<const Graph>(graphAt(
                         history, history.parent(subject_.second)))](const std::stop_token& stop) {
        try {
            refuting_.post([this, request, found = Verifier(*start, hints).refute(step, {stop})] {
                if (request != request_) return;
                counterexample_ = found;
                refutationDue_ = false;
                emit counterexampleChanged();
            });
        } catch (const Cancelled&) {
            return;  // another step is current by now
        }
    });
}

}  // namespace fxlens
