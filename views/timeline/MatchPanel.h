#pragma once

#include "views/common/NodePage.h"

namespace fxlens {

/// The next firing and the last, each as a diff, and what the rules make of the selected node.
class MatchPanel : public NodePage {
    Q_OBJECT

public:
    explicit MatchPanel(LiveDocument& document);

    /// Keeps explaining this node while the selection is at what the explanation points to.
    /// What is to blame is that of `rule`, or else of the closest miss.
    void explain(NodeId node, std::optional<std::size_t> rule = {});
    /// Before the next one, until the state changes.
    void showLastStepFirst();

    /// The nodes that the user is gathering for a pattern.
    const std::vector<NodeId>& marked() const { return marked_; }
    void toggleMark(NodeId node);
    void clearMarks();

signals:
    void attemptRequested(std::size_t rule, fxlens::NodeId anchor);
    void lineRequested(int line);
    /// The nodes that keep the explained rule from firing, each with a few words; or none.
    void blamed(const std::map<fxlens::NodeId, QString>& labels);

protected:
    void follow(const QUrl& url) override;

private:
    void refresh() override;
    QString nextHtml();
    QString stepHtml(const Step& step);
    QString answersHtml(NodeId node);
    QString missHtml(const NearMiss& near);
    QString linksTo(const std::vector<NodeId>& nodes) const;

    StepId chosen_ = StepId::None;
    NodeId explained_ = NodeId::None;
    std::optional<std::size_t> explainedRule_;
    std::map<NodeId, QString> blame_;
    std::vector<NodeId> pointedAt_, marked_;
};

}  // namespace fxlens
