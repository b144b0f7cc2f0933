#include "core/document/AnyFile.h"
#include "core/document/Document.h"
#include "core/document/Workspace.h"
#include "core/document/inspect/Kernels.h"
#include "core/layout/Grouping.h"
#include "tests/core/readers/files/Fixtures.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

/// "name: node, node" for each call, after a line with the graph's name.
Lines kernelsIn(GraphFile file) {
    const OpenFile open(std::move(file));
    Lines lines;
    for (std::size_t at = 0; at < open.graphs.size(); ++at) {
        const auto& run = open.graphs[at]->run;
        if (!run || run->kernels.empty()) continue;
        lines.push_back("# " + open.entries[at].name);
        for (const RecordedKernel& kernel : run->kernels)
            lines.push_back(kernel.name.text() + ": " + joined(kernel.nodes, ", ", [&](NodeId id) {
                                return open.graphs[at]->stepper().graph()[id].name;
                            }));
    }
    return lines;
}

Lines kernelsInText(const std::string& text) { return kernelsIn(openAnyBytes("test", text)); }

std::string logged(const std::string& rank, const std::string& artifact, const std::string& line) {
    return "[rank" + rank + "]:V0101 10:00:00.000000 7" + rank + " torch/a.py:1] [0/0] [__" +
           artifact + "] " + line + "\n";
}

const Lines kPostGrad{" ===== AFTER POST GRAD =====",
                      "class GraphModule(torch.nn.Module):",
                      R"(    def forward(self, x: "f32[4, 4]"):)",
                      R"(        relu: "f32[4, 4]" = torch.ops.aten.relu.default(x))",
                      R"(        mm: "f32[4, 4]" = torch.ops.aten.mm.default(relu, x))",
                      R"(        relu_1: "f32[4, 4]" = torch.ops.aten.relu.default(mm))",
                      "        return (relu_1,)"};

const Lines kTriton{"# AOT ID: ['0_inference']",
                    "from ctypes import c_void_p, c_long, c_int",
                    "# Graph fragment:",
                    R"(#   %x : Tensor "f32[4, 4][4, 1]cuda:0" = PlaceHolder[target=x])",
                    "#   %relu : [num_users=1] = call_function[target=torch.ops.aten.relu.default]",
                    "triton_poi_0 = async_compile.triton('triton_poi_0', '''",
                    "@triton.jit",
                    "def triton_poi_0(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):",
                    "    torch.ops.no.call(1)",
                    "''', device_str='cuda')",
                    "def call(args):",
                    "    x, = args",
                    "    buf0 = empty_strided_cuda((4, 4), (4, 1), torch.float32)",
                    "    triton_poi_0.run(x, buf0, 16, stream=stream0)",
                    "    buf1 = torch.ops.aten.mm.default(buf0, x)",
                    "    buf2 = buf0; del buf0  # reuse",
                    "    triton_poi_0.run(buf1, buf2, 16, stream=stream0)",
                    "    return (buf2, )"};

}  // namespace

/// Kernels from Inductor's generated code, and the groups that they make.
class KernelsTest : public QObject {
    Q_OBJECT

private slots:
    void aTraceAndADebugFolderNameTheNodes() {
        const Lines forward{"cpp_fused_exp_0: exp", "extern_kernels.mm: mm",
                            "cpp_fused_add_sum_tanh_1: tanh, add, sum_1"};
        const Lines backward{"cpp_fused_expand_tanh_tanh_backward_0: ", "extern_kernels.mm: "};
        COMPARE_TEXT(kernelsIn(openAnyFile(fixturePath("kernels_trace.log.gz"))),
                     Lines{"# After post-grad", forward[0], forward[1], forward[2],
                           "# After post-grad (backward)", backward[0], backward[1]});
        COMPARE_TEXT(kernelsIn(openAnyFile(fixturePath("kernels_debug.zip"))),
                     Lines{"# GraphModule", backward[0], backward[1], "# GraphModule", forward[0],
                           forward[1], forward[2]});
    }

    void aLogHasTheSourcesButNotTheNodes() {
        const OpenFile file(openAnyFile(fixturePath("kernels_logs.log.gz")));
        QCOMPARE(file.graphs.size(), 2U);
        const std::vector<RecordedKernel>& kernels = file.graphs[0]->run->kernels;
        QCOMPARE(kernels.size(), 3U);
        QVERIFY(kernels[0].source.text().starts_with("#include"));
        QVERIFY(kernels[0].source.text().ends_with("}"));
        QVERIFY(kernels[1].source.empty() && kernels[0].nodes.empty());
    }

