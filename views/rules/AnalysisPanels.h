#pragma once

#include "views/common/TreePanel.h"
#include "views/rules/RuleController.h"

namespace fxlens {

/// A tree over the controller's analysis. A click shows a row's node; a double click, its attempt.
class AnalysisPanel : public TreePanel {
    Q_OBJECT

public:
    AnalysisPanel(const QStringList& headers, LiveDocument& document, RuleController& controller);

protected:
    virtual std::vector<TreeRow> rowsOf(const RuleAnalysis& analysis) = 0;
    std::function<void()> choosing(std::size_t rule, NodeId anchor);
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void openAttempt();

    LiveDocument& document_;
    RuleController& controller_;
    std::optional<std::pair<std::size_t, NodeId>> chosen_;
};

/// Each rule's matches, with the dtypes and shapes of their captures.
class MatchesPanel : public AnalysisPanel {
    Q_OBJECT

public:
    MatchesPanel(LiveDocument& document, RuleController& controller);

protected:
    std::vector<TreeRow> rowsOf(const RuleAnalysis& analysis) override;
};

/// Near misses by cause, closest first.
class NearMissPanel : public AnalysisPanel {
    Q_OBJECT

public:
    NearMissPanel(LiveDocument& document, RuleController& controller);

protected:
    std::vector<TreeRow> rowsOf(const RuleAnalysis& analysis) override;
};

}  // namespace fxlens
