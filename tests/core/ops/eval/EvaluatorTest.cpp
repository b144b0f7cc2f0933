#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include "core/ops/Formulas.h"
#include "core/ops/PythonSignatures.h"
#include "core/ops/Registry.h"
#include "core/ops/eval/kernels/Kernels.h"
#include "core/ops/meta/rules/Rules.h"

#include "core/base/Files.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/eval/Evaluator.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/readers/stream/ByteStream.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

using namespace fxlens;
using namespace fxlens::eval;
using namespace fxlens::test;

namespace {

Array numbersIn(std::string_view text) {
    Array array({0}, 0);
    for (const std::string_view word : split(text, ' '))
        if (!word.empty()) array.values.push_back(std::strtod(std::string(word).c_str(), nullptr));
    array.shape = {array.size()};
    return array;
}

/// `values` has the elements of each input, with ";" between them.
Datum::List resultsOf(const Graph& graph, std::string_view values) {
    const Program program = programOf(graph);
    const auto texts = split(values, ';');
    Datum::List inputs;
    for (const Node& node : program.nodes) {
        if (node.call.op != Op::Placeholder) continue;
        const Tensor tensor(*node.stated.tensor());
        tensor.write(numbersIn(texts.at(inputs.size())));
        inputs.emplace_back(tensor);
    }
    return leavesOf(Evaluator({}).run(program, inputs));
}

std::string described(const Datum& datum) {
    if (const Argument* constant = datum.constant())
        return constant->asNumber() ? fmt::format("number[] {}", *constant->asNumber()) : "None";
    if (datum.tensor()->isOpaque()) return "opaque";
    return summaryOf(datum.tensor()->meta()) + " " +
           joined(datum.tensor()->read().values, " ",
                  [](double x) { return fmt::format("{:.15g}", x); });
}

std::string described(const Graph& graph, std::string_view values) {
    return joined(resultsOf(graph, values), "; ",
                  [](const Datum& datum) { return described(datum); });
}

bool agrees(const Datum& result, std::string_view expected, double tolerance) {
    const std::string got = described(result);
    const auto head = [](std::string_view text) { return text.substr(0, text.find(']')); };
    if (got == "None" || got == "opaque" || expected == "None")
        return got == expected || got == "opaque";
    if (head(got) != head(expected)) return false;
    const Array mine = numbersIn(std::string_view(got).substr(head(got).size() + 1));
    const Array theirs = numbersIn(expected.substr(head(expected).size() + 1));
    double scale = 1;
    for (const double value : theirs.values)
        if (std::isfinite(value)) scale = std::max(scale, std::fabs(value));
    const bool exact = result.tensor() && meta::isIntegral(result.tensor()->dtype());
    return std::ranges::equal(mine.values, theirs.values, [&](double a, double b) {
        if (a == b || (std::isnan(a) && std::isnan(b))) return true;
        return !exact &&
               std::fabs(a - b) <= (tolerance > 0 ? tolerance * scale : 1e-4 * std::fabs(b));
    });
}

/// Casts must match in every bit, which the fixture's five digits are enough to tell.
double toleranceFor(std::string_view line) {
    if (contains(line, "convert_element_type") || contains(line, "view.dtype")) return 0;
    return contains(line, "bf16[") || contains(line, "f16[") ? 0.03 : 5e-5;
}

Graph withBodies(std::string_view parameters, const Lines& lines,
                 const std::vector<std::tuple<std::string, std::string, Lines>>& bodies) {
    std::string text = forwardText(parameters, lines);
    for (const auto& [name, inputs, statements] : bodies)
        text += fmt::format("\n    class {}(torch.nn.Module):\n        def forward(self, {}):\n{}",
                            name, inputs, joined(statements, "", [](const std::string& line) {
                                return "            " + line + "\n";
                            }));
    return graphFrom(text);
}

}  // namespace

