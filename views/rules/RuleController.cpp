#include "views/rules/RuleController.h"

#include "core/base/Diagnostic.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/files/UnreadRules.h"
#include "views/common/Text.h"

namespace fxlens {

RuleController::RuleController(LiveDocument& document, QObject* parent)
    : QObject(parent),
      document_(document),
      readJobs_([this](const QString& message) { adopt(std::nullopt, {1, message}); }),
      analysisJobs_([this](const QString& message) {
          adopt({.error = Miss{MissReason::Error, NodeId::None, message.toStdString(), 1}});
      }) {
    for (QTimer* delay : {&readDelay_, &analysisDelay_}) delay->setSingleShot(true);
    connect(&readDelay_, &QTimer::timeout, this, &RuleController::read);
    connect(&analysisDelay_, &QTimer::timeout, this, &RuleController::analyse);
    document.watch(this, {Document::Event::State, Document::Event::Subgraph},
                   [this] { scheduleAnalysis(); });
    document.watch(this, {}, [this] {
        analysis_ = {};  // its ids are those of another graph
        emit changed();
    });
    document.afterShowing(this, [this] {
        if (following_ && !isInUse() && runsPasses()) useRules();
    });
}

void RuleController::setText(const QString& text) {
    text_ = text;
    readJobs_.discard();
    restoring_ = false;
    reading_ = true;
    readDelay_.start(200);
}

void RuleController::restoreUse(bool following, Pipeline before, Pipeline after) {
    before_ = std::move(before);
    after_ = std::move(after);
    following_ = following;
    setText(text_);
    restoring_ = true;
}

bool RuleController::runsPasses() const {
    return !document_.isEmpty() && document_.stepper().source().chosenPasses();
}

Pipeline RuleController::pipeline() const {
    Pipeline passes = before_;
    for (const Pipeline* more : {&*rules_, &after_})
        passes.insert(passes.end(), more->begin(), more->end());
    return passes;
}

bool RuleController::isInUse() const {
    if (!rules_ || !runsPasses()) return false;
    const Pipeline& running = document_.stepper().pipeline();
    return rules_->empty() ? following_ && running == pipeline()
                           : std::ranges::count(running, rules_->front()) > 0;
}

void RuleController::useRules() {
    following_ = true;
    if (rules_ && !document_.isEmpty()) document_.setPipeline(pipeline());
}

void RuleController::useRulesBetween(Pipeline before, Pipeline after) {
    before_ = std::move(before);
    after_ = std::move(after);
    useRules();
}

void RuleController::stopUsingRules() {
    following_ = false;
    before_.clear();
    after_.clear();
}

void RuleController::forgetLoaded() {
    const bool wasInUse = isInUse();
    rules_ = Pipeline();
    if (wasInUse) useRules();
    setText(text_);
}

void RuleController::setWatched(const QObject* panel, bool watched) {
    if (watched)
        watchers_.insert(panel);
    else
        watchers_.remove(panel);
    if (watched && stale_) scheduleAnalysis();
}

void RuleController::cancel() {
    if (!analysing_) return;

    analysisDelay_.stop();
    analysisJobs_.discard();
    analysing_ = false;
    emit changed();
}

void RuleController::read() {
    readJobs_.start([this, text = text_.toStdString()](const Job& job) {
        UnreadRules unread;
        std::optional<Pipeline> rules;
        Problem first;
        try {
            rules = FilePasses(readPatternFile(text, unread)).pipeline();
            std::vector<Diagnostic>& all = unread.failed;
            all.insert(all.end(), unread.unreached.begin(), unread.unreached.end());
            if (!all.empty()) first = {all[0].line, toQt(all[0].cause)};
            if (all.size() > 1)
                first.cause += QString("; %1 more cannot be read").arg(all.size() - 1);
        } catch (const InputError& error) {
            first = {error.line(), toQt(error.what())};
        }
        job.post([this, rules, first, needsRunning = unread.needsRunning] {
            needsRunning_ = needsRunning;
            adopt(rules, first);
        });
    });
}

void RuleController::adopt(const std::optional<Pipeline>& rules, Problem problem) {
    reading_ = false;
    problem_ = std::move(problem);
    unreadable_ = !rules || problem_.line > 0;
    if (rules && (rules_ || !rules->empty())) {
        rules_ = rules;
        if (!restoring_ || (following_ && runsPasses())) useRules();
    }
    emit changed();
}

void RuleController::scheduleAnalysis() {
    stale_ = true;
    analysisJobs_.discard();
    analysing_ = !watchers_.isEmpty() && !document_.isEmpty();
    if (analysing_) analysisDelay_.start(60);
}

void RuleController::analyse() {
    if (document_.isEmpty()) return;
    analysisJobs_.start([this, graph = std::make_shared<Graph>(document_.graph()),
                         subgraph = document_.subgraph(),
                         passes = document_.stepper().pipeline()](const Job& job) {
        job.post([this, analysis = analyseRules(std::move(*graph), subgraph, passes,
                                                job)]() mutable { adopt(std::move(analysis)); });
    });
    emit changed();
}

void RuleController::adopt(RuleAnalysis analysis) {
    analysis_ = std::move(analysis);
    analysing_ = stale_ = false;
    if (!unreadable_)
        problem_ = analysis_.error ? Problem{analysis_.error->line, toQt(analysis_.error->message)}
                                   : Problem{};
    emit changed();
}

}  // namespace fxlens
