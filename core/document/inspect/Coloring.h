#pragma once

#include <unordered_map>

#include "core/ir/print/UnitsText.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

struct OpenGraph;

enum class ColorBy : std::uint8_t { Family, Flops, Bytes, DType, Storage, Saving, Error };

/// Which nodes of a subgraph share a colour. The colours themselves are the theme's.
struct Coloring {
    struct Mark {
        std::size_t shade = 0;  ///< Its row of the legend, or past the last for one not listed.
        std::string label;      ///< Says in words what the colour says.
    };

    ColorBy by = ColorBy::Family;
    std::string title;
    std::vector<std::string> legend;
    std::unordered_map<NodeId, Mark> marks;

    /// Whether the shades run from little to much.
    bool isScale() const {
        return by == ColorBy::Flops || by == ColorBy::Bytes || by == ColorBy::Saving ||
               by == ColorBy::Error;
    }
};

constexpr std::size_t kScaleSteps = 5;

/// Empty for ColorBy::Family, which a drawing holds by itself.
Coloring coloringOf(const Graph& graph, const Metadata& metadata, SubgraphId subgraph, ColorBy by);
/// By the time that fusing saves each GEMM that has been profiled.
Coloring savingsOf(const OpenGraph& open);

}  // namespace fxlens
