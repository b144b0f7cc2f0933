#include "views/rules/RuleController.h"

#include "core/base/Diagnostic.h"
#include "core/rewrite/driver/FilePasses.h"
#include "views/common/Text.h"

namespace fxlens {

RuleController::RuleController(LiveDocument& document, QObject* parent)
    : QObject(parent), document_(document) {
    for (QTimer* delay : {&readDelay_, &analysisDelay_}) delay->setSingleShot(true);
    connect(&readDelay_, &QTimer::timeout, this, &RuleController::read);
    connect(&analysisDelay_, &QTimer::timeout, this, &RuleController::analyse);
    document.watch(this, {Document::Event::State, Document::Event::Subgraph},
                   [this] { scheduleAnalysis(); });
    document.watch(this, {}, [this] {
        analysis_ = {};  // its ids are those of another graph
        emit changed();
        // Queued, as the other watchers have yet to hear of the new graph.
        QMetaObject::invokeMethod(
            this,
            [this] {
                if (following_ && !isInUse() && !showsRecordedRun()) useRules();
            },
            Qt::QueuedConnection);
    });
}

void RuleController::setText(const QString& text) {
    text_ = text;
    ++textVersion_;
    reading_ = true;
    readDelay_.start(200);
}

void RuleController::restoreUse(bool following, Pipeline before, Pipeline after) {
    before_ = std::move(before);
    after_ = std::move(after);
    following_ = following;
    setText(text_);
    restoredVersion_ = textVersion_;
}

bool RuleController::showsRecordedRun() const {
    return !document_.isEmpty() && document_.shown().stepper.isReplaying();
}

bool RuleController::isInUse() const {
    return rules_ && !document_.isEmpty() && document_.shown().stepper.pipelineOwner() == rules_;
}

void RuleController::useRules() {
    following_ = true;
    if (!rules_ || document_.isEmpty()) return;
    Pipeline pipeline = rules_->pipeline();
    pipeline.insert(pipeline.begin(), before_.begin(), before_.end());
    pipeline.insert(pipeline.end(), after_.begin(), after_.end());
    // Not Document::setPipeline, which would move the view on each keystroke.
    document_.shown().stepper.setPipeline(std::move(pipeline), rules_);
    emit document_.changed(Document::Event::State);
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

void RuleController::setWatched(const QObject* panel, bool watched) {
    if (watched)
        watchers_.insert(panel);
    else
        watchers_.remove(panel);
    if (watched && stale_) scheduleAnalysis();
}

void RuleController::cancel() {
    if (!analysing_) return;
    ++graphVersion_;
    analysisDelay_.stop();
    analysisJobs_.cancel();
    analysing_ = false;
    emit changed();
}

void RuleController::read() {
    readJobs_.cancel();
    readJobs_.start(
        [this, text = text_.toStdString(), version = textVersion_](const std::stop_token&) {
            std::shared_ptr<const FilePasses> rules;
            Problem problem;
            try {
                rules = std::make_shared<const FilePasses>(readPatternFile(text));
            } catch (const InputError& error) {
                problem = {error.line(), toQt(error.what())};
            } catch (const std::exception& error) {
                problem = {1, toQt(error.what())};
            }
            readJobs_.post([this, rules, problem, version] {
                if (version != textVersion_) return;
                reading_ = false;
                const bool restoring = version == restoredVersion_;
                problem_ = problem;
                unreadable_ = !rules;
                if (rules && (rules_ || !rules->pipeline().empty())) {
                    rules_ = rules;
                    if (!restoring || (following_ && !showsRecordedRun())) useRules();
                }
                emit changed();
            });
        });
}

void RuleController::scheduleAnalysis() {
    ++graphVersion_;
    stale_ = true;
    analysisJobs_.cancel();
    analysing_ = !watchers_.isEmpty() && !document_.isEmpty();
    if (analysing_) analysisDelay_.start(60);
}

void RuleController::analyse() {
    if (document_.isEmpty()) return;
    const Stepper& stepper = document_.shown().stepper;
    analysisJobs_.start([this, graph = std::make_shared<Graph>(document_.graph()),
                         subgraph = document_.subgraph(), pipeline = stepper.pipeline(),
                         owner = stepper.pipelineOwner(),
                         version = graphVersion_](const std::stop_token& stop) {
        auto analysis = std::make_shared<RuleAnalysis>();
        try {
            *analysis = analyseRules(std::move(*graph), subgraph, pipeline, {stop});
        } catch (const Cancelled&) {
            return;
        } catch (const std::exception& error) {
            analysis->error = Miss{"error", NodeId::None, error.what(), 1};
        }
        analysisJobs_.post([this, analysis, version] {
            if (version != graphVersion_) return;
            analysis_ = std::move(*analysis);
            analysing_ = stale_ = false;
            if (!unreadable_)
                problem_ = analysis_.error
                               ? Problem{analysis_.error->line, toQt(analysis_.error->message)}
                               : Problem{};
            emit changed();
        });
    });
    emit changed();
}

}  // namespace fxlens
