#include "core/ops/Formulas.h"

#include <cmath>
#include <set>

#include "core/base/Json.h"
#include "core/ops/ScalarProgram.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

std::vector<Json> cases() {
    std::vector<Json> records;
    const std::string text = projectText("tests/fixtures/formulas.jsonl");
    for (const std::string_view line : split(trimmed(text), '\n'))
        records.push_back(Json::parse(line));
    return records;
}

std::vector<double> numbersIn(const std::string& text) {
    std::vector<double> numbers;
    for (const std::string_view word : split(text, ' '))
        numbers.push_back(std::stod(std::string(word)));
    return numbers;
}

double evaluate(const Graph& graph, double x, double y) {
    ScalarProgram program;
    std::map<NodeId, ScalarProgram::Id> values;
    for (const NodeId id : graph.nodes()) {
        if (graph[id].call.op == Op::Placeholder) {
            const double given = values.empty() ? x : y;
            values[id] = program.constant(given);
        } else if (graph[id].call.op == Op::CallFunction) {
            const auto value = program.lower(graph[id].call, [&](NodeId in) { return values[in]; });
            values[id] = program.roundTo(graph[id].stated.tensor()->dtype, value);
        }
    }
    return program.constantOf(values[graph.inputs(graph.last())[0]]).value();
}

}  // namespace

class FormulasTest : public QObject {
    Q_OBJECT

private slots:
    void agreeWithPyTorch() {
        Lines wrong;
        for (const Json& record : cases()) {
            const Graph graph = graphFrom(record["graph"]);
            const auto x = numbersIn(record["x"]), y = numbersIn(record["y"]);
            const auto results = numbersIn(record["result"]);
            for (std::size_t i = 0; i < results.size(); ++i) {
                const double got = evaluate(graph, x[i], y[i]), want = results[i];
                if (got == want || (std::isnan(got) && std::isnan(want))) continue;
                if (std::fabs(got - want) <= 1e-7 * (std::fabs(want) + 1e-6)) continue;
                wrong.push_back(linesOf(graph)[0] + " at " + std::to_string(x[i]) + " gives " +
                                std::to_string(got) + ", not " + std::to_string(want));
            }
        }
        QVERIFY2(wrong.empty(), joined(wrong, "\n").c_str());
    }

    void eachHasACase() {
        // Tracing decomposes these, so no graph of the fixture can hold them.
        std::set<std::string> covered{"aten.isfinite", "aten.log_sigmoid", "aten.relu6",
                                      "aten.selu",     "aten.square",      "aten.to",
                                      "prims.fma"};
        for (const Json& record : cases()) {
            const Graph graph = graphFrom(record["graph"]);
            for (const NodeId id : graph.nodes())
                if (const Operator* op = operatorOf(graph[id].call)) covered.insert(op->packet);
        }
        for (const std::string_view packet : packetsWithFormulas())
            QVERIFY2(covered.contains(std::string(packet)), std::string(packet).c_str());
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::FormulasTest)
#include "FormulasTest.moc"
