#pragma once

#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// The open files, their graphs and their subgraphs.
class GraphsPanel : public TreePanel {
    Q_OBJECT

public:
    explicit GraphsPanel(LiveDocument& document);

private:
    void refresh();
    TreeRow rowOf(const std::shared_ptr<OpenGraph>& open, SubgraphId subgraph);

    LiveDocument& document_;
};

}  // namespace fxlens
