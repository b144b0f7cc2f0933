#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "core/ir/print/Annotation.h"
#include "core/ops/Registry.h"
#include "core/ops/meta/Metadata.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// A value as tests/fixtures/meta/make_cases.py writes it, with "?" for what is unknown.
std::string described(const Value& value, const Graph& graph) {
    if (const Value::List* items = value.list())
        return "(" +
               joined(*items, "; ", [&](const Value& item) { return described(item, graph); }) +
               ")";
    if (const Sym* scalar = value.scalar()) return scalar->text();
    const TensorMeta* tensor = value.tensor();
    if (!tensor) return "None";
    std::string text = summaryOf(value);
    if (std::ranges::count(tensor->shape, Sym(0)) > 0) return text;
    if (!tensor->stride) return text + "?";
    std::vector<std::string> strides;
    strides.reserve(tensor->shape.size());
    for (std::size_t d = 0; d < tensor->shape.size(); ++d)
        strides.push_back(tensor->shape[d] == 1 ? "_" : (*tensor->stride)[d].text());
    text += fmt::format("[{}]+{}", joined(strides, ", "),
                        tensor->offset ? tensor->offset->text() : "?");
    for (const NodeId id : graph.nodes())
        if (graph[id].call.op == Op::Placeholder && tensor->storage == storageOwnedBy(id))
            text += " " + graph[id].name;
    return text;
}

/// Only the dtypes and shapes of a description.
std::string withoutLayouts(std::string_view text) {
    return joined(split(text, ';'), ";",
                  [](std::string_view item) { return item.substr(0, item.find(']')); });
}

std::string resultOf(std::string_view inputs, std::string_view call) {
    const Graph graph = forward(inputs, {"y = " + std::string(call), "return (y,)"});
    const Derived derived = Metadata(graph)[graph.find("y")];
    return derived.error.empty() ? described(derived.value, graph) : "error: " + derived.error;
}

}  // namespace

class DeriveTest : public QObject {
    Q_OBJECT

private slots:
    /// Operators without a rule stay unknown; nothing may be wrong.
    void agreesWithPyTorch() {
        const char* other = std::getenv("FXLENS_CASES");
        std::ifstream file(other ? other : projectPath("tests/fixtures/meta/cases.txt"));
        std::size_t right = 0, unknown = 0, wrong = 0;
        for (std::string line; std::getline(file, line);) {
            const auto fields = split(line, '\t');
            const std::string got = resultOf(fields.at(0), fields.at(1));
            const bool missing =
                got == "None" ||
                (contains(got, "?") && withoutLayouts(got) == withoutLayouts(fields[2]));
            ++(got == fields[2] ? right : missing ? unknown : wrong);
            if (got != fields[2] && (!missing || other)) fmt::print("{}\t{}\n", line, got);
        }
        fmt::print("{} right, {} unknown, {} wrong\n", right, unknown, wrong);
        QCOMPARE(wrong, 0U);
        QVERIFY(right > 1000 && unknown * 3 < right);
    }

    void coversCoreAten() {
        std::vector<std::string_view> missing = operatorNames("core");
        std::erase_if(missing, canDerive);
        COMPARE_TEXT(joined(missing, " "), "");
    }

    void derives_data() {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("result");
        const auto row = [](const char* call, const char* result) {
            QTest::newRow(call) << call << result;
        };
        row("aten.mm.default(x, x)", "error: the shapes [4, 8] and [4, 8] cannot be multiplied");
        row("x + t", "error: the shapes [4, 8] and [8, 4] do not broadcast");
        row("x + gpu", "error: the operands are on cpu and cuda:0");
        row("t.view(32)",
            "error: [8, 4] with strides [1, 8] cannot be viewed as [32]; reshape would copy it");
        row("x.view(5, -1)", "error: the 32 elements of [4, 8] do not fill the shape [5, -1]");
        row("x.sum(2)", "error: there is no dimension 2 among 2");
        row("x.permute(0, 0)", "error: dimension 0 is named twice");
        row("x[4]", "error: the index 4 is outside the size 4");
        row("aten.mul_.Tensor(ids, 0.5)", "error: a float32 result cannot be written to int64");
        row("x.repeat(4611686018427387904, 1)", "error: a size exceeds 64 bits");

        row("s.view(-1, 2)", "f32[4*s0, 2][2, 1]+0 s");
        row("s[1:]", "f32[s0 - 1, 8][8, 1]+8 s");
        row("s[:2]", "f32[2, 8][8, 1]+0 s");
        row("s[:5]", "f32[Min(5, s0), 8][8, 1]+0 s");
        row("s[::2]", "f32[((s0 + 1)//2), 8][16, 1]+0 s");
        row("torch.cat([s, x])", "f32[s0 + 4, 8][8, 1]+0");
        row("s.size(0)", "s0");
        row("aten.masked_select.default(x, x)", "f32[u1006][1]+0");

        row("bare.t()", "f32[8, 4]?");
        row("bare.reshape(32)", "f32[32]?");
        row("bare @ t", "f32[4, 4][4, 1]+0");
        row("torch.ops.mylib.mystery.default(x)", "None");
        row("aten.view.default(x, 'many')", "None");
        row("aten.view.default(x)", "None");
    }

    void derives() {
        QFETCH(QString, call);
        QFETCH(QString, result);
        const char* inputs =
            R"(x: "f32[4, 8][8, 1]cpu", t: "f32[8, 4][1, 8]cpu", s: "f32[s0, 8][8, 1]cpu", )"
            R"(bare: "f32[4, 8]", gpu: "f32[8][1]cuda:0", ids: "i64[4][1]cpu")";
        COMPARE_TEXT(resultOf(inputs, call.toStdString()), result.toStdString());
    }

    /// Arguments of the wrong rank, length or kind must end in an error or in nothing, not a crash.
    void survivesWrongInputs() {
        const std::array<Value, 4> values{
            parseAnnotation("f32[][]cpu"), parseAnnotation("i64[0][1]cpu"),
            parseAnnotation("f32[2, 1][1, 7]cpu"), parseAnnotation("b8[s0, 2, 3, 4, 5]")};
        std::istringstream file(projectText("tests/fixtures/meta/cases.txt"));
        std::size_t errors = 0;
        for (std::string line; std::getline(file, line);) {
            const auto fields = split(line, '\t');
            const Graph graph =
                forward(fields.at(0), {"y = " + std::string(fields.at(1)), "return (y,)"});
            const NodeId y = graph.find("y");
            for (const NodeId spoilt : graph.inputs(y)) {
                for (const Value& value : values) {
                    const ValueOf valueOf = [&](NodeId id) -> const Value& {
                        return id == spoilt ? value : graph[id].stated;
                    };
                    errors += derive(graph[y].call, valueOf, y).error.empty() ? 0 : 1;
                }
            }
        }
        QVERIFY(errors > 1000);
    }
};

QTEST_APPLESS_MAIN(DeriveTest)
#include "DeriveTest.moc"