    void codeAloneIsAGraphOfItsCalls() {
        COMPARE_TEXT(linesOf(openAnyFile(fixturePath("kernels_code.py.gz")).graphs.at(0).take()),
                     Lines{"cpp_fused_exp_0 = cpp_fused_exp_0(primals_1)",
                           "mm = extern_kernels.mm(cpp_fused_exp_0, primals_2)",
                           "cpp_fused_add_sum_tanh_1 = cpp_fused_add_sum_tanh_1(mm)",
                           "return (cpp_fused_exp_0, mm, cpp_fused_add_sum_tanh_1)"});
        // A buffer that is used again no longer holds what was in it.
        COMPARE_TEXT(
            linesOf(openAnyBytes("test", joined(kTriton, "\r\n")).graphs.at(0).take()),
            Lines{"triton_poi_0 = triton_poi_0(x)", "mm = aten.mm.default(triton_poi_0, x)",
                  "triton_poi_0_1 = triton_poi_0(mm)", "return (triton_poi_0_1,)"});
    }

    void codeThatIsCutOffAnywhereReadsOrIsRefused() {
        const std::string whole = joined(kTriton, "\n");
        std::size_t read = 0;
        for (std::size_t size = 1; size < whole.size(); ++size) {
            const std::string error = errorOf([&] { kernelsInText(whole.substr(0, size)); });
            read += error == "no error" ? 1 : 0;
            QVERIFY2(error == "no error" || contains(error, "no FX graph"), error.c_str());
        }
        QVERIFY(read > 100);
    }

    void ranksThatShareALogKeepTheirOwnKernels() {
        std::string log;
        for (const std::string& line : kPostGrad)
            log += logged("0", "post_grad_graphs", line) + logged("1", "post_grad_graphs", line);
        for (const std::string& line : kTriton)
            log += logged("0", "output_code", line) +
                   logged("1", "output_code", contains(line, "buf1 = ") ? "" : line);
        // The comment above a Triton kernel is about its first call alone.
        COMPARE_TEXT(kernelsInText(log),
                     Lines{"# After post-grad", "triton_poi_0: relu",
                           "torch.ops.aten.mm.default: ", "triton_poi_0: ", "# After post-grad",
                           "triton_poi_0: relu", "triton_poi_0: "});
    }

    void anEarlierStageGetsNoNodes() {
        std::string log;
        for (const char* title : {" ===== Forward graph 0 =====", " ===== Backward graph 0 ====="})
            for (const std::string& line : kPostGrad)
                log += logged("0", "aot_graphs", line == kPostGrad[0] ? title : line);
        for (const std::string& line : kTriton) log += logged("0", "output_code", line);
        COMPARE_TEXT(
            kernelsInText(log),
            Lines{"# Forward", "triton_poi_0: ", "torch.ops.aten.mm.default: ", "triton_poi_0: "});
    }

    void aReloadBringsTheKernelsOfAGrowingLog() {
        const std::string log = fixtureText("kernels_logs.log.gz");
        Document document;
        document.add(OpenFile(openAnyBytes("log", log.substr(0, log.find("# AOT ID")))));
        const auto shownBefore = document.shownGraph();
        QVERIFY(!shownBefore->run);
        document.reload(OpenFile(openAnyBytes("log", log)));
        QVERIFY(document.shownGraph() == shownBefore && shownBefore->run);
        QCOMPARE(shownBefore->run->kernels.size(), 3U);
    }

    void aWorkspaceKeepsThem() {
        const std::string path = fixturePath("kernels_trace.log.gz");
        Document document;
        document.add(OpenFile(openAnyFile(path)));
        COMPARE_TEXT(kernelsInText(WorkspaceCopy(document).text({})), kernelsIn(openAnyFile(path)));
    }

    void theCommandListsThem() {
        const Finished done =
            runProgram("fxlens", {"kernels", fixturePath("kernels_trace.log.gz"), "--json"});
        QCOMPARE(done.status, 0);
        VERIFY_CONTAINS(done.out,
                        R"({"graph":1,"name":"extern_kernels.mm","nodes":["mm"],"source":null)");
    }

    void groupsComeInTheOrderOfTheKernels() {
        const Graph graph =
            openAnyBytes("test", forwardText(R"(x: "f32[4, 4]")",
                                             {"a = aten.neg.default(x)", "v = aten.t.default(a)",
                                              "t = aten.t.default(x)", "m = aten.mm.default(x, t)",
                                              "b = aten.add.Tensor(v, m)", "return (b,)"}))
                .graphs.at(0)
                .take();
        const auto id = [&](const char* name) { return graph.find(name); };
        std::vector<NodeId> program = graph.nodes();
        const KernelGroups kernels{
            {{"mm", "", {id("m")}}, {"fused", "", {id("a"), id("b"), id("m")}}}};
        const Grouping grouping(graph, kernels, program);
        COMPARE_TEXT(joined(program, " ",
                            [&](NodeId node) {
                                const std::uint32_t group = grouping.groupOf(node);
                                const bool isLoose =
                                    group == Grouping::kNone || group == Grouping::kRoot;
                                return graph[node].name +
                                       (isLoose ? "" : "@" + grouping.groups()[group].title);
                            }),
                     "x t m@mm a@fused v@fused b@fused output");
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::KernelsTest)
#include "KernelsTest.moc"
