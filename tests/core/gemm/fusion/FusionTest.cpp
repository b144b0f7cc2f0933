#include <fmt/format.h>

#include "core/gemm/fusion/Experiment.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/FusionPlan.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/fusion/PyTorchText.h"
#include "core/ir/Lint.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/meta/Metadata.h"
#include "core/readers/files/GraphFile.h"
#include "tests/core/gemm/fusion/NormedGraph.h"
#include "tests/core/gemm/problem/Epilogues.h"
#include "tests/support/Checks.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

/// `lines` follow `mm = x @ w`, of [64, 32] by [32, 128], and get their metadata derived.
Graph model(Lines lines) {
    lines.emplace(lines.begin(), "mm = aten.mm.default(x, w)");
    const Graph graph = forward(
        "x: 'bf16[64, 32][32, 1]cpu', w: 'bf16[32, 128][128, 1]cpu', bias: 'bf16[128][1]cpu'",
        lines);
    return restated(graph, Metadata(graph));
}

std::string namesOf(const Graph& graph, const std::vector<NodeId>& nodes) {
    return joined(nodes, " ", [&](NodeId id) { return graph[id].name; });
}

Graph fused(Graph graph, const std::string& gemm = "mm") {
    Rewriter rewriter(graph);
    fuse(rewriter, regionAfter(graph, graph.find(gemm)));
    replay(graph, rewriter.finish({}).edits);
    return graph;
}

/// What the epilogue makes of one pair of columns, with arbitrary values for all that it reads.
double probe(const GemmProblem& problem) {
    const auto values = problem.epilogue.evaluate([&](std::size_t index) {
        const EpilogueInput& input = problem.inputs[index];
        return input.kind == EpilogueInput::Kind::Product ? 0.75 - input.side : 0.5;
    });
    return values[problem.outputs[0].value.sides[0]];
}

}  // namespace

class FusionTest : public QObject {
    Q_OBJECT

private slots:
    void takesApartWhatDynamoAndExportPrint_data() {
        QTest::addColumn<int>("form");
        QTest::newRow("Dynamo") << 0;
        QTest::newRow("export") << 1;
    }
    void takesApartWhatDynamoAndExportPrint() {
        QFETCH(int, form);
        GraphFile file = openGraphFile(projectPath("tests/fixtures/unlowered_gemms.txt"));
        Graph graph = takeGraph(file, static_cast<std::size_t>(form));
        const auto problemAt = [&](const char* name) {
            const Graph isolated = isolatedGemm(graph, graph.find(name));
            return readFlexGemm(isolated, flexGemmNodes(isolated).at(0));
        };
        COMPARE_TEXT(problemAt("linear").summary(), "bf16 addmm 32x256x64");
        QVERIFY(std::abs(probe(problemAt("linear")) - 1.1179) < 0.01);  // gelu(0.75 + 0.5)
        // The norm's kernel reads two tensors or the GEMM does. Dynamo's call is not seen into.
        QCOMPARE(probe(problemAt("linear_1")), form == 0 ? 0.75 * 0.5 + 0.5 : 0.75);
        VERIFY_CONTAINS(epilogueSummary(graph, graph.find("linear_1")),
                        form == 0 ? "2 operations. It stops at" : "Nothing fuses.");
        QCOMPARE(problemAt("matmul").batch, 2);
        QCOMPARE(problemAt("matmul").outputs.size(), 1U);
        QVERIFY(std::abs(probe(problemAt("matmul")) - std::tanh(0.75)) < 1e-6);

        for (const char* name : {"matmul", "linear_1", "linear"}) {
            Rewriter rewriter(graph);
            fuse(rewriter, regionAfter(graph, lowerProduct(rewriter, graph.find(name))));
            replay(graph, rewriter.finish({}).edits);
        }
        QVERIFY(lint(graph).empty());
        QCOMPARE(flexGemmNodes(graph).size(), 3U);
        VERIFY_CONTAINS(joined(linesOf(graph), "\n"), "layer_norm");
    }

