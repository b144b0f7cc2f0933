#include "core/tracer/Trace.h"

#include <QProcess>

#include "core/ir/print/ReadablePrinter.h"
#include "core/readers/files/GraphFile.h"
#include "core/tracer/PythonLibrary.h"
#include "tests/support/Checks.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

using namespace python;

/// Each call with its dtype and shape, and with positions for names.
Lines structureOf(const Graph& graph) {
    std::unordered_map<NodeId, std::size_t> positions;
    const std::function<std::string(const Argument&)> spell = [&](const Argument& argument) {
        if (argument.node() != NodeId::None)
            return "%" + std::to_string(positions.at(argument.node()));
        return argument.isSequence() ? "[" + joined(argument.items(), ", ", std::cref(spell)) + "]"
                                     : printArgument(graph, argument);
    };
    Lines lines;
    for (const NodeId id : graph.nodes()) {
        positions[id] = lines.size();
        const Call& call = graph[id].call;
        const TensorMeta* tensor = graph[id].stated.tensor();
        lines.push_back(
            (call.op == Op::Placeholder ? "input" : call.target.text()) +
            spell(Argument::list(call.args)) + spell(Argument::list(call.kwargs)) +
            (tensor ? std::string(infoOf(tensor->dtype).abbreviation) + sizesText(tensor->shape)
                    : ""));
    }
    return lines;
}

struct Module {
    explicit Module(std::string text)
        : source(std::move(text)), clauses(parseModule(source)), scope(python.runModule(clauses)) {}

    /// With its defaults as the inputs.
    Graph trace(std::string_view name) {
        const Object function = scope->names.at(name);
        std::vector<Example> examples;
        for (const auto& parameter : function.as<Function>()->parameters)
            examples.emplace_back(parameter.name, *parameter.defaultValue);
        return traceFunction(python, function, examples, Trace::Purpose::Search);
    }

    std::string source;
    std::vector<Clause> clauses;
    Interpreter python;
    std::shared_ptr<Scope> scope;
};

void textRows(std::initializer_list<std::pair<const char*, const char*>> rows) {
    QTest::addColumn<QString>("source");
    QTest::addColumn<QString>("expected");
    for (const auto& [source, expected] : rows) QTest::newRow(source) << source << expected;
}

}  // namespace

class TraceTest : public QObject {
    Q_OBJECT

private slots:
    void tracesAsPyTorchDoes_data() {
        QTest::addColumn<Lines>("expected");
        GraphFile traces = openGraphFile(projectPath("tests/fixtures/patterns/traces.txt"));
        QVERIFY(traces.problems.empty() && traces.graphs.size() > 70);
        for (GraphEntry& entry : traces.graphs) {
            const Graph graph = entry.take();
            QTest::newRow(graph.name().c_str()) << structureOf(graph);
        }
    }
    void tracesAsPyTorchDoes() {
        QFETCH(Lines, expected);
        static Module functions(projectText("tests/fixtures/patterns/traced_functions.py"));
        Lines actual;
        COMPARE_TEXT(
            errorOf([&] { actual = structureOf(functions.trace(QTest::currentDataTag())); }),
            "no error");
        QVERIFY2(actual == expected,
                 (joined(actual, "\n") + "\nPyTorch:\n" + joined(expected, "\n")).c_str());
    }

    void evaluates_data() {
        textRows(
            {{"r = -7 // 2, -7 % 2, 2 ** -1, 1 << 4, 7 / 2", "(-4, 1, 0.5, 16, 3.5)"},
             {"r = 1 < 2 < 2, (1 < 2) < 2, 1 not in {1, 2}, None is not None",
              "(False, True, False, False)"},
             {"r = [a if a > 1 else 0 for a, b in enumerate('x' in 'xy' and [5, 6, 7]) if b != 6]",
              "[0, 2]"},
             {"a, *b, c = range(5)\nr = b[::-1] + [a, c]", "[3, 2, 1, 0, 4]"},
             {"def f(a, *b, c=1, **d): return a, b, c, d['e']\nr = f(*[1, 2], **{'e': 3})",
              "(1, (2), 1, 3)"},
             {"r = 0\nfor i in (1, 2, 3):\n  if i == 1: r += 1\n  elif i == 2:\n    r += 10\n  "
              "else:\n    r += 100",
              "111"},
             {"from functools import partial\nr = partial(lambda a, b: a - b, b=1)(5)", "4"},
             {"import torch as t\nx = t.empty(2, 3, dtype=t.half).t()\nr = x.dtype, x.stride(), "
              "x.is_contiguous()",
              "(torch.float16, (1, 3), False)"},
             {"from typing import NamedTuple\nclass P(NamedTuple):\n  a: int\n  b: int = 2\nx, y = "
              "P(1)\nr = x, y, P(1) == (1, 2)",
              "(1, 2, True)"},
             {"import enum\nclass K(enum.Enum):\n  A = 1\nr = K.A == 1, K.A is K.A, K.A.name, "
              "K.A.value",
              "(False, True, 'A', 1)"},
             {"import logging as log\nlog.debug('%s', nope)\nr = 4", "4"},
             {"if __name__ == '__main__':\n  launch()\nr = torch.device('cuda', 1).index", "1"}});
    }
    void evaluates() {
        QFETCH(QString, source);
        QFETCH(QString, expected);
        COMPARE_TEXT(Module(source.toStdString()).scope->names.at("r").repr(),
                     expected.toStdString());
    }

