#pragma once

#include "core/document/Document.h"

/// Where the shown graph and its nodes come from, and what became of them.
namespace fxlens {

/// A place in another graph of the shown file.
struct GraphLink {
    std::shared_ptr<OpenGraph> graph;
    std::string name;
    StepId state = StepId::Start;
    NodeId node = NodeId::None;
};

/// The graph that the shown one was derived from, at the state in which it was then.
std::optional<GraphLink> sourceOf(const Document& document);
std::vector<GraphLink> derivedFromShown(const Document& document);
/// The nodes of `sourceOf` that a node came from.
std::vector<GraphLink> sourcesOf(const Document& document, NodeId node);
void follow(Document& document, const GraphLink& link);

struct NodeEvent {
    StepId step;
    std::string what;  ///< "created", "removed", "new inputs, new metadata"
};

/// The steps that touch a node, on the way through the current state to the last that can be
/// redone.
std::vector<NodeEvent> historyOfNode(const History& history, NodeId node);

}  // namespace fxlens
