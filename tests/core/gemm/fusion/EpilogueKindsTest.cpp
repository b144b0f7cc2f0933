#include <cmath>

#include "core/gemm/fusion/Experiment.h"
#include "core/gemm/problem/Passes.h"
#include "core/ops/eval/Evaluator.h"
#include "tests/core/gemm/problem/Epilogues.h"
#include "tests/support/Checks.h"

namespace fxlens::test {
namespace {

using eval::Array;

constexpr std::int64_t kDepth = 3;

Graph traced(const std::string& epilogue, std::int64_t m, std::int64_t n) {
    return graphOf({.m = m,
                    .n = n,
                    .k = kDepth,
                    .dtype = DType::Float32,
                    .bKMajor = false,
                    .epilogue = epilogue});
}

/// What the kernels must make of a problem, on the CPU. It has the intrinsics that gathers need.
class Model {
public:
    /// `inputs` has the memory of each operand.
    Model(const GemmProblem& problem, const std::map<NodeId, Array>& inputs)
        : problem_(problem), inputs_(inputs) {}

    /// As it lies in memory.
    std::vector<double> stored(const GemmProblem::Output& output) {
        std::vector<double> memory(static_cast<std::size_t>(problem_.elementsOf(output)));
        const std::int64_t width = output.value.width, period = std::max(output.period, 1L);
        for (std::int64_t row = 0; row < problem_.m; row += output.height) {
            for (std::int64_t j = 0; j < problem_.columnsOf(output); ++j) {
                const std::int64_t copy = j % output.copies, column = j / output.copies * width;
                std::int64_t at =
                    row / output.height * problem_.columnsOf(output) +
                    (column + (column / period * (output.copies - 1) + copy) * period) / width;
                for (const StridedView& step : output.reorderings) at = placeIn(step, at);
                memory.at(at) = valueOf(output.value.sides.at(2 * copy + column % 2), row, column);
            }
        }
        return memory;
    }

    static std::int64_t placeIn(const StridedView& view, std::int64_t index) {
        std::int64_t at = view.offset;
        for (std::size_t i = view.shape.size(); i-- > 0; index /= view.shape[i])
            at += index % view.shape[i] * view.stride[i];
        return at;
    }

private:
    double read(const StridedView& view, std::int64_t index) const {
        return inputs_.at(view.root)[placeIn(view, index)];
    }

    double valueOf(ScalarProgram::Id id, std::int64_t row, std::int64_t column) {
        column &= ~1;
        const auto known = values_.find({id, row, column});
        if (known != values_.end()) return known->second;
        const ScalarProgram::Instruction& step = problem_.epilogue.instructions()[id];
        Primitive::Operands x{};
        for (std::size_t i = 0; i < problem_.operandsOf(id).size(); ++i)
            x.at(i) = valueOf(problem_.operandsOf(id)[i], row, column);
        const bool isInput = step.kind == ScalarProgram::Instruction::Kind::Input;
        return values_[{id, row, column}] = step.primitive ? step.primitive->evaluate(x)
                                            : isInput
                                                ? input(problem_.inputs[step.input], x, row, column)
                                                : step.constant;
    }

    double input(const EpilogueInput& of, const Primitive::Operands& x, std::int64_t row,
                 std::int64_t pair) {
        using enum EpilogueInput::Kind;
        const std::int64_t column = std::min(pair + of.side, problem_.n - 1);
        if (of.kind == Column) return static_cast<double>(of.index ? column % of.index : column);
        if (of.kind == Reduction) return reduced(of.index, row, column);
        if (of.kind == Capture) {
            const auto& capture = problem_.captures[of.index];
            return read(capture.view, (row * problem_.n + column) / capture.width);
        }
        if (of.kind == Intrinsic) {
            const auto& [function, dtype, operands, number] = problem_.intrinsics[of.index];
            const std::map<std::string_view, double> all{{"constant", number},
                                                         {"cast", x[0]},
                                                         {"equal", x[0] == x[1]},
                                                         {"less", x[0] < x[1]},
                                                         {"divide", std::trunc(x[0] / x[1])}};
            return all.at(function);
        }
        double sum = 0;
        for (std::int64_t k = 0; k < kDepth; ++k)
            sum += read(problem_.a.view, row * kDepth + k) *
                   read(problem_.b[of.index].view, column * kDepth + k);
        return sum;
    }

