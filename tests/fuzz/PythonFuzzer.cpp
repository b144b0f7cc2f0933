// Pattern files, the rules that they define, and edited epilogues.
#include "core/gemm/fusion/Experiment.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/ops/FlexGemm.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/driver/PassRun.h"
#include "tests/fuzz/Fuzzing.h"

namespace fxlens::fuzz {
namespace {

constexpr int kMaxFirings = 8;
constexpr std::string_view kGraph = R"(class GraphModule(torch.nn.Module):
    def forward(self, x: "f32[8, 8][8, 1]cpu", w: "f32[8, 8][8, 1]cpu", b: "f32[8][1]cpu"):
        t: "f32[8, 8][1, 8]cpu" = torch.ops.aten.permute.default(w, [1, 0])
        mm: "f32[8, 8][8, 1]cpu" = torch.ops.aten.mm.default(x, t)
        add: "f32[8, 8][8, 1]cpu" = torch.ops.aten.add.Tensor(mm, b)
        relu: "f32[8, 8][8, 1]cpu" = torch.ops.aten.relu.default(add)
        sigmoid: "f32[8, 8][8, 1]cpu" = torch.ops.aten.sigmoid.default(relu)
        mul: "f32[8, 8][8, 1]cpu" = torch.ops.aten.mul.Tensor(relu, sigmoid)
        div: "f32[8, 8][8, 1]cpu" = torch.ops.aten.div.Tensor(mul, 2)
        view: "f32[64][1]cpu" = torch.ops.aten.view.default(div, [64])
        return (view,)
)";

void tryRules(std::string_view text) {
    static const Graph graph = openGraphBytes("graph", kGraph).graphs[0].take();
    PatternFile file;
    if (!isAccepted([&] { file = readPatternFile(std::string(text)); })) return;
    const FilePasses passes(std::move(file));
    History history(graph);
    findMatches(graph, SubgraphId::Root, guardedRulesOf(passes.pipeline()));
    PassRun run(passes.pipeline());
    for (int i = 0; i < kMaxFirings; ++i)
        if (auto step = run.next(history)) history.commit(std::move(*step));
    if (history.canUndo()) exercise(history.graph());
}

void tryEpilogue(std::string_view text) {
    isAccepted([&] {
        const Graph graph = graphOf({.m = 64, .n = 64, .k = 64, .epilogue = std::string(text)});
        readFlexGemm(graph, flexGemmNodes(graph).at(0));
    });
}

}  // namespace

void tryInput(std::string_view bytes) {
    const bool epilogue = bytes.starts_with("lambda") || bytes.starts_with("def epilogue");
    epilogue ? tryEpilogue(bytes) : tryRules(bytes);
}

}  // namespace fxlens::fuzz