class EvaluatorTest : public QObject {
    Q_OBJECT

private slots:
    /// A rare operator may be declined, but no cast; no value may be wrong.
    void agreesWithPyTorch() {
        const char* other = std::getenv("FXLENS_VALUES");
        const std::string bytes =
            readFile(other ? other : projectPath("tests/fixtures/eval/values.txt.gz"), 1U << 28U);
        const std::string text = gunzipped(ByteStream::of(bytes)).rest(1U << 28U);
        std::size_t right = 0, declined = 0, wrong = 0;
        for (const std::string_view line : split(text, '\n')) {
            const auto fields = split(line, '\t');
            if (fields.size() < 4) continue;
            const bool outsideATen =
                fields[1].starts_with("prims.") || fields[1].starts_with("quantized_");
            const std::string statement =
                (outsideATen ? "y = torch.ops." : "y = ") + std::string(fields[1]);
            try {
                const Datum::List results =
                    resultsOf(forward(fields[0], {statement, "return (y,)"}), fields[2]);
                const bool same =
                    std::ranges::equal(results, split(fields[3], ';'),
                                       [&](const Datum& result, std::string_view expected) {
                                           return agrees(result, expected, toleranceFor(line));
                                       });
                ++(same ? right : wrong);
                if (!same)
                    fmt::print("WRONG {}\t{}\n", line, joined(results, ";", [](const Datum& each) {
                                   return described(each);
                               }));
            } catch (const NotEvaluable& error) {
                QVERIFY2(!outsideATen, error.what());
                ++declined;
                if (other) fmt::print("DECLINED {}\t{}\t{}\n", error.what(), fields[0], fields[1]);
            }
        }
        fmt::print("{} right, {} declined, {} wrong\n", right, declined, wrong);
        QCOMPARE(wrong, 0U);
        QVERIFY(right > 1500);
    }

    /// A row that names no operator, or a kernel without a rule for its shape, would never run.
    void theTablesAgree() {
        std::set<std::string> derivable;
        Lines unknown, unreachable;
        const auto reach = [&](Op op, const std::string& target) {
            for (const meta::Overload& overload : meta::candidatesFor(op, target).overloads)
                if (overload.rule) derivable.insert(overload.name);
        };
        for (const std::string_view name : operatorNames())
            reach(Op::CallFunction, "torch.ops." + std::string(name));
        for (const std::string_view line : pythonSignatures())
            for (const std::string_view name : split(split(line, ' ')[0], ','))
                reach(name.starts_with("Tensor.") ? Op::CallMethod : Op::CallFunction,
                      std::string(withoutPrefix(name, "Tensor.")));
        for (const auto& [name, rule] : meta::shapeRules()) {
            const auto isKnown = [](const std::string& full) {
                return operatorNamed(full) || !overloadsOf(full).empty();
            };
            const std::string text(name);
            if (!name.starts_with("py.") && !isKnown(text) && !isKnown("aten." + text) &&
                !derivable.contains(text))
                unknown.push_back(text);
        }
        for (const auto& [name, kernel] : referenceKernels())
            if (!derivable.contains(std::string(name))) unreachable.emplace_back(name);
        for (const std::string_view packet : packetsWithFormulas())
            if (!derivable.contains(std::string(packet.substr(packet.find('.') + 1))))
                unreachable.emplace_back(packet);
        COMPARE_TEXT(joined(unknown, " ") + "|" + joined(unreachable, " "), "|");
        VERIFY_CONTAINS(errorOf([] { indexOfRows<int>({{{"add mul", 1}}, {{"mul", 2}}}); }),
                        "two rows name the operator mul");
    }

    void writesThroughViews() {
        const Graph graph =
            forward(R"-(x: "f32[2, 2][1, 2]cpu")-",
                    {"row = aten.select.int(x, 0, 1)", "kept = aten.clone.default(x)",
                     "mul_ = aten.mul_.Tensor(row, 10)",
                     "flat = aten.as_strided.default(x, [4], [1])", "return (x, kept, flat)"});
        COMPARE_TEXT(described(graph, "1 2 3 4"),
                     "f32[2, 2] 1 2 30 40; f32[2, 2] 1 2 3 4; f32[4] 1 30 2 40");
    }

    void roundsEachResult() {
        const Graph graph = forward(R"-(x: "bf16[1][1]cpu")-",
                                    {"a = aten.add.Tensor(x, 1)", "b = aten.add.Tensor(a, 1)",
                                     "c = aten.add.Tensor(x, 2)", "return (b, c)"});
        COMPARE_TEXT(described(graph, "256"), "bf16[1] 256; bf16[1] 258");
    }