    void goesOnBehindDynamosSlicesAndCat() {
        const Graph graph = forward(
            "x: 'bf16[64, 32][32, 1]cpu', w: 'bf16[32, 128][128, 1]cpu', bias: 'bf16[128][1]cpu'",
            {"mm = torch.mm(x, w)", "low = mm[(Ellipsis, slice(None, 64, None))]",
             "high = mm[(slice(None, None, None), slice(64, None, None))]", "neg = -high",
             "cat = torch.cat((neg, low), dim = -1)", "mul = cat * bias", "add = mm + mul",
             "return (add,)"});
        VERIFY_CONTAINS(epilogueSummary(restated(graph, Metadata(graph)), graph.find("mm")),
                        "Nothing else uses the result.");
    }

    void readsABodyInDynamosForm() {
        GraphFile file = openGraphFile(projectPath("tests/fixtures/unlowered_gemms.txt"));
        Graph graph = takeGraph(file, 2);
        lowerFlexGemms(graph);
        const GemmProblem problem = readFlexGemm(graph, graph.find("flex_gemm"));
        COMPARE_TEXT(problem.summary(), "bf16 addmm 32x128x64");
        QCOMPARE(problem.outputs.at(0).value.width, 2);
        COMPARE_TEXT(graph[problem.b[0].view.root].name, "l_weight_");
    }

    void goesThroughViewsAndLeavesTheLastOnesOutside() {
        const Graph graph =
            fused(model({"v = aten.view.default(mm, [4, 16, 128])", "a = aten.add.Tensor(v, bias)",
                         "r = aten.relu.default(a)", "flat = aten.view.default(r, [64, 128])",
                         "return (flat, v)"}));
        const std::string call =
            "flex_gemm = torch.ops.higher_order.flex_gemm(aten.mm.default, "
            "flex_gemm_body_graph_0, (x, w, bias), {}, {'backend': 'TRITON'})";
        COMPARE_TEXT(linesOf(graph),
                     Lines{"flex_gemm_body_graph_0 = self.flex_gemm_body_graph_0", call,
                           "getitem = flex_gemm[0]", "getitem_1 = flex_gemm[1]",
                           "v = aten.view.default(getitem_1, [4, 16, 128])",
                           "flat = aten.view.default(getitem, [64, 128])", "return (flat, v)"});
        QCOMPARE(problemOf(graph).outputs.size(), 2U);
    }

    void saysWhyItStops_data() {
        QTest::addColumn<Lines>("lines");
        QTest::addColumn<QString>("region");
        QTest::addColumn<QString>("end");
        const std::string relu = "r = aten.relu.default(mm)";
        QTest::newRow("operator") << Lines{relu, "y = aten.cumsum.default(r, 1)", "return y"}
                                  << "mm r"
                                  << "stops at y: it is not pointwise";
        QTest::newRow("transpose")
            << Lines{"t = aten.t.default(mm)", "y = aten.relu.default(t)", "return y"} << "mm t y"
            << "Nothing else";
        QTest::newRow("rows")
            << Lines{"t = aten.slice.Tensor(mm, 0, 0, 60)", "y = aten.relu.default(t)", "return y"}
            << "mm" << "stops at t: it slices the product in a second way, or across its rows";
        QTest::newRow("float32 for a norm")
            << Lines{"f = prims.convert_element_type.default(mm, torch.float32)",
                     "v = aten.linalg_vector_norm.default(f, 2, [1], True)",
                     "y = aten.div.Tensor(f, v)", "return y"}
            << "mm" << "stops at v: it is neither";
        QTest::newRow("late operand")
            << Lines{relu, "s = aten.cumsum.default(r, 1)", "c = aten.cumsum.default(bias, 0)",
                     "y = aten.add.Tensor(r, c)", "return (y, s)"}
            << "mm r y" << "stops at s";
        QTest::newRow("cycle") << Lines{relu, "s = aten.cumsum.default(r, 1)",
                                        "y = aten.add.Tensor(r, s)", "return y"}
                               << "mm r" << "stops at s";
        QTest::newRow("mutation") << Lines{relu, "z = aten.zero_.default(bias)",
                                           "y = aten.add.Tensor(r, bias)", "return y"}
                                  << "mm r" << "stops at z: it changes a tensor in place";
        QTest::newRow("row sum") << Lines{relu, "y = aten.sum.dim_IntList(r, [1])", "return y"}
                                 << "mm r y"
                                 << "Nothing else";
    }

