#pragma once

#include <QSet>
#include <QTimer>

#include "core/rewrite/explain/RuleAnalysis.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

/// What the panels about rules share. It reads the editor's text and analyses the shown graph's
/// passes off the GUI thread, a moment after either changes.
class RuleController : public QObject {
    Q_OBJECT

public:
    struct Problem {
        int line = 0;  ///< 0 if there is none.
        QString cause;
    };

    RuleController(LiveDocument& document, QObject* parent);

    /// Once it is read, its rules become the shown graph's passes. After an error the last good
    /// rules stay.
    void setText(const QString& text);
    bool isFollowing() const { return following_; }
    /// The latest text comes from a workspace, and its rules are used only if they were then.
    void restoreUse(bool following, Pipeline before, Pipeline after);
    bool hasRules() const { return rules_.has_value(); }
    bool isInUse() const;
    /// Makes the editor's rules the passes of this graph, and of each that is shown next.
    void useRules();
    /// The same, from now on with these built-in passes around them.
    void useRulesBetween(Pipeline before, Pipeline after);
    bool hasPassesAround() const { return !before_.empty() || !after_.empty(); }
    const Pipeline& passesBefore() const { return before_; }
    const Pipeline& passesAfter() const { return after_; }
    void stopUsingRules();
    /// Whether running the text may give rules that reading it does not.
    bool needsRunning() const { return needsRunning_; }
    /// These take the place of the text's own, until it is read again.
    void useLoaded(const Pipeline& rules) { adopt(rules, {}); }
    /// Drops those, and reads the text again.
    void forgetLoaded();

    /// The analysis runs only while some panel shows it.
    void setWatched(const QObject* panel, bool watched);
    const RuleAnalysis& analysis() const { return analysis_; }
    const Problem& problem() const { return problem_; }
    bool isBusy() const { return reading_ || analysing_; }
    void cancel();

    /// Asks for the match view of a rule, by its place among those of the shown graph's passes.
    void showAttempt(std::size_t rule, NodeId anchor) { emit attemptRequested(rule, anchor); }

signals:
    void changed();
    /// The user has picked the step that led to the current state, to look at it.
    void stepChosen();
    void attemptRequested(std::size_t rule, fxlens::NodeId anchor);

private:
    bool runsPasses() const;
    Pipeline pipeline() const;
    void read();
    void adopt(const std::optional<Pipeline>& rules, Problem problem);
    void scheduleAnalysis();
    void analyse();
    void adopt(RuleAnalysis analysis);

    LiveDocument& document_;
    QString text_;
    std::optional<Pipeline> rules_;
    Pipeline before_, after_;
    bool following_ = false, reading_ = false, analysing_ = false, stale_ = true,
         unreadable_ = false;
    bool needsRunning_ = false;
    bool restoring_ = false;  ///< See `restoreUse`.
    QSet<const QObject*> watchers_;
    RuleAnalysis analysis_;
    Problem problem_;
    QTimer readDelay_, analysisDelay_;
    BackgroundJobs readJobs_, analysisJobs_;
};

}  // namespace fxlens
