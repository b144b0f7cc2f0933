#pragma once

#include "views/common/NodePage.h"

namespace fxlens {

/// The next firing and the last, each as a diff, and what the rules make of the selected node.
class MatchPanel : public NodePage {
    Q_OBJECT

public:
    explicit MatchPanel(LiveDocument& document);

private:
    void refresh();
    QString stepHtml(const Step& step);
    QString verdictsHtml(NodeId node);
};

}  // namespace fxlens