    void saysWhyItStops() {
        QFETCH(Lines, lines);
        QFETCH(QString, region);
        QFETCH(QString, end);
        const Graph graph = model(lines);
        const GemmRegion found = regionAfter(graph, graph.find("mm"));
        QCOMPARE(shown(namesOf(graph, found.nodes)), region);
        VERIFY_CONTAINS(found.end, end.toStdString());
        QVERIFY(lint(fused(graph)).empty());
    }

    void aLossFusesWithItsHeadButAWideSoftmaxDoesNot() {
        const auto regionOf = [](const std::string& results) {
            Graph graph = forward(
                "x: 'bf16[96, 32][32, 1]cpu', w: 'bf16[32, 5003][5003, 1]cpu', t: 'i64[96, 1][1, "
                "1]cpu'",
                {"mm = aten.mm.default(x, w)", "top = aten.amax.default(mm, [1], True)",
                 "low = aten.sub.Tensor(mm, top)", "e = aten.exp.default(low)",
                 "s = aten.sum.dim_IntList(e, [1], True)", "l = aten.log.default(s)",
                 "p = aten.sub.Tensor(low, l)", "g = aten.gather.default(p, 1, t)",
                 "unused = aten.exp.default(low)", "loss = aten.mean.default(g)",
                 "return " + results});
            graph = restated(graph, Metadata(graph));
            const GemmRegion region = regionAfter(graph, graph.find("mm"));
            return namesOf(graph, region.nodes) + ". " + region.end;
        };
        COMPARE_TEXT(regionOf("loss"),
                     "mm top low e s l p g unused. It stops at loss: no tile holds its 96 rows.");
        VERIFY_CONTAINS(regionOf("(loss, p)"),
                        "mm. It stops at top: no tile holds its 5003 columns");
    }

    void doesNotMoveTheProductPastAWrite_data() {
        QTest::addColumn<QString>("statement");
        QTest::addColumn<QString>("why");
        for (const char* statement :
             {"w *= 2;  u = w", "u = torch.nn.functional.silu(x, True)", "u = aten.neg_.default(x)",
              "u = torch.nn.functional.relu(x, inplace = True)", "u = torch.exp(w, out = w)"})
            QTest::newRow(statement) << statement << "It stops at u: it changes a tensor in place.";
        QTest::newRow("unknown") << "u = torch.ops.lab.mix.default(x)"
                                 << "It stops at u: what it changes is not known.";
    }

    void doesNotMoveTheProductPastAWrite() {
        QFETCH(QString, statement);
        QFETCH(QString, why);
        const Graph graph = model({"a = aten.tanh.default(mm)", statement.toStdString(),
                                   "b = aten.relu.default(a)", "return (b, u)"});
        const GemmRegion region = regionAfter(graph, graph.find("mm"));
        COMPARE_TEXT(namesOf(graph, region.nodes), "mm a");
        QCOMPARE(region.before, graph.find("u"));
        QCOMPARE(shown(region.end), why);
    }

    void gateAndUpBecomeOneKernelThatReadsBothWeightsInPlace() {
        Graph graph = forward(
            "x: 'bf16[64, 32][32, 1]cpu', w: 'bf16[32, 128][128, 1]cpu', "
            "v: 'bf16[32, 128][128, 1]cpu'",
            {"gate = aten.mm.default(x, w)", "s = aten.silu.default(gate)",
             "up = aten.mm.default(x, v)", "y = aten.mul.Tensor(s, up)", "return y"});
        graph = restated(graph, Metadata(graph));
        const FusionPlan plan = planFusions(graph);
        COMPARE_TEXT(namesOf(graph, plan.gemms.at(0).region), "gate s up y");
        QCOMPARE(plan.gemms[0].saved.total(), 4 * 2 * 64 * 128);
        QVERIFY(plan.gemms.at(1).region.empty());
        QCOMPARE(plan.gemms[1].joinedWith, graph.find("gate"));
        const Graph isolated = isolatedGemm(plan.fused, plan.gemms[0].kernels.at(0));
        const GemmProblem problem = problemOf(isolated);
        COMPARE_TEXT(namesOf(isolated, {problem.b.at(0).view.root, problem.b.at(1).view.root}),
                     "w v");
        VERIFY_CONTAINS(pyTorchText(isolated), "torch.cat([w.t(), v.t()]).t()");
    }

