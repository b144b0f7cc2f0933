#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace fxlens {

// Ids count up from 0 and are never reused, so they stay valid across undo and between replicas.

/// A node of a Graph, in any of its subgraphs.
enum class NodeId : std::uint32_t { None = ~0U };

/// One function of a Graph: the top-level `forward`, or the body of a higher-order operator.
enum class SubgraphId : std::uint32_t { Root = 0, None = ~0U };

/// A state in a History: the graph as it was opened, or after a step.
enum class StepId : std::uint32_t { Start = 0, None = ~0U };

template <class Id>
    requires std::is_enum_v<Id>
constexpr std::size_t indexOf(Id id) {
    return static_cast<std::size_t>(id);
}

}  // namespace fxlens