    double reduced(std::size_t index, std::int64_t row, std::int64_t column) {
        const Reduction& reduction = problem_.reductions[index];
        const auto [from, to] = std::pair(reduction.from, reduction.to);
        const std::int64_t top = row - row % to.height, left = column - column % to.width;
        std::optional<double>& total = totals_[{index, top, left}];
        if (total) return *total;
        for (std::int64_t i = top; i < top + to.height; i += from.height) {
            for (std::int64_t j = left; j < std::min(left + to.width, problem_.n);
                 j += from.width) {
                ScalarProgram both;
                const double value = valueOf(reduction.operand.at(j % 2), i, j);
                total = !total ? value
                               : both.constantOf(
                                     both.apply(Reduction::combinerOf(reduction.kind),
                                                {both.constant(*total), both.constant(value)}));
            }
        }
        return total.value();
    }

    using Key = std::tuple<std::size_t, std::int64_t, std::int64_t>;

    const GemmProblem& problem_;
    const std::map<NodeId, Array>& inputs_;
    std::map<Key, double> values_;
    std::map<Key, std::optional<double>> totals_;
};

std::string assembly(const std::string& text, const std::string& constraints = "=f,f") {
    return fmt::format(
        "lambda x: inline_asm_elementwise(x, asm_str='{}', constraints='{}', dtype=torch.float32)",
        text, constraints);
}

}  // namespace

/// Epilogues as the editor takes them.
class EpilogueKindsTest : public QObject {
    Q_OBJECT

private slots:
    void theProblemHasTheValuesOfItsGraph_data() {
        QTest::addColumn<int>("m");
        QTest::addColumn<int>("n");
        QTest::addColumn<int>("passes");
        const auto add = [](int m, int n, int passes, const char* epilogue) {
            QTest::newRow(epilogue) << m << n << passes;
        };
        add(32, 6, 0, "x: x.view(-1, 16, N).prod(1)");
        add(64, 5, 0, "x: x.view(-1, 32, N).softmax(1)");
        add(256, 2, 3, "x: x.view(-1, 128, N).logsumexp(1)");
        add(6, 4, 2, "x: x.view(-1, 3, N) / x.view(-1, 3, N).amax(1, True)");
        add(8, 16, 0, "x: x.view(2, 4, 2, 8) - x.view(2, 4, 2, 8).amin((1, 3), True)");
        add(32, 4, 0, "x, w=torch.randn(2, N): x.view(-1, 16, N).mean(1) * w");
        add(8, 4, 0, "x: x.view(4, 2, N).sum(1, True).expand(4, 2, N) + 1");
        add(96, 8, 1, "x: x.sum()");
        add(2, 384, 0, "x: x.view(M, -1, 192).logsumexp(-1)");
        add(2, 320, 1, "x: x.view(M, -1, 160).sum(-1)");
        add(2, 9, 2,
            "x, w=torch.randn(3, 1): x.view(M, 3, 3) * (w * x.view(M, 3, 3).sum(2, True))");
        add(2, 101, 0, "x: x.softmax(1)");
        add(2, 333, 3, "x: x.logsumexp(1)");
        add(2, 300, 3, "x: x.log_softmax(1)");
        add(2, 64, 0, "x: prims.prepare_softmax_online(x.view(M, -1, 16), -1)");
        add(2, 32, 0, "x: torch.var_mean(x.view(M, -1, 8), -1)");
        add(2, 32, 0, "x: x.view(M, -1, 4).prod(-1).view(M, -1, 4).prod(-1)");
        add(2, 32, 0, "x: (x.view(M, -1, 4) > 0).any(-1)");
        add(2, 32, 0, "x: (x[:, :16] * x[:, 16:]).amax(1)");
        add(3, 333, 4, "x, t=torch.zeros(M, 1, dtype=torch.int64): x.log_softmax(1).gather(1, t)");
        add(2, 32, 0, "x, t=torch.zeros(M, 4, 1, dtype=torch.int64): x.view(M, 4, 8).gather(2, t)");
        add(2, 9, 2, "x: x[:, 1::3] * 2");
        add(4, 6, 0, "x: torch.stack([x, -x], -1)");
        add(4, 6, 0, "x: torch.stack([x, -x, x * x], 1)");
        add(4, 6, 0, "x: torch.cat([x, -x])");
        add(2, 8, 0, "x: torch.stack([x[:, 3::4], x[:, 2::4], x[:, 1::4], x[:, ::4]], -1)");
        add(4, 24, 0, "x: x.view(M, -1, 8).amax(-1).t().contiguous()");
        add(5, 24, 2,
            "x: F.pad(x.view(M, -1, 8).amax(-1), (0, 1, 0, 3)).view(2, 4, 2, 2).permute(0, 2, 1, 3)"
            ".reshape(-1, 2, 2, 2).transpose(1, 2).reshape(-1)");
    }
    void theProblemHasTheValuesOfItsGraph() {
        QFETCH(int, m);
        QFETCH(int, n);
        const Graph graph = traced(std::string("lambda ") + QTest::currentDataTag(), m, n);
        const GemmProblem problem = problemOf(graph);
        QTEST(static_cast<int>(problem.passes.size()), "passes");

        eval::Rng random(1);
        std::map<NodeId, Array> memory;
        eval::Datum::List inputs;
        for (const NodeId id : graph.nodes()) {
            if (graph[id].call.op != Op::Placeholder) continue;
            const TensorMeta& meta = *graph[id].stated.tensor();
            const eval::Shape shape = eval::numbersOf(meta.shape);
            const eval::Tensor tensor(meta.dtype, isFloatType(meta.dtype)
                                                      ? random.normal(shape)
                                                      : random.uniform(shape) * 8.0);
            memory[id] = tensor.read();
            inputs.emplace_back(tensor);
        }
        const auto wanted = leavesOf(eval::Evaluator({}).run(eval::programOf(graph), inputs));
        QCOMPARE(problem.results().size(), wanted.size());
        Model model(problem, memory);
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            const GemmProblem::Output& output = problem.outputs[i];
            const std::vector<double> got = model.stored(output);
            const Array want = wanted[i].tensor()->read();
            QCOMPARE(got.size(), want.size());
            for (std::size_t j = 0; j < want.size(); ++j) {
                const double value =
                    got.at(Model::placeIn({.shape = output.shape, .stride = output.stride},
                                          static_cast<std::int64_t>(j)));
                QVERIFY2(std::fabs(value - want[j]) <= 1e-4 * (1 + std::fabs(want[j])),
                         fmt::format("element {} is {}, not {}", j, value, want[j]).c_str());
            }
        }
        // The editor shows it as a text that gives the same problem.
        const GemmProblem again = problemOf(graphOf(experimentOf(graph)));
        QVERIFY(std::ranges::equal(again.reductions, problem.reductions, {}, &Reduction::to,
                                   &Reduction::to));
        QCOMPARE(again.outputs.at(0).reorderings, problem.outputs[0].reorderings);
    }