    void aLayerNormIsDeferredOnlyIfThatIsCheaperAndKeepsTheDigits_data() {
        QTest::addColumn<int>("rows");
        QTest::addColumn<QString>("dtype");
        QTest::addColumn<QString>("results");
        QTest::addColumn<bool>("deferred");
        QTest::newRow("many rows") << 4096 << "bfloat16"
                                   << "(y, sum)" << true;
        QTest::newRow("few rows") << 64 << "bfloat16"
                                  << "(y, sum)" << false;
        QTest::newRow("float16") << 4096 << "float16"
                                 << "(y, sum)" << false;
        QTest::newRow("the norm is needed") << 4096 << "bfloat16"
                                            << "(y, narrow)" << false;
    }

    void aLayerNormIsDeferredOnlyIfThatIsCheaperAndKeepsTheDigits() {
        QFETCH(int, rows);
        QFETCH(QString, dtype);
        QFETCH(QString, results);
        QFETCH(bool, deferred);
        const Graph graph = normedGraph(rows, dtype.toStdString(), results.toStdString());
        const FusionPlan plan = planFusions(graph);
        QVERIFY(lint(plan.fused).empty());
        QCOMPARE(plan.fused.contains(graph.find("both")), !deferred);
        COMPARE_TEXT(namesOf(graph, plan.gemms.at(0).dependents), deferred ? "y" : "");
        if (!deferred) return;
        // Three passes over the norm's tensor are gone, less a little for the sums and the weight.
        QCOMPARE(std::lround(plan.gemms[0].saved.total() / (rows * 384 * 2.0)), 3);
        QVERIFY(std::abs(plan.gemms.at(1).saved.total()) < rows);
        VERIFY_CONTAINS(plan.gemms[1].stops, "applies the scale of the norm after mm.");
        const GemmProblem first = readFlexGemm(plan.fused, plan.gemms[0].kernels.at(0));
        QCOMPARE(first.outputs.size(), 3U);  // the sum, and partial means of it and of its square
    }

    void anAssertionOfTorchExportEndsNoRegion() {
        const Graph graph =
            model({"check = aten._assert_tensor_metadata.default(mm, dtype = torch.bfloat16)",
                   "wide = aten._to_copy.default(mm, dtype = torch.float32)",
                   "y = aten.tanh.default(wide)", "return y"});
        COMPARE_TEXT(namesOf(graph, planFusions(graph).gemms.at(0).region), "mm check wide y");
    }

    void aValueThatOnlyTheEpilogueNeedsIsComputedInIt() {
        Graph graph = forward(
            "x: 'bf16[64, 32][32, 1]cpu', w: 'bf16[32, 128][128, 1]cpu', "
            "saved: 'bf16[64, 128][128, 1]cpu'",
            {"wide = prims.convert_element_type.default(saved, torch.float32)",
             "s = aten.sigmoid.default(wide)", "mm = aten.mm.default(x, w)",
             "y = aten.mul.Tensor(mm, s)", "total = aten.sum.dim_IntList(y, [0])", "return total"});
        graph = restated(graph, Metadata(graph));
        const FusionPlan plan = planFusions(graph);
        COMPARE_TEXT(namesOf(graph, plan.gemms.at(0).region), "wide s mm y total");
        const GemmProblem problem = problemOf(plan.fused);
        QCOMPARE(problem.captures.at(0).view.dtype, DType::BFloat16);
        QCOMPARE(problem.outputs.at(0).shape, (Extents{64 / 16, 128}));
        QVERIFY(lint(plan.fused).empty());
    }

