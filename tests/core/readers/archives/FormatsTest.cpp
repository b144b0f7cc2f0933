#include <random>

#include "core/document/AnyFile.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "tests/core/readers/files/Fixtures.h"
#include "tests/core/readers/files/Gzip.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

Graph fixtureGraph(const std::string& name) {
    return openAnyFile(fixturePath(name)).graphs[0].take();
}
Graph anyGraph(const std::string& bytes) { return openAnyBytes("test", bytes).graphs[0].take(); }

std::string listing(const std::string& call) {
    return "graph():\n    %x : [num_users=1] = placeholder[target=x]\n    %tanh : [#users=1] = " +
           call + "\n    return tanh\n";
}

std::string program(const std::string& graph) {
    return R"({"graph_module": {"graph": )" + graph + "}}";
}

}  // namespace

class FormatsTest : public QObject {
    Q_OBJECT

private slots:
    void everyFormHasTheSameCalls_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"gate_code.txt", "gate_graph.txt", "gate_table.txt",
                                 "gate_program.txt", "gate.pt2", "gate.dot", "gate_with_args.dot"})
            QTest::newRow(name) << name;
    }

    void everyFormHasTheSameCalls() {
        QFETCH(QString, name);
        Lines expected = linesOf(fixtureGraph("gate_readable.txt"));
        // That drawing has only the order of the edges to go by.
        if (name == "gate.dot") {
            expected[0] = "linear = aten.linear.default(p_linear_weight, p_linear_bias, x)";
            expected[5] = "cat = aten.cat.default([getitem, gelu], 1)";
        }
        COMPARE_TEXT(linesOf(fixtureGraph(name.toStdString())), expected);
        const std::string bytes = fixtureBytes(name.toStdString());
        COMPARE_TEXT(linesOf(anyGraph(gzipped(bytes))), expected);
        if (name.endsWith(".pt2")) return;
        const QString quoted = "> " + shown(bytes).replace("\n", "\r\n> ");
        COMPARE_TEXT(linesOf(anyGraph("Hello,\n```\n" + bytes + "\n```\nThanks\n")), expected);
        COMPARE_TEXT(linesOf(anyGraph("You wrote:\r\n" + quoted.toStdString())), expected);
    }

    void anArchiveHasValuesSubgraphsAndSourceLines() {
        for (const std::string name : {"gate", "branch"}) {
            const Graph archived = fixtureGraph(name + ".pt2"),
                        printed = fixtureGraph(name + "_readable.txt");
            QCOMPARE(archived.idLimit(), printed.idLimit());
            for (const SubgraphId subgraph : printed.subgraphs()) {
                COMPARE_TEXT(linesOf(archived, subgraph), linesOf(printed, subgraph));
                for (const NodeId id : printed.nodes(subgraph))
                    COMPARE_TEXT(annotationOf(archived[id].stated),
                                 annotationOf(printed[id].stated));
            }
        }
        const Graph gate = fixtureGraph("gate.pt2");
        COMPARE_TEXT(gate[gate.find("linear")].origin.modules.text(), "linear\tLinear");
        QVERIFY(gate[gate.find("gelu")].origin.modules.empty());
        QVERIFY(gate[gate.find("getitem_1")].stated.tensor()->offset == Sym(8));
        VERIFY_CONTAINS(gate[gate.find("gelu")].origin.comment.text(),
                        "in forward, code: mixed = torch.cat(");
    }

    void aDrawingSaysWhatItLeavesOut() {
        VERIFY_CONTAINS(openAnyFile(fixturePath("gate.dot")).graphs[0].caveat,
                        "which operand goes where");
        COMPARE_TEXT(openAnyFile(fixturePath("gate_with_args.dot")).graphs[0].caveat, "");
        const Graph graph = fixtureGraph("gate.dot");
        COMPARE_TEXT(sizesText(*graph[graph.find("getitem")].stated.tensor()->stride), "[16, 1]");
    }

    void anUnliftedModuleHasItsParametersFirst() {
        const Graph graph = fixtureGraph("gate_module.txt");
        COMPARE_TEXT(graph[graph.first()].call.target.text(), "linear.weight");
        COMPARE_TEXT(printStatement(graph, graph.find("linear"), false),
                     "linear = torch.ops.aten.linear.default(x, linear_weight, linear_bias)");
    }

    void restoresWhatStrLeavesOut_data() {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("python");
        const auto row =
            [](const char* target, const char* arguments, const char* python) {
                QTest::newRow(python)
                    << QString("call_function[target=%1](args = %2)").arg(target, arguments)
                    << python;
            };
        row("torch.f", "(%x, tanh, -inf), kwargs = {mode: x}",
            "torch.f(x, 'tanh', -inf, mode = 'x')");
        row("torch.einsum", "(ij, jk->ik, %x), kwargs = {}", "torch.einsum('ij, jk->ik', x)");
        row("torch._check", "(%x, Eq(u0, 1) on node 'eq'), kwargs = {}",
            "torch._check(x, \"Eq(u0, 1) on node 'eq'\")");
        row("operator.getitem", "(%x, (Ellipsis, slice(None, x, None))), kwargs = {}",
            "x[(Ellipsis, slice(None, x, None))]");
        row("builtins.getattr", "(%x, shape), kwargs = {}", "x.shape");
        row("torch.ones", "([2*s0, 1],), kwargs = {device: cuda:1}",
            "torch.ones([2*s0, 1], device = device(type='cuda', index=1))");
        row("torch.ops.aten.to.device", "(%x, cpu, torch.int8), kwargs = {}",
            "aten.to.device(x, device(type='cpu'), torch.int8)");
        row("torch.f", "(aten.mm.default, ()), kwargs = {a: {b: (%x,)}}",
            "torch.f(aten.mm.default, (), a = {'b': (x,)})");
        row("torch.f", "(%x,\n%x), kwargs =\n{}", "torch.f(x, x)");
    }

    void restoresWhatStrLeavesOut() {
        QFETCH(QString, call);
        QFETCH(QString, python);
        COMPARE_TEXT(linesOf(anyGraph(listing(call.toStdString())))[0],
                     "tanh = " + python.toStdString());
    }

    void rejoinsAListingThatWasWrapped() {
        const std::string whole = fixtureText("gate_graph.txt");
        const std::string wrapped = shown(whole).replace("] = call", "] =\ncall").toStdString();
        COMPARE_TEXT(linesOf(anyGraph(wrapped)), linesOf(anyGraph(whole)));
    }

    void opensATarOfAFolder() {
        const Scratch scratch;
        scratch.write("a.txt", fixtureBytes("gate_graph.txt"));
        scratch.write("b.pt2", fixtureBytes("branch.pt2"));
        QCOMPARE(QProcess::execute("tar", {"-czf", shown(scratch.path("all.tgz")), "-C",
                                           shown(scratch.path("")), "a.txt", "b.pt2"}),
                 0);
        COMPARE_TEXT(listed(openAnyFile(scratch.path("all.tgz"))),
                     Lines{"a.txt > GraphModule", "b.pt2 > GraphModule"});
    }

    void namesTheLineAndTheCause_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("error");
        const auto row = [](const std::string& bytes, const char* error) {
            QTest::newRow(error) << QByteArray::fromStdString(bytes) << error;
        };
        const std::string dot = fixtureText("gate_with_args.dot"),
                          table = fixtureText("gate_table.txt");
        row(listing("call_method[target=f](args = (%y,), kwargs = {})"), "3: 'y' is not defined");
        row(listing("call_method[target=f](args = ([%x,), kwargs = {})"),
            "3: a bracket is never closed");
        row(listing("call_method[target=f](args = (), kwargs = {})"),
            "3: call_method needs an argument");
        row(listing("call_me[target=f](args = (), kwargs = {})"),
            "3: 'call_me' is no kind of FX node");
        row(table.substr(0, table.find("\nplaceholder")),
            "2: the graph that starts at line 1 ends without");
        row("\n\n" + edited(dot, "rankdir=TB", "a -> -> b"), "4: DOT syntax error near '->'");
        row(edited(dot, "%getitem_1,", "%nothing,"), "10: 'nothing' is not defined");
        row(edited(dot, "x -> linear", "to -> linear"), "1: the drawing has a cycle");
        row("digraph { a -> b } left over", "1: this DOT is not from FxGraphDrawer");
        row(fixtureBytes("gate.pt2").substr(0, 2000), "1: the archive has no directory at its end");
        row("{\"graph_module\":\n{\n", "3: the exported program is not valid JSON");
        row(program("{}"),
            "1: the exported program is not as torch.export writes it: key 'inputs' not found");
        row(program(R"({"inputs": [], "nodes": [], "outputs": [{"as_tensor": {"name": "z"}}]})"),
            "1: 'z' is not defined");
    }

    void namesTheLineAndTheCause() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, error);
        VERIFY_CONTAINS(errorOf([&] { anyGraph(bytes.toStdString()); }), error.toStdString());
        // A failure leaves nothing behind in Graphviz's parser.
        QCOMPARE(fixtureGraph("gate.dot").size(), 15U);
    }

    void damageIsReadOrRefused_data() {
        everyFormHasTheSameCalls_data();
        QTest::newRow("trace") << "warm_trace.log.gz";
    }

    void damageIsReadOrRefused() {
        QFETCH(QString, name);
        const std::string whole =
            (name.endsWith(".gz") ? fixtureText : fixtureBytes)(name.toStdString());
        std::mt19937 random(1);
        int refused = 0;
        for (int round = 0; round < 150; ++round) {
            std::string bytes = whole;
            for (int cut = 0; cut < 3; ++cut) {
                const std::string piece = whole.substr(random() % whole.size(), random() % 4);
                bytes.replace(random() % bytes.size(), random() % 30, piece);
            }
            try {
                GraphFile file = openAnyBytes("test", bytes);
                refused += file.problems.empty() ? 0 : 1;
                for (GraphEntry& entry : file.graphs)
                    VERIFY_CONTAINS(printReadable(entry.take()), "return ");
            } catch (const InputError&) {
                ++refused;
            }
        }
        QVERIFY(refused > 0);
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::FormatsTest)
#include "FormatsTest.moc"
