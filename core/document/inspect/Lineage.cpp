#include "core/document/inspect/Lineage.h"

#include <algorithm>

#include "core/base/Overloaded.h"
#include "core/base/Strings.h"
#include "core/recording/GraphTitles.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

/// With its piece, if that is not the shown graph's too.
std::string nameBeside(const RecordedGraph& shown, const GraphEntry& other) {
    const GraphTitle& title = other.recorded->title;
    const bool isOther =
        !title.compile.empty() && !title.piece.empty() && title.piece != shown.title.piece;
    return (isOther ? "piece " + title.piece + ", " : "") + labelOf(other);
}

/// The shown graph's siblings in its section for which `wanted` holds.
template <class Wanted>
std::vector<GraphLink> linksTo(const Document& document, const Wanted& wanted) {
    const OpenFile& file = document.shownFile();
    const auto& own = document.shownEntry().recorded;
    std::vector<GraphLink> links;
    for (std::size_t at = 0; own && at < file.entries.size(); ++at)
        if (const auto& other = file.entries[at].recorded;
            other && other != own && other->section == own->section && wanted(*own, *other))
            links.push_back({file.graphs[at], nameBeside(*own, file.entries[at])});
    return links;
}

bool isDerived(const RecordedGraph& graph, const RecordedGraph& source) {
    return graph.derivedFrom && graph.derivedFrom->graph == source.id;
}

/// Empty unless the edit is about the node.
std::string_view effectOn(NodeId node, const Edit& edit) {
    const auto ifOwn = [node](NodeId id, std::string_view text) { return id == node ? text : ""; };
    return std::visit(
        Overloaded{[&](const edit::InsertNode& e) { return ifOwn(e.id, "created"); },
                   [&](const edit::EraseNode& e) { return ifOwn(e.id, "removed"); },
                   [&](const edit::MoveNode& e) { return ifOwn(e.id, "moved"); },
                   [&](const edit::SetInput& e) { return ifOwn(e.id, "new input"); },
                   [&](const edit::SetCall& e) { return ifOwn(e.id, "new call"); },
                   [&](const edit::SetStated& e) { return ifOwn(e.id, "new metadata"); },
                   [&](const edit::SetName& e) { return ifOwn(e.id, "renamed"); },
                   [&](const edit::SetOrigin& e) { return ifOwn(e.id, "new tags"); },
                   [](const auto&) { return std::string_view(); }},
        edit);
}

}  // namespace

std::optional<GraphLink> sourceOf(const Document& document) {
    std::vector<GraphLink> links = linksTo(document, isDerived);
    if (links.empty()) return std::nullopt;
    GraphLink& link = links.front();
    if (const auto& from = document.shownEntry().recorded->derivedFrom)
        link.state =
            std::min(from->after, static_cast<StepId>(link.graph->stepper().recorded()->steps));
    return std::move(link);
}

std::vector<GraphLink> derivedFromShown(const Document& document) {
    return linksTo(document, [](const RecordedGraph& own, const RecordedGraph& other) {
        return isDerived(other, own);
    });
}

std::vector<GraphLink> sourcesOf(const Document& document, NodeId node) {
    const std::optional<GraphLink> source = sourceOf(document);
    if (!source) return {};
    const auto& cameFrom = document.shownEntry().recorded->cameFrom;
    const auto found = cameFrom.find(node);
    if (found == cameFrom.end()) return {};
    std::vector<GraphLink> links;
    for (const NodeId id : found->second)
        if (indexOf(id) < source->graph->stepper().graph().idLimit())
            links.push_back({source->graph, source->name, source->state, id});
    return links;
}

void follow(Document& document, const GraphLink& link) {
    document.showAt(link.graph, link.state);
    if (document.graph().contains(link.node)) document.reveal(link.node);
}

std::vector<NodeEvent> historyOfNode(const History& history, NodeId node) {
    std::vector<NodeEvent> events;
    for (const StepId id : history.line()) {
        std::vector<std::string_view> effects;
        for (const Edit& edit : history.step(id).edits)
            if (const std::string_view effect = effectOn(node, edit);
                !effect.empty() && std::ranges::count(effects, effect) == 0)
                effects.push_back(effect);
        if (effects.empty()) continue;
        if (effects.back() == "removed" && effects.front() != "created") effects = {"removed"};
        if (effects.front() == "created" && effects.back() != "removed") effects = {"created"};
        events.push_back({id, joined(effects, ", ")});
    }
    return events;
}

}  // namespace fxlens
