#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/ir/Rewriter.h"
#include "core/recording/compare/GraphDiff.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

using Kind = NodeDiff::Kind;

/// "-removed", "+added" and "~changed: aspects".
Lines differences(const Graph& left, const Graph& right) {
    Lines lines;
    for (const NodeDiff& row : diffGraphs(left, right)) {
        if (row.kind == Kind::Removed) lines.push_back("-" + left.pathOf(row.left));
        if (row.kind == Kind::Added) lines.push_back("+" + right.pathOf(row.right));
        if (row.kind == Kind::Changed)
            lines.push_back("~" + left.pathOf(row.left) + ": " + joined(row.aspects, ", "));
    }
    return lines;
}

/// The same graph with other names, and its independent nodes in another order.
Graph disguised(Graph graph, std::mt19937& random) {
    for (const SubgraphId subgraph : graph.subgraphs()) {
        std::vector<NodeId> nodes = graph.nodes(subgraph);
        std::ranges::shuffle(nodes, random);
        std::size_t number = 0;
        for (const NodeId id : nodes) {
            replay(graph, {edit::SetName{id, "other_" + std::to_string(number++)}});
            if (graph[id].call.op != Op::CallFunction) continue;
            NodeId before = graph.last(subgraph);
            for (const NodeId user : graph.users(id))
                if (graph.precedes(user, before)) before = user;
            replay(graph, {edit::MoveNode{id, before}});
        }
    }
    return graph;
}

/// Few operators, so that many nodes are twins; and most of it is dead.
Graph randomGraph(std::mt19937& random) {
    Lines lines, names{"x", "y"};
    for (int at = 0; at < 30; ++at) {
        const std::string a = names[random() % names.size()], b = names[random() % names.size()];
        const Lines calls{"aten.neg.default(" + a + ")",
                          fmt::format("aten.add.Tensor({}, {})", a, b),
                          "aten.full.default([2], 1)"};
        names.push_back("n" + std::to_string(at));
        lines.push_back(names.back() + " = " + calls[random() % calls.size()]);
    }
    lines.push_back("return (" + names.back() + ",)");
    return forward("x, y", lines);
}

}  // namespace

class DiffTest : public QObject {
    Q_OBJECT

private slots:
    void namesAndOrderAreNoChange() {
        std::mt19937 random(1);
        for (const char* name : {"block_joint", "router_dynamo", "mixer_export", "mlp_flex_gemm"})
            COMPARE_TEXT(differences(sampleGraph(name), disguised(sampleGraph(name), random)),
                         Lines{});
        for (int round = 0; round < 500; ++round) {
            const Graph graph = randomGraph(random);
            COMPARE_TEXT(differences(graph, disguised(graph, random)), Lines{});
        }
    }

    void aChangeStaysLocal_data() {
        QTest::addColumn<QStringList>("after");
        QTest::addColumn<QStringList>("expected");
        const QString a = "p = aten.relu.default(x)", c = "r = aten.add.Tensor(q, y)",
                      end = "return (r,)";
        QTest::newRow("constant") << QStringList{a, "q = aten.mul.Tensor(p, 3)", c, end}
                                  << QStringList{"~b: arguments"};
        QTest::newRow("float for int") << QStringList{a, "q = aten.mul.Tensor(p, 2.0)", c, end}
                                       << QStringList{"~b: arguments"};
        QTest::newRow("operator") << QStringList{a, "q = aten.div.Tensor(p, 2)", c, end}
                                  << QStringList{"~b: operator"};
        QTest::newRow("removed") << QStringList{a, "r = aten.add.Tensor(p, y)", end}
                                 << QStringList{"-b", "~c: inputs"};
        QTest::newRow("inserted") << QStringList{a, "n = aten.neg.default(p)",
                                                 "q = aten.mul.Tensor(n, 2)", c, end}
                                  << QStringList{"+n", "~b: inputs"};
        QTest::newRow("operands swapped")
            << QStringList{a, "q = aten.mul.Tensor(p, 2)", "r = aten.add.Tensor(y, q)", end}
            << QStringList{"~c: inputs"};
        QTest::newRow("other input")
            << QStringList{"p = aten.relu.default(y)", "q = aten.mul.Tensor(p, 2)", c, end}
            << QStringList{"~a: inputs"};
        QTest::newRow("dead code")
            << QStringList{a, "q = aten.mul.Tensor(p, 2)", "d = aten.mul.Tensor(p, 2)", c, end}
            << QStringList{"+d"};
    }

    void aChangeStaysLocal() {
        QFETCH(QStringList, after);
        QFETCH(QStringList, expected);
        const Graph before =
            forward("x, y", {"a = aten.relu.default(x)", "b = aten.mul.Tensor(a, 2)",
                             "c = aten.add.Tensor(b, y)", "return (c,)"});
        Lines lines;
        for (const QString& line : after) lines.push_back(line.toStdString());
        QCOMPARE(shown(differences(before, forward("x, y", lines))), expected.join('\n'));
    }

    void aChangeInEachLayerLeavesTheRestPaired() {
        const Graph before = graphFrom(layeredGraphText(3000));
        Graph after = before;
        Rewriter rewriter(after);
        for (const NodeId id : before.nodes()) {
            if (!before[id].name.starts_with("view")) continue;
            rewriter.replaceUses(id, after.inputs(id).front());
            rewriter.erase(id);
        }
        std::size_t removed = 0;
        for (const NodeDiff& row : diffGraphs(before, after)) {
            QVERIFY(row.kind == Kind::Removed || row.left == row.right);
            removed += row.kind == Kind::Removed ? 1 : 0;
        }
        QCOMPARE(removed, 3000U);
    }

    void anInsertedInputShiftsNothing() {
        COMPARE_TEXT(
            differences(forward("a0, a1", {"m = aten.mm.default(a0, a1)", "return (m,)"}),
                        forward("a0, a1, a2", {"m = aten.mm.default(a1, a2)", "return (m,)"})),
            Lines{"+a0"});
    }

    void metadataCountsWhereBothStateIt() {
        const auto withInputs = [](const std::string& x, const std::string& y) {
            return forward("x: '" + x + "', y: '" + y + "'", {"return (x, y)"});
        };
        const Graph graph = withInputs("f32[s0, s1][s1, 1]cpu", "f32[2*s1]");
        COMPARE_TEXT(differences(graph, withInputs("f32[s77, s3]", "f32[2*s3]")), Lines{});
        COMPARE_TEXT(differences(graph, withInputs("f32[s77, s3]", "f32[2*s77]")),
                     Lines{"~y: shape"});
        COMPARE_TEXT(differences(graph, withInputs("f16[s0, s1][1, s0]cuda:0", "f32[8]")),
                     Lines{"~x: dtype, stride, device", "~y: shape"});
    }

    void readingBeforeOrAfterAMutationDiffers() {
        const std::string read = "a = aten.neg.default(x)", write = "b = aten.add_.Tensor(x, 1)";
        COMPARE_TEXT(differences(forward("x", {read, write, "return (a,)"}),
                                 forward("x", {write, read, "return (a,)"})),
                     Lines{"~a: order"});
    }

    void looksIntoSubgraphs() {
        const Graph before = sampleGraph("router_dynamo");
        Graph after = before;
        const NodeId inner = after.previous(after.last(after.children(SubgraphId::Root).front()));
        Call call = after[inner].call;
        call.target = "other";
        replay(after, {edit::SetCall{inner, call}});
        COMPARE_TEXT(differences(before, after), Lines{"~" + before.pathOf(inner) + ": operator"});
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::DiffTest)
#include "DiffTest.moc"
