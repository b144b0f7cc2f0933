#include "tests/core/gemm/problem/Products.h"

#include "core/gemm/fusion/Experiment.h"
#include "core/gemm/fusion/FusionPlan.h"
#include "core/gemm/fusion/PyTorchText.h"
#include "core/gemm/problem/Routing.h"
#include "core/ir/print/ReadablePrinter.h"
#include "tests/support/Checks.h"

namespace fxlens::test {
namespace {

std::string stopOf(const Graph& graph) { return planFusions(graph).gemms.at(0).stops; }

/// The first result, if the main loop gives 3 and the captures are 5, 7 and 11.
double valueOf(const GemmProblem& problem) {
    const auto values = problem.epilogue.evaluate([&](std::size_t index) {
        const EpilogueInput& input = problem.inputs[index];
        return input.kind == EpilogueInput::Kind::Product ? 3
                                                          : std::array{5, 7, 11}.at(input.index);
    });
    return values[problem.outputs[0].value.sides[0]];
}

}  // namespace

/// The products besides mm, addmm, bmm and baddbmm.
class ProductsTest : public QObject {
    Q_OBJECT

private slots:
    void scalesOfRowsAreTheEpiloguesAndThoseOfBlocksTheMainLoops() {
        const GemmProblem rows = problemAround(withProduct(kRowScaled, kScaledCall));
        QCOMPARE(valueOf(rows), 3 * 5 * 7 + 11);
        QVERIFY(rows.promotes() && rows.auxiliaries().empty());
        const GemmProblem blocks = problemAround(withProduct(kBlockScaled, kScaledCall));
        QCOMPARE(valueOf(blocks), 3 + 5);
        QCOMPARE(blocks.scales[0].view.stride, (Extents{1, 256}));
        QCOMPARE(blocks.scales[1].view.shape, (Extents{3, 4}));
        QCOMPARE(blocks.scales[1].rows, 128);
    }

    void onlyScalesThatAreNotOfBlocksAllowFastAccumulation() {
        const std::string call =
            "_scaled_mm.default(a, b, sa, sb, None, None, torch.bfloat16, True)";
        QVERIFY(!problemAround(withProduct(fp8Inputs("f32[][]", "f32[][]"), call)).promotes());
        QVERIFY(problemAround(withProduct(kBlockScaled, call)).promotes());
    }

    void aRecipeTurnsTheScalesOfB() {
        const GemmProblem problem = problemAround(withProduct(
            fp8Inputs("f32[4, 2][1, 4]", "f32[384, 4][1, 384]"),
            "_scaled_mm_v2.default(a, b, [sa], [5], [], [sb], [4], [], None, torch.bfloat16)"));
        QCOMPARE(problem.scales[0].view.shape, (Extents{2, 4}));
        QCOMPARE(problem.scales[0].rows, 128);
        QCOMPARE(problem.scales[1].view.shape, (Extents{384, 4}));
    }

    void oneBlockOfKLooksLikeScalesOfRows() {
        const GemmProblem problem = problemAround(withProduct(
            "a: 'f8e4m3fn[32, 128][128, 1]cpu', b: 'f8e4m3fn[128, 256][1, 128]cpu', "
            "sa: 'f32[32, 1][1, 32]cpu', sb: 'f32[1, 2][1, 1]cpu', bias: 'bf16[256][1]cpu'",
            kScaledCall));
        QVERIFY(problem.scales[0].inBlocks && problem.scales[1].inBlocks);
    }

    void eachIsFusedEditedAndExported_data() {
        QTest::addColumn<std::string>("inputs");
        QTest::addColumn<std::string>("call");
        QTest::addColumn<std::string>("resized");
        const std::string scaled = "f8e4m3fn _scaled_mm 7x1024x512";
        QTest::newRow("tensor") << fp8Inputs("f32[][]", "f32[1][1]") << kScaledCall << scaled;
        QTest::newRow("rows") << kRowScaled << kScaledCall << scaled;
        QTest::newRow("blocks") << kBlockScaled << kScaledCall << scaled;
        QTest::newRow("groups") << kExperts << kGroupedCall
                                << std::string("bf16 _grouped_mm 7x1024x64 in 6 groups");
        QTest::newRow("out_dtype")
            << std::string("a: 'f16[8, 64][64, 1]cuda:0', b: 'f16[64, 32][32, 1]cuda:0'")
            << std::string("mm.dtype(a, b, torch.float32)") << std::string("f16 mm 7x1024x64");
    }
    void eachIsFusedEditedAndExported() {
        QFETCH(std::string, inputs);
        QFETCH(std::string, call);
        QFETCH(std::string, resized);
        const Graph graph = withProduct(inputs, call);
        const Graph fused = planFusions(graph).fused;
        const GemmProblem problem = problemOf(graphFrom(printReadable(fused)));
        const Graph isolated = isolatedGemm(fused, flexGemmNodes(fused).at(0));
        VERIFY_CONTAINS(pyTorchText(isolated), "epilogue(aten." + call.substr(0, call.find(',')));

        Experiment experiment = experimentOf(isolated);
        const GemmProblem again = problemOf(graphOf(experiment));
        QCOMPARE(valueOf(again), valueOf(problem));
        QCOMPARE(again.dtype, problem.dtype);
        QCOMPARE(again.bytesMoved(), problem.bytesMoved());
        experiment.m = 7;
        experiment.n = 1024;
        COMPARE_TEXT(problemOf(graphFrom(printReadable(graphOf(experiment)))).summary(), resized);
    }

