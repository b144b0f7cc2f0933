#pragma once

#include <fmt/format.h>

#include "core/base/Strings.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/ops/FlexGemm.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {

/// A flex_gemm of a: bf16[64, 32] and b: bf16[32, 256] that also has c: `capture`. Its body is `mm`
/// and then `lines`, of which the first is on line 10.
inline Graph flexGemm(const std::vector<std::string>& lines,
                      const std::string& capture = "bf16[256]", const std::string& options = "{}") {
    const std::string inputs =
        fmt::format(R"(a: "bf16[64, 32]", b: "bf16[32, 256]", c: "{}")", capture);
    std::vector<std::string> body{R"(mm: "bf16[64, 256]" = aten.mm.default(a, b))"};
    body.insert(body.end(), lines.begin(), lines.end());
    std::string text = forwardText(
        inputs, {"body = self.body",
                 "gemm = torch.ops.higher_order.flex_gemm(aten.mm.default, body, (a, b, c), {}, " +
                     options + ")",
                 "return gemm"});
    text += "\n    class body(torch.nn.Module):\n";
    const std::string inner = forwardText(inputs, body);
    for (const auto line : split(std::string_view(inner).substr(inner.find('\n') + 1), '\n'))
        text += fmt::format("    {}\n", line);
    return graphFrom(text);
}

inline GemmProblem problemOf(const Graph& graph) {
    return readFlexGemm(graph, flexGemmNodes(graph).at(0));
}

}  // namespace fxlens::test