    void noNodeIsInTwoRegionsAndEachStepCanBeUndone() {
        for (const char* sample : {"block_forward", "block_joint"}) {
            const Graph graph = sampleGraph(sample);
            FusionPlan plan = planFusions(graph);
            std::set<NodeId> seen;
            for (const PlannedGemm& gemm : plan.gemms) {
                for (const NodeId id : gemm.region) QVERIFY(seen.insert(id).second);
                QCOMPARE(gemm.saved.total() > 0, !gemm.kernels.empty());
            }
            QVERIFY(!plan.steps.empty() && lint(plan.fused).empty());
            for (; !plan.steps.empty(); plan.steps.pop_back())
                replay(plan.fused, plan.steps.back().inverse);
            COMPARE_TEXT(printReadable(plan.fused), printReadable(graph));
        }
    }

    void fusingEveryGemmOfAJointGraphKeepsItsResults() {
        Graph graph = sampleGraph("block_joint");
        const auto results = [&] {
            return annotationOf(
                Metadata(graph, Fallback::Nothing).value(graph.inputs(graph.last())[0]));
        };
        const std::string before = results();
        std::size_t operations = 0;
        for (const NodeId id : graph.nodes()) {
            if (!graph.contains(id) || !isGemm(graph[id].call)) continue;
            operations += regionAfter(graph, id).epilogueSize(graph);
            graph = fused(graph, graph[id].name);
            QVERIFY(lint(graph).empty());
        }
        QVERIFY(operations > 10);
        COMPARE_TEXT(results(), before);
        for (const NodeId id : flexGemmNodes(graph))
            COMPARE_TEXT(errorOf([&] { readFlexGemm(graph, id); }), "no error");
    }

    void anUneditedExperimentComputesWhatTheGraphDoes_data() {
        QTest::addColumn<Lines>("lines");
        QTest::newRow("bias") << Lines{"a = aten.add.Tensor(mm, bias)", "y = aten.gelu.default(a)",
                                       "return y"};
        QTest::newRow("gated") << Lines{
            "v = aten.view.default(mm, [4, 16, 64, 2])", "g = aten.select.int(v, 3, 0)",
            "u = aten.select.int(v, 3, 1)", "y = aten.div.Tensor(g, u)", "return y"};
        QTest::newRow("grouped") << Lines{"v = aten.view.default(mm, [64, 4, 32])",
                                          "top = aten.amax.default(v, [2], True)",
                                          "y = aten.sub.Tensor(v, top)", "return y"};
    }

    void anUneditedExperimentComputesWhatTheGraphDoes() {
        QFETCH(Lines, lines);
        const Graph graph = model(lines);
        const Graph isolated = isolatedGemm(graph, graph.find("mm"));
        Experiment experiment = experimentOf(isolated);
        QVERIFY(std::abs(probe(problemOf(graphOf(experiment))) - probe(problemOf(isolated))) <
                0.01);
        experiment.m = 7;
        experiment.n = 512;
        experiment.dtype = DType::Float16;
        COMPARE_TEXT(problemOf(graphFrom(printReadable(graphOf(experiment)))).summary(),
                     "f16 mm 7x512x32");
    }

    void aWrongEpilogueIsRefusedAtItsLine() {
        const auto errorIn = [](const std::string& text) {
            return errorOf([&] { graphOf({.m = 8, .n = 16, .k = 8, .epilogue = text}); });
        };
        VERIFY_CONTAINS(errorIn("def epilogue(acc):\n    x = acc * 2\n    return x +\n"), "3: ");
        VERIFY_CONTAINS(errorIn("lambda acc, bias: acc + bias"), "'bias' needs a default");
        VERIFY_CONTAINS(errorIn("lambda acc: acc.cumsum(0)"), "cannot fuse");
        VERIFY_CONTAINS(errorIn("acc = 2"), "expected `lambda acc");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::FusionTest)
#include "FusionTest.moc"
