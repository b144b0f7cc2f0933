#pragma once

#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/ops/meta/Metadata.h"
#include "tests/core/gemm/problem/Epilogues.h"
#include "tests/support/Checks.h"

namespace fxlens::test {

/// A graph in which `lines` follow `mm = aten.CALL`. Its metadata is derived.
inline Graph withProduct(const std::string& inputs, const std::string& call,
                         Lines lines = {"y = aten.relu.default(mm)", "return y"}) {
    lines.insert(lines.begin(), "mm = aten." + call);
    const Graph graph = forward(inputs, lines);
    return restated(graph, Metadata(graph));
}

/// The inputs a of [256, 512] and b of [512, 384] in fp8, and these scales as `sa` and `sb`.
inline std::string fp8Inputs(const std::string& scaleA, const std::string& scaleB) {
    return fmt::format(
        "a: 'f8e4m3fn[256, 512][512, 1]cpu', b: 'f8e5m2[512, 384][1, 512]cpu', sa: '{}cpu', "
        "sb: '{}cpu', bias: 'bf16[384][1]cpu'",
        scaleA, scaleB);
}

inline const std::string kRowScaled = fp8Inputs("f32[256, 1][1, 1]", "f32[1, 384][384, 1]");
inline const std::string kBlockScaled = fp8Inputs("f32[256, 4][1, 256]", "f32[4, 3][1, 4]");
inline const std::string kScaledCall =
    "_scaled_mm.default(a, b, sa, sb, bias, None, torch.bfloat16)";

inline const std::string kExperts =
    "a: 'bf16[320, 64][64, 1]cpu', b: 'bf16[6, 64, 256][16384, 1, 64]cpu', offs: 'i32[6][1]cpu'";
inline const std::string kGroupedCall = "_grouped_mm.default(a, b, offs)";

/// Of `mm` and its region.
inline GemmProblem problemAround(const Graph& graph) {
    return problemOf(isolatedGemm(graph, graph.find("mm")));
}

}  // namespace fxlens::test
