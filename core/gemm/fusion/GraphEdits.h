#pragma once

#include "core/ir/Rewriter.h"

/// What the rules of fusion need to know of an ordinary graph, and to do to it.
namespace fxlens {

/// Stands for each free symbol while regions are tried and weighed. Every group divides it.
constexpr std::int64_t kTrialSize = 256;

/// A view, a split or a part of one: a node that no kernel computes.
bool isViewOrPart(const Graph& graph, NodeId id);
/// The node that a chain of those starts from.
NodeId sourceOf(const Graph& graph, NodeId id);
/// The nodes that read this one, itself or through views. A view that nothing uses counts as one.
std::vector<NodeId> readersOf(const Graph& graph, NodeId id);
/// A cast, to any dtype.
bool isCast(const Call& call);
/// It might change a tensor, so that nothing can move past it.
bool isOpaque(const Graph& graph, NodeId id);

/// These two are 0 for a node that is no tensor of known sizes.
std::int64_t elementsOf(const Graph& graph, NodeId id);
std::int64_t bytesOf(const Graph& graph, NodeId id);

/// The nodes that must move ahead of `before` for `id` to be there in time, in program order.
/// Empty if one of them cannot move. There must be nothing opaque between the two.
std::optional<std::vector<NodeId>> hoistedFor(const Graph& graph, NodeId id, NodeId before);

/// What the call would give. Symbols stay free, even those that have a value now.
Value valueOfCall(const Graph& graph, const Call& call);

/// Inserts ATen calls at one place, with their metadata.
class CallInserter {
public:
    CallInserter(Rewriter& rewriter, NodeId before, const Origin& origin)
        : rewriter_(rewriter), before_(before), origin_(origin.inherited()) {}

    /// `overload` is as in "mul.Tensor".
    NodeId aten(const std::string& overload, std::vector<Argument> args);
    NodeId item(NodeId list, std::size_t index);
    /// These two give the node itself if it is as wanted.
    NodeId cast(NodeId id, DType dtype);
    NodeId reshape(NodeId id, const Sizes& shape);
    /// A number, or a node that has the size as its value. Throws InputError if there is none.
    Argument size(const Sym& size);
    NodeId call(std::string name, Call call);

private:
    Rewriter& rewriter_;
    NodeId before_;
    Origin origin_;
};

Argument integers(const std::vector<std::int64_t>& values);

}  // namespace fxlens
