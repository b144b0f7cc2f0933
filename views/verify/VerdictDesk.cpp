#include "views/verify/VerdictDesk.h"

#include <QElapsedTimer>
#include <utility>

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

VerdictDesk::VerdictDesk(LiveDocument& document, QObject* parent)
    : QObject(parent), document_(document) {
    for (QTimer* timer : {&start_, &refutation_}) {
        timer->setSingleShot(true);
        timer->setInterval(kPauseMs);
    }
    connect(&start_, &QTimer::timeout, this, &VerdictDesk::startNext);
    connect(&refutation_, &QTimer::timeout, this, &VerdictDesk::refute);
    connect(&verifying_, &BackgroundJobs::busyChanged, this, [this](bool busy) {
        if (!busy) startNext();
    });
    document.watch(this, {Document::Event::State}, [this] { documentChanged(); });
}

std::vector<std::shared_ptr<OpenGraph>> VerdictDesk::graphs() const {
    if (document_.isEmpty()) return {};
    auto open = document_.shownFile().graphs;
    std::erase(open, nullptr);
    return open;
}

std::shared_ptr<OpenGraph> VerdictDesk::shownGraph() const {
    if (document_.isEmpty()) return nullptr;
    for (const auto& graph : document_.shownFile().graphs)
        if (graph.get() == &document_.shown()) return graph;
    return nullptr;
}

const Judgement* VerdictDesk::judgementOf(StepId step) const {
    const auto book = books_.find(shownGraph());
    return book == books_.end() ? nullptr : book->second.find(step);
}

std::string VerdictDesk::tally() const {
    const auto book = books_.find(shownGraph());
    return book == books_.end() ? "" : tallyOf(book->second.ofLine(document_.history()));
}

void VerdictDesk::documentChanged() {
    std::erase_if(books_, [](const auto& book) { return book.first.expired(); });
    if (document_.isEmpty() || cancelledAt_ != std::pair<const OpenGraph*, std::size_t>(
                                                   &document_.shown(), document_.history().size()))
        cancelledAt_.reset();
    if (!start_.isActive()) start_.start();
    followCurrentStep();
}

void VerdictDesk::cancel() {
    wantsFirstWrong_ = false;
    if (!verifying_.isBusy() || document_.isEmpty()) return;
    cancelledAt_ = {&document_.shown(), document_.history().size()};
    verifying_.cancel();
}

void VerdictDesk::goToFirstWrong() {
    wantsFirstWrong_ = true;
    cancelledAt_.reset();
    answer();
    startNext();
}

void VerdictDesk::startNext() {
    if (verifying_.isBusy()) return;
    std::shared_ptr<OpenGraph> next;
    for (const auto& graph : graphs())
        if (!books_[graph].isComplete(historyIn(*graph)) &&
            (!next || graph.get() == &document_.shown()))
            next = graph;
    if (!next || cancelledAt_) return emit rested();
    verifying_.start([this, graph = std::weak_ptr(next),
                      batch = books_[next].nextBatch(historyIn(*next), hintsOf(*next))](
                         const std::stop_token& stop) {
        std::vector<Judgement> fresh;
        QElapsedTimer sinceSent;
        const auto send = [&] {
            verifying_.post([this, graph, sent = std::exchange(fresh, {})] { take(graph, sent); });
            sinceSent.start();
        };
        send();
        try {
            batch({stop}, [&](Judgement judgement) {
                fresh.push_back(std::move(judgement));
                if (sinceSent.hasExpired(100)) send();
            });
            send();
        } catch (const Cancelled&) {
            send();
        }
    });
}

void VerdictDesk::take(const std::weak_ptr<OpenGraph>& graph, std::vector<Judgement> judgements) {
    if (const auto book = books_.find(graph); book != books_.end())
        for (Judgement& judgement : judgements) book->second.add(std::move(judgement));
    std::size_t done = 0, total = 0;
    for (const auto& each : graphs()) {
        done += books_[each].size();
        total += historyIn(*each).size() - 1;
    }
    if (done < total) emit progressed(static_cast<double>(done) / static_cast<double>(total));
    emit verdictsChanged();
    followCurrentStep();
    answer();
}

void VerdictDesk::answer() {
    if (!wantsFirstWrong_) return;
    std::vector<Judgement> judgements;
    std::vector<std::pair<std::shared_ptr<OpenGraph>, StepId>> places;
    bool complete = true;
    for (const auto& graph : graphs()) {
        const std::vector<StepId> line = historyIn(*graph).line();
        std::vector<Judgement> known = books_[graph].ofLine(historyIn(*graph));
        for (std::size_t i = 0; i < known.size(); ++i) places.emplace_back(graph, line[i]);
        complete = known.size() == line.size();
        std::ranges::move(known, std::back_inserter(judgements));
        if (!complete) break;
    }
    auto first = firstWrong(judgements);
    if (!complete && (!first || judgements[*first].byDesign)) return;
    wantsFirstWrong_ = false;
    const QString lead =
        first ? "The first wrong step is " : "No step differs. The first caveat is at ";
    if (!first) first = firstWrong(judgements, true);
    if (!first)
        return emit answered(judgements.empty()
                                 ? "There are no steps to verify yet."
                                 : "No step is found wrong. " + toQt(tallyOf(judgements)),
                             false);
    const auto& [graph, step] = places[*first];
    if (graph.get() != &document_.shown()) document_.show(graph);
    document_.goTo(step);
    emit answered(lead + toQt(titleOf(historyIn(*graph), step)) + ".", true);
}

void VerdictDesk::followCurrentStep() {
    const StepId step = document_.isEmpty() ? StepId::Start : document_.history().current();
    const Judgement* judgement = judgementOf(step);
    const bool due = judgement && judgement->kind >= Judgement::Kind::Caveat;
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

void VerdictDesk::refute() {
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
