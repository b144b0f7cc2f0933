#include "views/panels/GraphsPanel.h"

#include <QFileInfo>

#include "views/common/Text.h"

namespace fxlens {

GraphsPanel::GraphsPanel(LiveDocument& document)
    : TreePanel({"Graph", "Nodes"}), document_(document) {
    document.watch(this, {Document::Event::Subgraph, Document::Event::State},
                   [this] { refresh(); });
}

void GraphsPanel::refresh() {
    std::vector<TreeRow> rows;
    for (const OpenFile& file : document_.files()) {
        TreeRow row{.cells = {QFileInfo(toQt(file.path)).fileName()}, .tip = toQt(file.path)};
        for (const auto& open : file.graphs) row.children.push_back(rowOf(open, SubgraphId::Root));
        rows.push_back(std::move(row));
    }
    setRows(std::move(rows));
}

TreeRow GraphsPanel::rowOf(const std::shared_ptr<OpenGraph>& open, SubgraphId subgraph) {
    const Graph& graph = open->stepper.graph();
    TreeRow row{.cells = {toQt(graph.name(subgraph)), QString::number(graph.size(subgraph))},
                .tip = toQt(graph.name(subgraph)),
                .choose = [this, open, subgraph] { document_.show(open, subgraph); },
                .current = open.get() == &document_.shown() && subgraph == document_.subgraph()};
    for (const SubgraphId child : graph.children(subgraph))
        row.children.push_back(rowOf(open, child));
    return row;
}

}  // namespace fxlens