    void dynamosSpellingsAreFusedToo() {
        for (const auto& [inputs, call] :
             {std::pair{kBlockScaled, "_scaled_mm(a, b, sa, sb, out_dtype = torch.bfloat16)"},
              {kExperts, "_grouped_mm(a, b, offs = offs)"},
              {"a: 'f16[8, 8][8, 1]cuda:0'", "mm(a, a, out_dtype = torch.float32)"}}) {
            const Graph graph =
                forward(inputs, {std::string("mm = torch.") + call, "y = mm.relu()", "return y"});
            QCOMPARE(flexGemmNodes(planFusions(restated(graph, Metadata(graph))).fused).size(), 1);
        }
    }

    void whatNoKernelTakesIsListedWithItsReason() {
        VERIFY_CONTAINS(stopOf(withProduct("a: 'i8[32, 32][32, 1]cpu'", "_int_mm.default(a, a)")),
                        "its sums are int32");
        VERIFY_CONTAINS(stopOf(withProduct("a: 'bf16[64, 64][64, 1]cpu', offs: 'i32[6][1]cpu'",
                                           "_grouped_mm.default(a, a, offs)")),
                        "its groups divide K");
        VERIFY_CONTAINS(
            stopOf(withProduct(fp8Inputs("f8e8m0fnu[4096][1]", "f8e8m0fnu[6144][1]"), kScaledCall)),
            "need Blackwell");
        VERIFY_CONTAINS(stopOf(withProduct(kExperts, kGroupedCall,
                                           {"y = aten.sum.dim_IntList(mm, [0])", "return y"})),
                        "groups start on any row");
    }

    void gateAndUpAreJoinedAndReadInPlace_data() {
        QTest::addColumn<std::string>("inputs");
        QTest::addColumn<std::string>("call");
        const std::string up = ", up: 'f8e5m2[512, 384][1, 512]cpu', su: ";
        const std::string& call = kScaledCall;
        QTest::newRow("groups") << kExperts + ", up: 'bf16[6, 64, 256][16384, 1, 64]cpu'"
                                << kGroupedCall;
        QTest::newRow("tensor") << fp8Inputs("f32[][]", "f32[][]") + up + "'f32[][]cpu'" << call;
        QTest::newRow("rows") << kRowScaled + up + "'f32[1, 384][384, 1]cpu'" << call;
        QTest::newRow("blocks") << kBlockScaled + up + "'f32[4, 3][1, 4]cpu'" << call;
    }
    void gateAndUpAreJoinedAndReadInPlace() {
        QFETCH(std::string, inputs);
        QFETCH(std::string, call);
        std::string second = call;
        second.replace(second.find("a, b"), 4, "a, up");
        if (contains(second, "sb")) second.replace(second.find("sb"), 2, "su");
        const Graph fused = planFusions(withProduct(inputs, call,
                                                    {"u = aten." + second,
                                                     "y = aten.mul.Tensor(mm, u)", "return y"}))
                                .fused;
        const GemmProblem problem = problemOf(fused);
        COMPARE_TEXT(joined(problem.b, " ", [&](const auto& b) { return fused[b.view.root].name; }),
                     "b up");
    }

    void anInputThatIsQuantizedTwiceIsOneUnlessItChanges() {
        const auto joins = [](const std::string& between) {
            const std::string cast = " = aten._to_copy.default(x, dtype = torch.float8_e4m3fn)";
            const std::string rest = ", sa, sb, None, None, torch.bfloat16)";
            const Graph graph = forward(kRowScaled + ", x: 'bf16[256, 512][512, 1]cpu'",
                                        {"p" + cast, "z = aten." + between, "q" + cast,
                                         "mm = aten._scaled_mm.default(p, b" + rest,
                                         "u = aten._scaled_mm.default(q, b" + rest,
                                         "y = aten.mul.Tensor(mm, u)", "return y"});
            const FusionPlan plan = planFusions(restated(graph, Metadata(graph)));
            return plan.gemms.at(1).joinedWith != NodeId::None &&
                   plan.fused.find("q") == NodeId::None;
        };
        QVERIFY(joins("neg.default(x)"));
        QVERIFY(!joins("neg_.default(x)"));
    }

    void aRoutingSpreadsAllRows() {
        QCOMPARE(routedRows("even", 10, 4), (Extents{3, 2, 3, 2}));
        QCOMPARE(routedRows("skewed", 110, 3), (Extents{60, 30, 20}));
        QCOMPARE(routedRows("sparse", 10, 6), (Extents{5, 0, 0, 0, 5, 0}));
        QCOMPARE(routedRows(" 3, 0 ", 12, 3), (Extents{6, 0, 6}));
        const auto [least, most] = std::ranges::minmax(routedRows("", 6400, 64));
        QVERIFY(least >= 48 && least < 60 && most > 140 && most <= 152);
        for (const char* wrong : {"hot", "1,-1", "0,0", "1,1,1,1,1", "1,,2"})
            QVERIFY_THROWS_EXCEPTION(std::invalid_argument, routedRows(wrong, 10, 4));
    }

    void anEmptyGroupCostsNoBytes() {
        GemmProblem problem = problemAround(withProduct(kExperts, kGroupedCall));
        const double all = problem.bytesMoved();
        problem.groups = {problem.auxiliaries().at(0), {300, 0, 0, 0, 0, 0}};
        QCOMPARE(all - problem.bytesMoved(), 5 * 64 * 256 * 2);
        QCOMPARE(problem.flops(), 2 * 300 * 64 * 256);
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::ProductsTest)
#include "ProductsTest.moc"
