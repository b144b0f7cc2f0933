#pragma once

#include <fmt/format.h>

#include "core/ops/meta/Metadata.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {

/// A residual, `sum`, and a LayerNorm, `narrow`, between the products `mm` and `y`.
inline Graph normedGraph(int rows, const std::string& dtype = "bfloat16",
                         const std::string& results = "(y, sum)") {
    const Graph graph = forward(
        fmt::format("x: '{0}[{1}, 384][384, 1]cpu', w: '{0}[384, 384][384, 1]cpu', "
                    "gain: '{0}[384][1]cpu', shift: '{0}[384][1]cpu'",
                    dtype == "float16" ? "f16" : "bf16", rows),
        {"mm = aten.mm.default(x, w)", "sum = aten.add.Tensor(mm, x)",
         "wide = torch.ops.prims.convert_element_type.default(sum, torch.float32)",
         "both = aten.var_mean.correction(wide, [1], correction = 0, keepdim = True)",
         "variance = both[0]", "mean = both[1]", "centred = aten.sub.Tensor(wide, mean)",
         "scale = aten.rsqrt.default(variance)", "unit = aten.mul.Tensor(centred, scale)",
         "scaled = aten.mul.Tensor(unit, gain)", "shifted = aten.add.Tensor(scaled, shift)",
         "narrow = torch.ops.prims.convert_element_type.default(shifted, torch." + dtype + ")",
         "y = aten.addmm.default(shift, narrow, w)", "return " + results});
    return restated(graph, Metadata(graph));
}

}  // namespace fxlens::test
