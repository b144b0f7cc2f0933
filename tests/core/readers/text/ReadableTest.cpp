#include "core/ir/print/ReadablePrinter.h"
#include "core/ir/print/SourceLine.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

/// The lines that are not blank, without the blanks at their ends.
Lines significant(std::string_view text) {
    Lines lines;
    for (const std::string_view line : split(text, '\n'))
        if (!trimmed(line).empty()) lines.emplace_back(trimmed(line));
    return lines;
}

}  // namespace

class ReadableTest : public QObject {
    Q_OBJECT

private slots:
    void printsASampleAsPyTorchDid_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"block_forward", "mixer_export", "mlp_flex_gemm"})
            QTest::newRow(name) << name;
    }

    void printsASampleAsPyTorchDid() {
        QFETCH(QString, name);
        const std::string text = projectText("resources/samples/" + name.toStdString() + ".txt");
        COMPARE_TEXT(significant(printReadable(graphFrom(text))), significant(text));
    }

    void readsBackWhatItPrints_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"block_joint", "router_dynamo", "mlp_flex_gemm"})
            QTest::newRow(name) << name;
    }

    void readsBackWhatItPrints() {
        QFETCH(QString, name);
        const Graph graph = sampleGraph(name.toStdString());
        const Graph again = graphFrom(printReadable(graph));
        QCOMPARE(again.idLimit(), graph.idLimit());
        for (const SubgraphId subgraph : graph.subgraphs())
            for (const NodeId id : graph.nodes(subgraph)) {
                COMPARE_TEXT(again.pathOf(id), graph.pathOf(id));
                QVERIFY2(again[id].call == graph[id].call, graph[id].name.c_str());
                QVERIFY2(again[id].stated == graph[id].stated, graph[id].name.c_str());
            }
    }

    void knowsEachKindOfNode_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("node");
        const auto row = [](const char* line, const char* node) {
            QTest::newRow(line) << line << node;
        };
        row("y = aten.sum.dim_IntList(x, [-1], True)", "call_function aten.sum.dim_IntList");
        row("y = x.to(device(type='cuda', index=0), dtype = torch.int8)", "call_method to");
        row("y = self.layers.attn(x, mask = None)", "call_module layers.attn");
        row("y = getattr(self.layers, \"0\").weight", "get_attr layers.0.weight");
        row("y = x[(slice(None, 2, None), Ellipsis)]", "call_function operator.getitem");
        row("x[0] = -inf;  y = x", "call_function operator.setitem");
        row("x += 1e-05;  y = x", "call_function operator.iadd");
        row("y = -2 ** x", "call_function operator.pow");
        row("y = ~x", "call_function operator.invert");
        row("y = torch.f(x, {'a': (1,), 'b': 'it\\'s \"so\"'})", "call_function torch.f");
    }

    void knowsEachKindOfNode() {
        QFETCH(QString, line);
        QFETCH(QString, node);
        const Lines lines{line.toStdString(), "return y"};
        const Graph graph = forward("x", lines);
        const Call& call = graph[graph.find("y")].call;
        QCOMPARE(shown(nameOf(call.op)) + " " + shown(call.shortTarget()), node);
        COMPARE_TEXT(linesOf(graph), lines);
    }

    void refusesABadLine_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("error");
        const auto row = [](const QString& line, const char* error) {
            QTest::newRow(qPrintable(line.left(40))) << line << error;
        };
        row("y = aten.relu.default(z)", "3: 'z' is not defined");
        row("y = z.relu()", "3: 'z' is not defined");
        row("x = aten.relu.default(x)", "3: 'x' is defined twice");
        row("y = aten.relu.default(x))", "3: ')' closes nothing");
        row("y: \"f32[2] = x.relu()", "3: a string is never closed");
        row("y = aten.neg.default(x + 1)", "3: 'x + 1' is nested");
        row("print(x)", "3: expected `name = call`");
        row("x += 1", "3: an in-place statement needs a name");
        row("y = torch.f(" + QString(200, '[') + ")", "3: the expression nests deeper than 100");
    }

    void refusesABadLine() {
        QFETCH(QString, line);
        QFETCH(QString, error);
        VERIFY_CONTAINS(errorOf([&] { forward("x", {line.toStdString(), "return x"}); }),
                        error.toStdString());
    }

    void refusesAGraphThatIsCutOffBeforeItsFirstNode() {
        COMPARE_TEXT(errorOf([] { forward("x", {}); }),
                     "2: the graph that starts at line 2 ends without a return; is it cut off?");
    }

    void keepsTheSourceLineOfANode() {
        const Graph graph =
            forward("x", {"# File: C:\\a b\\net.py:12 in f, code: y = -x", "y = -x", "return y"});
        const Origin& origin = graph[graph.find("y")].origin;
        QCOMPARE(origin.line, 4);
        const SourceLine source = sourceLineOf(origin.comment.text()).value();
        COMPARE_TEXT(source.file, "C:\\a b\\net.py");
        COMPARE_TEXT(source.line, "12");
        COMPARE_TEXT(source.code, "y = -x");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::ReadableTest)
#include "ReadableTest.moc"