    /// The codes are those of e2m1: 0, 0.5, 1, 1.5, 2, 3, 4, 6, and 8 more for a sign.
    void packsFloat4() {
        const Graph graph =
            forward(R"-(high: "f32[6][1]cpu", low: "f32[6][1]cpu")-",
                    {"p = torch.ops.higher_order.inline_asm_elementwise(high, low, asm_str = '{ "
                     ".reg .b8 packed; "
                     "cvt.rn.satfinite.e2m1x2.f32 packed, $1, $2; cvt.u32.u8 $0, packed; }', "
                     "constraints = '=r,r,r', "
                     "dtype = torch.uint8, is_pure = True, pack = 1)",
                     "v = aten.view.dtype(p, torch.float4_e2m1fn_x2)", "return (v,)"});
        COMPARE_TEXT(
            described(graph, "0 0.25 0.75 2.5 5 100; 0.5 -0.25 1.75 3.5 -5.1 -inf"),
            fmt::format("f4e2m1fnx2[6] {} {} {} {} {} {}", 0x01, 0x08, 0x24, 0x46, 0x6f, 0x7f));
    }

    void scalesBlocksOf128() {
        std::string ones;
        for (int i = 0; i < 144 * 129; ++i) ones += "1 ";
        const auto firstAndLast = [&](const std::string& scaleB, const std::string& call,
                                      const std::string& scales) {
            const Graph graph = forward(
                "a: 'f8e4m3fn[1, 144][144, 1]cpu', b: 'f8e4m3fn[144, 129][1, 144]cpu', "
                "sa: 'f32[1, 2][2, 1]cpu', sb: '" +
                    scaleB + "cpu'",
                {"y = aten." + call, "return y"});
            const Array y = resultsOf(graph, ones.substr(0, 288) + ";" + ones + ";1 2;" + scales)
                                .at(0)
                                .tensor()
                                ->read();
            return std::pair(y.values.front(), y.values.back());
        };
        const std::pair expected{128.0 * 3 + 16 * 2 * 7, 128.0 * 5 + 16 * 2 * 11};
        QCOMPARE(
            firstAndLast("f32[2, 2][2, 1]",
                         "_scaled_mm.default(a, b, sa, sb, None, None, torch.float32)", "3 5 7 11"),
            expected);
        QCOMPARE(
            firstAndLast(
                "f32[4, 2][2, 1]",
                "_scaled_mm_v2.default(a, b, [sa], [4], [], [sb], [5], [], None, torch.float32)",
                "3 5 7 11 0 0 0 0"),
            expected);
    }

    void runsBodies() {
        const Graph graph = withBodies(
            R"-(x: "f32[2, 2][2, 1]cpu")-",
            {"twice = self.twice", "negated = self.negated", "fused = self.fused",
             "small = self.small", "adds = self.adds", "s = aten.sum.default(x)",
             "p = aten.lt.Scalar(s, 0)", "c = torch.ops.higher_order.cond(p, twice, negated, (x,))",
             "g = torch.ops.higher_order.flex_gemm(aten.mm.default, fused, (x, x), {}, {})",
             "w = torch.ops.higher_order.while_loop(small, twice, (s,), ())",
             "m = torch.ops.higher_order.map_impl(twice, [x], [])",
             "n = torch.ops.higher_order.scan(adds, [s], [x], ())", "return (c, g, w, m, n)"},
            {{"twice", "a", {"b = a * 2", "return (b,)"}},
             {"negated", "a", {"b = -a", "return (b,)"}},
             {"fused", "a, b", {"c = a @ b", "d = c + 1", "return d"}},
             {"small", "a", {"b = a < 50", "return b"}},
             {"adds", "total, row", {"r = row.sum()", "t = total + r", "return (t, r)"}}});
        COMPARE_TEXT(described(graph, "1 2 3 4"),
                     "f32[2, 2] -1 -2 -3 -4; f32[2, 2] 8 11 16 23; f32[] 80; f32[2, 2] 2 4 6 8; "
                     "f32[] 20; f32[2] 3 7");
    }

    void saysWhatItCannotDo() {
        const auto errorIn = [](const std::string& call) {
            return errorOf([&] {
                resultsOf(forward(R"-(x: "f32[2][1]cpu", i: "i64[1][1]cpu")-",
                                  {"y = " + call, "return (y,)"}),
                          "1 2;5");
            });
        };
        COMPARE_TEXT(errorIn("torch.ops.mylib.op.default(x)"),
                     "there is no reference for mylib.op.default");
        COMPARE_TEXT(errorIn("aten.index.Tensor(x, [i])"), "the index 5 is outside the size 2");
        COMPARE_TEXT(errorIn("aten.as_strided.default(x, [3], [1])"),
                     "a view reaches outside its storage");
        COMPARE_TEXT(errorIn("aten.full.default([100000, 100000], 1)"), "a tensor is too large");
    }
};

QTEST_APPLESS_MAIN(EvaluatorTest)
#include "EvaluatorTest.moc"
