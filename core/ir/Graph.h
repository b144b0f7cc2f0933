#pragma once

#include <memory>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "core/base/CopyOnWrite.h"
#include "core/ir/Declarations.h"
#include "core/ir/Edit.h"

namespace fxlens {

class Mentions;

/// An FX graph with all its subgraphs, which share one space of node ids.
///
/// It is read-only from outside: GraphBuilder makes one, and after that it moves by edits alone,
/// which a Rewriter produces and `replay` applies. A copy is a replica that the same edits move.
/// Copies share the nodes that neither has changed, so a reference to a node, or to its inputs,
/// lasts until the next edit of that node.
class Graph {
public:
    /// `name` is that of the top-level class.
    explicit Graph(std::string name = "GraphModule");

    /// An erased node keeps its last data, inputs and `next`, so that it can still be drawn.
    const Node& operator[](NodeId id) const { return slot(id).content->node; }
    bool contains(NodeId id) const { return indexOf(id) < slots_.size() && slot(id).alive; }
    /// One more than the largest id so far.
    std::size_t idLimit() const { return slots_.size(); }

    /// Distinct, in order of first mention.
    const std::vector<NodeId>& inputs(NodeId id) const { return slot(id).content->inputs; }
    /// Where `user` mentions `input`, counted as `Call::forEachNode` does.
    std::vector<std::uint32_t> mentions(NodeId user, NodeId input) const;
    /// Distinct, oldest first. The order does not depend on the edits that led here.
    const std::vector<NodeId>& users(NodeId id) const { return slot(id).users; }
    NodeId next(NodeId id) const { return slot(id).next; }
    NodeId previous(NodeId id) const { return slot(id).previous; }
    SubgraphId subgraphOf(NodeId id) const { return slot(id).subgraph; }
    /// Program order of two nodes of one subgraph, in constant time.
    bool precedes(NodeId a, NodeId b) const { return slot(a).position < slot(b).position; }

    bool contains(SubgraphId id) const { return indexOf(id) < bodies_.size() && body(id).alive; }
    const std::string& name(SubgraphId id = SubgraphId::Root) const { return body(id).name; }
    SubgraphId parent(SubgraphId id) const { return body(id).parent; }
    const std::vector<SubgraphId>& children(SubgraphId id) const { return body(id).children; }
    /// Every subgraph, each after its children; the root comes last.
    std::vector<SubgraphId> subgraphs() const;
    /// The subgraph that a get_attr node names, or None.
    SubgraphId subgraphNamedBy(NodeId id) const;

    std::size_t size(SubgraphId id = SubgraphId::Root) const { return body(id).size; }
    std::vector<NodeId> nodes(SubgraphId id = SubgraphId::Root) const;
    NodeId first(SubgraphId id = SubgraphId::Root) const { return body(id).first; }
    NodeId last(SubgraphId id = SubgraphId::Root) const { return body(id).last; }
    NodeId find(const std::string& name, SubgraphId in = SubgraphId::Root) const;
    /// The name of a top-level node, or "body/name" below.
    std::string pathOf(NodeId id) const;

    const Bindings& bindings() const { return bindings_; }

    /// They hold in every state of the graph, so declaring is no edit.
    const Declarations& declarations() const { return *declarations_; }
    Declarations& declare() { return declarations_.edit(); }

    /// Applies the edits in order and returns those that undo them. If one does not fit, throws
    /// std::logic_error and leaves the graph as it was.
    friend Edits replay(Graph& graph, const Edits& edits);

private:
    friend class GraphBuilder;
    friend class Rewriter;

    using Names = std::unordered_map<std::string, NodeId>;

    struct Content {
        explicit Content(Node initial = {}) : node(std::move(initial)) {}
        Content(const Content& other) : node(other.node), inputs(other.inputs) {}
        Content(Content&&) = default;
        Content& operator=(const Content&) = delete;
        Content& operator=(Content&&) = delete;
        ~Content() = default;

        Node node;
        std::vector<NodeId> inputs;
        /// Only for a node with many, once it has been rewired.
        std::shared_ptr<Mentions> mentions;
    };

    struct Slot {
        CopyOnWrite<Content> content;
        std::vector<NodeId> users;
        NodeId previous = NodeId::None, next = NodeId::None;
        SubgraphId subgraph = SubgraphId::None;
        bool alive = false;
        std::uint64_t position = 0;
    };

    struct Body {
        std::string name;
        SubgraphId parent = SubgraphId::None;
        bool alive = false;
        std::vector<SubgraphId> children;
        std::set<std::pair<std::string, SubgraphId>> childrenByName;
        NodeId first = NodeId::None, last = NodeId::None;
        std::size_t size = 0;
        /// Erased nodes keep their entry, so that a new node never takes an old one's name.
        /// Those that it was built with stand apart, so that copies go on sharing them.
        CopyOnWrite<Names> firstNames;
        Names laterNames;
        std::unordered_map<std::string, int> nextSuffix;

        /// The node that took the name last, or None.
        NodeId lastNamed(const std::string& nodeName) const;
    };

    const Slot& slot(NodeId id) const { return slots_.at(indexOf(id)); }
    Slot& slot(NodeId id) { return slots_.at(indexOf(id)); }
    Node& editable(NodeId id) { return slot(id).content.edit().node; }
    const Body& body(SubgraphId id) const { return bodies_.at(indexOf(id)); }
    Body& body(SubgraphId id) { return bodies_.at(indexOf(id)); }

    Edit apply(const Edit& edit);
    Edit apply(const edit::InsertNode& edit);
    Edit apply(const edit::EraseNode& edit);
    Edit apply(const edit::MoveNode& edit);
    Edit apply(const edit::SetInput& edit);
    Edit apply(const edit::SetCall& edit);
    Edit apply(const edit::SetStated& edit);
    Edit apply(const edit::SetName& edit);
    Edit apply(const edit::SetOrigin& edit);
    Edit apply(const edit::InsertSubgraph& edit);
    Edit apply(const edit::EraseSubgraph& edit);
    Edit apply(const edit::BindSymbol& edit);

    void requireIn(SubgraphId subgraph, NodeId id) const;
    void place(NodeId id, SubgraphId subgraph, NodeId before, Node node);
    void link(NodeId id, NodeId before);
    void unlink(NodeId id);
    void assignPosition(NodeId id);
    void connectInputs(NodeId id);
    void disconnectInputs(NodeId id);
    std::string freshName(SubgraphId subgraph, std::string_view preferred);

    std::vector<Slot> slots_;
    std::vector<Body> bodies_;
    Bindings bindings_;
    CopyOnWrite<Declarations> declarations_;
};

Edits replay(Graph& graph, const Edits& edits);

}  // namespace fxlens