    void agreesWithCPythonWhereItRuns() {
        QProcess generator;
        generator.start("python3", {shown(projectPath("tests/core/tracer/generate_programs.py")),
                                    qEnvironmentVariable("FXLENS_SEED", "1"),
                                    qEnvironmentVariable("FXLENS_ROUNDS", "2000")});
        QVERIFY(generator.waitForFinished(-1) && generator.exitCode() == 0);
        Lines differences;
        int valid = 0, run = 0;
        for (QString& line :
             QString(generator.readAllStandardOutput()).split('\n', Qt::SkipEmptyParts)) {
            const QStringList parts = line.replace("\u00B6", "\n").split('\t');
            std::string ours;
            const std::string error = errorOf([&] {
                Module module(parts[0].toStdString());
                ours = spelled(module.python, module.scope->names.at("r"), true);
            });
            valid += parts[1] == "raises" ? 0 : 1;
            if (error != "no error") continue;
            ++run;
            if (shown(ours) != parts[1])
                differences.push_back(line.toStdString() + ", not " + ours);
        }
        QVERIFY2(differences.empty(), joined(differences, "\n").c_str());
        qInfo("%d of the %d programs that CPython runs", run, valid);
        QVERIFY(run > valid * 9 / 10);
    }

    void parsesAllOfTheGrammar() {
        const std::string source = projectText("tests/fixtures/patterns/grammar.txt");
        const std::vector<Clause> module = parseModule(source);
        QCOMPARE(module.size(), 3U);
        QCOMPARE(module.back().body.size(), 5U);
    }

    void refuses_data() {
        textRows(
            {{"import os\nos.system('true')", "2: os.system() is not supported here"},
             {"open('f')", "1: open() is not supported here"},
             {"opne('f')", "1: 'opne' is not defined"},
             {"x = 1\nwhile x: pass", "2: this takes more than"},
             {"match 1:\n  case [a, *_] if a: pass", "1: 'match' is not supported"},
             {"def g(): yield 1\ng()", "1: 'yield' is not supported"},
             {"a = []\na.append([a])", "2: a list may hold"},
             {"g = (next(g) for i in [1])\nnext(g)", "1: the iterator is running"},
             {"def g():\nx = 1", "1: an indented block must follow"},
             {"x = 1\n  y = 2", "2: the indentation fits no open block"},
             {"else:\n  x = 1", "1: this branch has no 'if'"},
             {"@torch.no_grad()\nx = 1", "1: only a function or a class may follow"},
             {"def g(): return g()\ng()", "1: calls and expressions nest too deeply"},
             {"a = [1]\nfor i in range(99): a = [a, a]", "2: a list may hold"},
             {"for i in range(9999):\n  for j in range(9999): pass", "2: this takes more than"},
             {"x = 2 ** 62 * 4", "1: "},
             {"def f(x=torch.empty(4)):\n  if x.sum() > 0: return x", "2: a branch cannot depend"},
             {"def f(x=torch.empty(4)):\n  return x.sinc()",
              "2: PyTorch takes aten.sinc.default apart"},
             {"def f(x=torch.empty(4)):\n  return x.nope()",
              "2: 'nope' of a tensor is not supported"},
             {"def f(x=torch.empty(4)):\n  return F.silu(x, nope=1)",
              "2: silu() takes no further argument 'nope'"},
             {"def f(x=torch.empty(4, 3)):\n  y = x\n  return F.linear(y, x.t())",
              "3: aten.mm.default: "}});
    }
    void refuses() {
        QFETCH(QString, source);
        QFETCH(QString, expected);
        const std::string error = errorOf([&] { Module(source.toStdString()).trace("f"); });
        QVERIFY2(error.starts_with(expected.toStdString()), error.c_str());
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::TraceTest)
#include "TraceTest.moc"
