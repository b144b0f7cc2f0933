#pragma once

#include <functional>

#include "core/ir/Graph.h"

namespace fxlens {

class Rewriter;

/// What PyTorch's fake tensors would say of one call.
struct Derived {
    Value value;               ///< Unknown if it cannot be derived.
    std::optional<Sym> flops;  ///< Of matrix products, convolutions and attention.
    std::string error;         ///< Why PyTorch would refuse the call. Empty if it would not.
    bool needsCopy = false;    ///< The error is that the strides do not allow a view.

    bool operator==(const Derived&) const = default;
};

/// The result must outlive the call to `derive`.
using ValueOf = std::function<const Value&(NodeId)>;

/// The result of a call, from the values of the nodes that it mentions. Where an input lacks
/// strides, offset, device or storage, so does the part of the result that depends on them.
///
/// `self` names the storages and unbacked sizes that the call creates. Without it, a new tensor's
/// storage stays empty and a size that depends on data makes the result unknown. Thread-safe.
Derived derive(const Call& call, const ValueOf& valueOf, NodeId self = NodeId::None,
               const Bindings& bindings = {});

/// The same for a call on nodes of `graph`, from their stated values. The call need not be in it.
Derived deriveFromStated(const Graph& graph, const Call& call);

/// What the file says of a node, or else what follows from what it says of its inputs.
Value statedOrDerived(const Graph& graph, NodeId id);

/// Inserts a call with the name that FX would give it, and the metadata that can be derived.
NodeId insertCall(Rewriter& rewriter, NodeId before, Call call, const Origin& origin);

/// The number of the `index`th storage that a node creates. It is the same in every replica.
std::uint32_t storageOwnedBy(NodeId node, std::size_t index = 0);

/// The value with the bound symbols replaced by their numbers.
Value substituted(const Value& value, const Bindings& bindings);

/// Whether there is a rule for an overload, such as "aten.add.Tensor".
bool canDerive(std::string_view overload);

}  // namespace fxlens
