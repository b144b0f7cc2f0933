// All that is one line: sizes, annotations, schemas, pipelines, commands, searches and calls.
#include "core/base/ChildProcess.h"
#include "core/document/Search.h"
#include "core/document/edit/HandEdits.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/Schema.h"
#include "core/rewrite/passes/Passes.h"
#include "tests/fuzz/Fuzzing.h"

namespace fxlens::fuzz {
namespace {

constexpr std::string_view kGraph = R"py(class GraphModule(torch.nn.Module):
    def forward(self, n: "Sym(s0)", x: "f32[s0, 4, 8][32, 8, 1]cpu", w: "f32[8, 8][8, 1]cpu", i: "i64[4][1]cpu"):
        y: "f32[s0, 4, 8][32, 8, 1]cpu" = torch.ops.aten.relu.default(x)
        return (y,)
)py";

void trySize(std::string_view text) {
    Sym size;
    if (!isAccepted([&] { size = parseSym(text); })) return;
    require(parseSym(size.text()) == size, "a size reads back as it is printed");
    isAccepted<SymOverflow>([&] { size.substitute({{"s0", 7}, {"s1", 1 << 30}, {"u0", 0}}); });
}

void tryOnGraph(const std::string& text) {
    static const Graph graph = openGraphBytes("graph", kGraph).graphs[0].take();
    static const Metadata metadata(graph);
    searchNodes(graph, metadata, text);
    if (!text.starts_with("torch")) return;
    Stepper stepper(graph);
    if (isAccepted<std::exception>(
            [&] { stepper.commit(changeCallByHand(stepper, graph.find("y"), text)); }))
        exercise(stepper.graph());
}

}  // namespace

void tryInput(std::string_view bytes) {
    const std::string text(bytes);
    trySize(bytes);
    annotationOf(parseAnnotation(bytes));
    Schema(bytes).isMutable();
    isAccepted<std::invalid_argument>([&] { parseBindings(bytes); });
    isAccepted<std::invalid_argument>([&] { splitCommand(text); });
    isAccepted<std::invalid_argument>([&] { parsePipeline(bytes); });
    tryOnGraph(text);
}

}  // namespace fxlens::fuzz