    void aLossKeepsThreeValuesForEachPartOfARow() {
        const Graph graph = traced(
            "lambda x, t=torch.zeros(M, 1, dtype=torch.int64): x.log_softmax(1).gather(1, t)", 64,
            50257);
        const GemmProblem problem = problemOf(graph);
        QVERIFY(!problem.productKeptIn);
        std::int64_t kept = 0;
        for (const GemmProblem::Output& output : problem.outputs)
            kept += problem.elementsOf(output);
        QCOMPARE(kept, 64 * (3 * 393 + 4));
        requireWorthFusing(graph, problem);
    }

    void aBitCastOfAResultCostsNothing() {
        const GemmProblem problem =
            problemOf(traced("lambda x: x.half().view(torch.bfloat16)", 4, 8));
        QVERIFY(problem.outputs[0].storedAs == DType::Float16);
        QVERIFY(problem.inputAt(problem.outputs[0].value.sides[0], EpilogueInput::Kind::Product));
    }

    void assemblyKeepsNoNameOfTheFile() {
        const Graph graph = traced(
            assembly("{ .reg .pred %mine; .reg .f32 t<2>; /* ld */ setp.lt.f32 %mine, $1, -1.5e-3; "
                     "@!%mine mov.f32 t1, $1; mov.f32 $0, t1; }"),
            4, 8);
        for (const Graph& each : {graph, graphOf(experimentOf(graph))})
            COMPARE_TEXT(joined(problemOf(each).assemblies.at(0).statements, "; ",
                                [](const Assembly::Statement& made) {
                                    return made.guard + made.opcode + " " +
                                           joined(made.operands, " ");
                                }),
                         "setp.lt.f32 r0 op1 -1.5e-3; @!r0mov.f32 r2 op1; mov.f32 op0 r2");
    }

