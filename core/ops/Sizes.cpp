#include "core/ops/Sizes.h"

#include <algorithm>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/ir/SymParser.h"

namespace fxlens {

std::optional<Sym> sizeOf(const Graph& graph, const Argument& argument) {
    if (const auto integer = argument.asInteger()) return *integer;
    if (argument.kind() == Argument::Kind::Verbatim) {
        try {
            return parseSym(argument.name().text()).substitute(graph.bindings());
        } catch (const InputError&) {
            return std::nullopt;
        }
    }
    const Sym* scalar =
        argument.node() == NodeId::None ? nullptr : graph[argument.node()].stated.scalar();
    return scalar ? std::optional(scalar->substitute(graph.bindings())) : std::nullopt;
}

std::optional<Sizes> sizesOf(const Graph& graph, const Argument& argument) {
    if (!argument.isSequence()) return std::nullopt;
    Sizes sizes;
    for (const Argument& item : argument.items()) {
        auto size = sizeOf(graph, item);
        if (!size) return std::nullopt;
        sizes.push_back(std::move(*size));
    }
    return sizes;
}

std::optional<TensorMeta> tensorOf(const Graph& graph, NodeId id) {
    const TensorMeta* stated = id == NodeId::None ? nullptr : graph[id].stated.tensor();
    if (!stated) return std::nullopt;
    TensorMeta tensor = *stated;
    const auto bind = [&](Sym& size) { size = size.substitute(graph.bindings()); };
    std::ranges::for_each(tensor.shape, bind);
    if (tensor.stride) std::ranges::for_each(*tensor.stride, bind);
    if (tensor.offset) bind(*tensor.offset);
    return tensor;
}

bool keepsShape(const Sizes& shape, const Sizes& requested) {
    if (shape.size() != requested.size()) return false;
    bool inferred = false;
    for (std::size_t i = 0; i < shape.size(); ++i)
        if (shape[i] != requested[i] && (requested[i] != -1 || std::exchange(inferred, true)))
            return false;
    return true;
}

std::optional<std::size_t> wrapDimension(std::int64_t dimension, std::size_t rank) {
    // A scalar takes the dimensions 0 and -1.
    const auto count = static_cast<std::int64_t>(std::max<std::size_t>(rank, 1));
    if (dimension < -count || dimension >= count) return std::nullopt;
    return static_cast<std::size_t>(dimension < 0 ? dimension + count : dimension);
}

}  // namespace fxlens
