#include <cmath>

#include "tests/core/gemm/problem/Epilogues.h"
#include "tests/support/Checks.h"

namespace fxlens::test {
namespace {

std::string typed(std::string_view name, std::string_view type, std::string_view call) {
    return fmt::format("{}: \"{}\" = aten.{}", name, type, call);
}

/// The first result at a pair of columns, with every capture being 10 and every reduction 100.
double resultAt(const GemmProblem& problem, double left, double right) {
    const auto values = problem.epilogue.evaluate([&](std::size_t index) {
        const EpilogueInput& input = problem.inputs[index];
        if (input.kind == EpilogueInput::Kind::Product) return input.side == 0 ? left : right;
        return input.kind == EpilogueInput::Kind::Capture ? 10.0 : 100.0;
    });
    return values[problem.outputs[0].value.sides[0]];
}

double packed(double high, double low) {
    ScalarProgram program;
    const auto byte = program.apply("pack_e2m1", {program.constant(high), program.constant(low)});
    return program.constantOf(byte).value();
}

}  // namespace

class FlexGemmReaderTest : public QObject {
    Q_OBJECT

private slots:
    void followsViewsOfTheOperands() {
        const GemmProblem problem = problemOf(sampleGraph("mlp_flex_gemm"));
        COMPARE_TEXT(problem.summary(), "bf16 addmm 4096x4096x1024");
        QVERIFY(problem.a.kMajor && problem.b[0].kMajor);
        QCOMPARE(problem.captures.at(0).view.stride, (Extents{0, 0, 0, 0, 1}));
        QCOMPARE(problem.bytesMoved(), 2.0 * (2 * 4096 * 1024 + 4096 + 4096 * 4096));
    }

    void aGatedPairStaysInOneThread() {
        const GemmProblem problem = problemOf(
            flexGemm({typed("gate", "bf16[64, 128]", "slice.Tensor(mm, 1, 0, 256, 2)"),
                      typed("value", "bf16[64, 128]", "slice.Tensor(mm, 1, 1, 256, 2)"),
                      typed("y", "bf16[64, 128]", "sub.Tensor(gate, value)"), "return y"}));
        QCOMPARE(problem.outputs[0].value.width, 2);
        QVERIFY(problem.reductions.empty());
        QCOMPARE(resultAt(problem, 7, 3), 4.0);
    }

    void aGateInHalvesMakesTwoProducts() {
        const GemmProblem problem = problemOf(
            flexGemm({typed("x", "bf16[64, 256]", "add.Tensor(mm, c)"),
                      typed("gate", "bf16[64, 128]", "slice.Tensor(x, 1, 0, 128)"),
                      typed("value", "bf16[64, 128]", "slice.Tensor(x, 1, 128, 256)"),
                      typed("y", "bf16[64, 128]", "mul.Tensor(gate, value)"), "return (y, x)"}));
        COMPARE_TEXT(problem.summary(), "bf16 mm 64x256x32");
        QCOMPARE(problem.n, 128);
        QCOMPARE(problem.b.at(1).view.offset, 128);
        QCOMPARE(problem.captures.at(1).view.offset, 128);
        QCOMPARE(problem.outputs[0].copies, 1);
        QCOMPARE(problem.outputs.at(1).copies, 2);
    }

    void aPermutedResultStaysInTheProductsOrder() {
        const GemmProblem problem = problemOf(
            flexGemm({typed("x", "bf16[2, 32, 4, 64]", "view.default(mm, [2, 32, 4, 64])"),
                      typed("heads", "bf16[2, 4, 32, 64]", "permute.default(x, [0, 2, 1, 3])"),
                      typed("y", "bf16[2, 4, 32, 64]", "mul.Tensor(heads, c)"), "return y"},
                     "bf16[32, 64]"));
        QCOMPARE(problem.outputs[0].stride, (Extents{8192, 64, 256, 1}));
        QCOMPARE(problem.captures.at(0).view.shape, (Extents{1, 2, 32, 4, 64}));
        QCOMPARE(problem.captures[0].view.stride, (Extents{0, 0, 64, 0, 1}));
    }

    void aGroupsReductionFeedsBack() {
        const GemmProblem problem = problemOf(
            flexGemm({typed("groups", "bf16[64, 8, 32]", "view.default(mm, [64, -1, 32])"),
                      typed("top", "bf16[64, 8, 1]", "amax.default(groups, [-1], True)"),
                      typed("y", "bf16[64, 8, 32]", "div.Tensor(groups, top)"),
                      typed("z", "bf16[64, 8, 32]", "add.Tensor(y, c)"), "return (z, top)"},
                     "bf16[32]"));
        QCOMPARE(problem.reductions.at(0).to.width, 32);
        QCOMPARE(problem.outputs[1].value.width, 32);
        QCOMPARE(problem.captures.at(0).view.shape, (Extents{1, 1, 64, 8, 32}));
        QCOMPARE(resultAt(problem, 50, 0), 10.5);
    }

    void fastMathNeedsTheQuackBackend() {
        const Lines gelu{typed("y", "bf16[64, 256]", "gelu.default(mm)"), "return y"};
        const auto with = [&](const std::string& backend) {
            return problemOf(
                flexGemm(gelu, "bf16[]", "{'fast_math': True, 'backend': " + backend + "}"));
        };
        QVERIFY(std::fabs(resultAt(with("'TRITON'"), 1, 0) - 0.841345) < 1e-6);
        QVERIFY(std::fabs(resultAt(with("'QUACK'"), 1, 0) - 0.841192) < 1e-6);
        VERIFY_CONTAINS(errorOf([&] { with("'CUTLASS'"); }), "its backend must be");
    }

    void float4RoundsToEvenAndSaturates() {
        const std::vector<std::pair<double, double>> codes{
            {0.25, 0}, {0.26, 1}, {0.75, 2}, {1.25, 2}, {1.75, 4}, {2.5, 4},
            {3.5, 6},  {5, 6},    {5.1, 7},  {1e9, 7},  {-0.0, 8}, {-3, 13}};
        for (const auto& [value, code] : codes) QCOMPARE(packed(value, 0.5), 16 * code + 1);
    }

    void refusesByNamingTheNode_data() {
        QTest::addColumn<Lines>("body");
        QTest::addColumn<QString>("message");
        const auto add = [](const char* why, std::string_view type, std::string_view call) {
            QTest::newRow(why) << Lines{typed("y", type, call), "return y"} << why;
        };
        add("rearranges the product", "bf16[32, 128]",
            "as_strided.default(mm, [32, 128], [1, 32])");
        add("across its rows", "bf16[32, 256]", "slice.Tensor(mm, 0, 0, 32)");
        add("slices of 4", "bf16[64, 100]", "slice.Tensor(mm, 1, 0, 100)");
        add("must depend on the product", "bf16[64, 288]", "cat.default([mm, a], 1)");
        add("neither a pointwise", "bf16[64, 256]", "cumsum.default(mm, 1)");
        add("in place", "bf16[64, 256]", "relu_.default(mm)");
        add("alias an input", "bf16[1, 256]", "unsqueeze.default(c, 0)");
        add("float64 result", "f64[64, 256]", "_to_copy.default(mm, dtype = torch.float64)");
    }

    void refusesByNamingTheNode() {
        QFETCH(Lines, body);
        QFETCH(QString, message);
        const std::string error = errorOf([&] { problemOf(flexGemm(body)); });
        VERIFY_CONTAINS(error, "10: cannot fuse 'y'");
        VERIFY_CONTAINS(error, message.toStdString());
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::FlexGemmReaderTest)
#include "FlexGemmReaderTest.moc"