    void aRefusalGivesTheCause_data() {
        QTest::addColumn<QString>("epilogue");
        const auto add = [](const char* why, const std::string& epilogue) {
            QTest::newRow(why) << QString::fromStdString(epilogue);
        };
        add("has 'ld.global.f32', and only arithmetic", assembly("ld.global.f32 $0, [$1];"));
        add("has 'bra'", assembly("bra $0;"));
        add("has 'shfl.sync.bfly.b32'", assembly("shfl.sync.bfly.b32 $0, $1, 1, 31, -1;"));
        add("has 'add.cc.u32'", assembly("add.cc.u32 $0, $1, $1;"));
        add("has '}'", assembly("mov.b32 $0, $1; } mov.b32 $0, $1;"));
        add("uses '%tid.x', and may reach only", assembly("mov.u32 $0, %tid.x;"));
        add("uses '%f1'", assembly("mov.f32 %f1, $1;"));
        add("uses 't'", assembly("{ .reg .f32 t; } mov.f32 $0, t;"));
        add("uses '\"'", assembly("mov.f32 $0, \");"));
        add("uses $2, and has only 2 constraints", assembly("mov.f32 $0, $2;"));
        add("lacks a ';'", assembly("mov.f32 $0, $1"));
        add("constraint '~{memory}'", assembly("mov.f32 $0, $1;", "=f,f,~{memory}"));
        add("constraint 'h' cannot hold float32", assembly("mov.b16 $0, $1;", "=h,h"));
        add("with pack=1", assembly("mov.f32 $0, $1;", "=f,f,f"));
        add("not their indices", "lambda x: x.view(M, -1, 4).max(-1)[1].float()");
        add("are not neighbours", "lambda x: x.view(2, 2, N).sum(0)");
        add("only a gather along N",
            "lambda x, t=torch.zeros(1, N, dtype=torch.int64): x.gather(0, t)");
        add("one element of each row",
            "lambda x, t=torch.zeros(M, 2, dtype=torch.int64): x.gather(1, t)");
        add("must keep the size of an element", "lambda x: x.view(torch.bfloat16)");
        add("only be cast and stored", "lambda x: x.t().contiguous() * 2");
        add("only if it adds zeros", "lambda x: F.pad(x, (0, 1), value=1.0)");
    }
    void aRefusalGivesTheCause() {
        QFETCH(QString, epilogue);
        VERIFY_CONTAINS(errorOf([&] { traced(epilogue.toStdString(), 4, 8); }),
                        QTest::currentDataTag());
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::EpilogueKindsTest)
#include "EpilogueKindsTest.moc"
