#pragma once

#include "core/rewrite/passes/RuleParts.h"

namespace fxlens {

/// Writes new nodes into a graph as PyTorch's tracer would, each with its metadata. It leaves out a
/// view, copy or cast that would change nothing. Its functions throw Declined for a call that
/// PyTorch would refuse.
class OpBuilder {
public:
    using Keywords = std::vector<std::pair<Name, Argument>>;

    /// New nodes go before this one, unless an input comes later, and inherit its origin.
    OpBuilder(Rewriter& rewriter, NodeId before);
    /// The same before the first of the match's outputs.
    OpBuilder(Rewriter& rewriter, const Match& match);

    const Graph& graph() const { return rewriter_.graph(); }
    TensorMeta operator[](NodeId id) const { return tensorAt(graph(), id); }
    void inheritFrom(NodeId id) { origin_ = graph()[id].origin.inherited(); }

    NodeId add(Name target, std::vector<Argument> args, const Keywords& keywords = {});
    NodeId item(NodeId tuple, std::int64_t index);

    /// A number, or a new node that reads the size.
    Argument sizeAt(NodeId x, std::int64_t dimension);
    /// Symbolic sizes are read off these tensors, the first that has them.
    void takeSizesFrom(std::vector<NodeId> tensors) { sizeSources_ = std::move(tensors); }
    Argument size(const Sym& value);
    Argument sizes(const Sizes& values);

    NodeId cast(NodeId x, DType dtype);
    NodeId view(NodeId x, const Sizes& shape);
    NodeId reshape(NodeId x, const Sizes& shape);
    NodeId contiguous(NodeId x);
    NodeId expand(NodeId x, const Sizes& shape);
    /// A permute that swaps two dimensions.
    NodeId swapped(NodeId x, std::int64_t first, std::int64_t second);
    /// With the dtype and device of `like`. Only some of PyTorch's factories spell the layout out.
    NodeId full(const Sizes& shape, Argument value, const TensorMeta& like, bool withLayout = true);
    NodeId scalarTensor(Argument value, const TensorMeta& like, bool withLayout = true);

    /// Puts each result in the place of that output, and erases the matched nodes that this frees.
    /// Throws Declined if a result has another dtype or shape than its output.
    void replace(const Match& match, const std::vector<NodeId>& results);
    /// The same, and then erases each new node that nothing uses, as `replace_by_example` does.
    void replaceAsTraced(const Match& match, const std::vector<NodeId>& results);

private:
    Rewriter& rewriter_;
    NodeId before_;
    Origin origin_;
    std::vector<NodeId> added_, sizeSources_;
    std::vector<std::pair<Sym, NodeId>> sizeNodes_;
};

bool alike(const Sizes& a, const Sizes& b);

}  // namespace fxlens
