#include "views/panels/Inspector.h"

#include "core/document/NodeFacts.h"
#include "views/common/Text.h"

namespace fxlens {

Inspector::Inspector(LiveDocument& document) : NodePage(document) {
    document.watch(this, {Document::Event::Selection, Document::Event::State},
                   [this] { refresh(); });
}

void Inspector::refresh() {
    const NodeId id = document_.selection();
    if (id == NodeId::None)
        return setBody("<p class='faint'>Click a node, or search with Ctrl+F.</p>");
    const Graph& graph = document_.graph();
    QString html = "<h3 class='code'>" + escaped(graph[id].name) + "</h3>";
    if (!graph.contains(id)) html += "<p class='removed'>A step has removed this node.</p>";
    html += "<table cellspacing='0' cellpadding='2'>";
    for (const FactSection& section : factsOf(graph, id)) {
        html += "<tr><td colspan='2' style='padding-top:9px'><b>" + escaped(section.title) +
                "</b></td></tr>";
        for (const Fact& fact : section.facts)
            html += QString(
                        "<tr><td class='faint' style='white-space:nowrap; padding-right:8px'>%1"
                        "</td><td><span class='code'>%2</span> <span class='faint'>%3</span>"
                        "</td></tr>")
                        .arg(escaped(fact.label),
                             fact.link == NodeId::None ? escaped(fact.value)
                                                       : link(fact.link, fact.value),
                             escaped(fact.note));
    }
    setBody(html + "</table>");
}

}  // namespace fxlens
