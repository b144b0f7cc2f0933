#include "core/ir/History.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/meta/Queries.h"
#include "core/ops/meta/Staleness.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"
#include "tests/support/Properties.h"

using namespace fxlens;
using namespace fxlens::test;

namespace {

std::vector<NodeId> allNodes(const Graph& graph) {
    std::vector<NodeId> nodes;
    for (const SubgraphId subgraph : graph.subgraphs())
        std::ranges::copy(graph.nodes(subgraph), std::back_inserter(nodes));
    return nodes;
}

Call unary(const std::string& op, NodeId input) {
    return {Op::CallFunction, "torch.ops.aten." + op + ".default", {input}};
}

/// Any edit that a pass or a user could make, sound or not.
void editAtRandom(Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const auto pick = [](const auto& items) { return *rc::gen::elementOf(items); };
    const NodeId id = pick(allNodes(graph));
    const NodeId other = pick(graph.nodes(graph.subgraphOf(id)));
    const Op op = graph[id].call.op;
    if (op == Op::Output || graph[other].call.op == Op::Output) return;
    const std::string name =
        pick(std::vector<std::string>{"t", "clone", "isnan", "sum", "nonzero", "alias", "mystery"});
    switch (pick(std::vector{0, 0, 1, 2, 3, 4, 5, 6})) {
        case 0:
            return rewriter.replaceUses(
                id, rewriter.insertBefore(graph.next(id), {name, unary(name, id)}));
        case 1: return rewriter.replaceUses(id, other);
        case 2: return id == other ? void() : rewriter.setCall(id, unary(name, other));
        case 3:
            return rewriter.setStated(
                id, parseAnnotation(pick(std::vector{"f32[4, 4][1, 4]cpu", "bf16[s0, 4]", "?"})));
        case 4: return id == other ? void() : rewriter.moveBefore(id, other);
        case 5: return rewriter.bindSymbol("s0", pick(std::vector{1, 4}));
        default: return rewriter.eraseUnused({id, other});
    }
}

std::size_t update(History& history, Metadata& metadata,
                   const std::function<void(Rewriter&)>& change) {
    Rewriter rewriter = history.rewriter();
    change(rewriter);
    const Step step = rewriter.finish({});
    history.commit(step);
    return metadata.update(history.graph(), step.edits);
}

/// Nodes with many operands, of which one makes a tensor, one a list, and one returns views of
/// them.
Graph wideGraph() {
    Lines lines, names;
    for (int i = 0; i < 18; ++i)
        lines.push_back(names.emplace_back("s" + std::to_string(i)) + " = aten.sin.default(x)");
    const std::string operands = "([" + joined(names, ", ") + "])";
    lines.insert(lines.end(),
                 {"c = aten.cat.default" + operands, "f = aten._foreach_neg.default" + operands,
                  "b = aten.broadcast_tensors.default" + operands, "g = f[3]", "h = b[3]",
                  "return (c, g, h)"});
    return forward(R"(x: "f32[4, 4][4, 1]cpu")", lines);
}

/// One body with three callers.
Graph sharedBodyGraph() {
    return graphFrom(R"(class G(torch.nn.Module):
    def forward(self, x: "f32[4, 2][2, 1]cpu"):
        body = self.body
        first = torch.ops.higher_order.invoke_subgraph(body, 'body', x)
        a = first[0]
        second = torch.ops.higher_order.invoke_subgraph(body, 'body', a)
        b = second[0]
        c = self.body(b)
        return (c,)

    class body(torch.nn.Module):
        def forward(self, y):
            s = torch.ops.aten.sin.default(y)
            t = torch.ops.aten.t.default(s)
            return (t,)
)");
}

Lines messagesOf(const std::vector<Problem>& problems) {
    Lines messages;
    for (const Problem& problem : problems) messages.push_back(problem.message);
    return messages;
}

}  // namespace

class MetadataUpdateTest : public QObject {
    Q_OBJECT

private slots:
    void agreesWithWhatPyTorchStated_data() {
        QTest::addColumn<QString>("path");
        for (const char* name : {"block_joint", "mixer_export", "mlp_flex_gemm", "router_dynamo"})
            QTest::newRow(name) << QString::fromStdString(samplePath(name));
        for (const char* name : {"control_flow", "speech_export", "experts_dynamo", "vision_joint"})
            QTest::newRow(name) << QString::fromStdString(projectPath("tests/fixtures/meta/") +
                                                          name + ".txt");
    }

    void agreesWithWhatPyTorchStated() {
        QFETCH(QString, path);
        QFile file(path);
        QVERIFY(file.open(QIODevice::ReadOnly));
        const Graph graph = graphFrom(file.readAll().toStdString());
        const Metadata metadata(graph, Fallback::Nothing);
        const MetadataProblems problems = metadataProblems(graph, metadata);
        COMPARE_TEXT(messagesOf(problems.errors), "");
        COMPARE_TEXT(messagesOf(problems.stale), "");
        for (const NodeId id : allNodes(graph))
            QVERIFY2(metadata.value(id).isKnown() || !graph[id].stated.isKnown(),
                     graph.pathOf(id).c_str());
    }

    void incrementalEqualsFromScratch() {
        const std::vector<Graph> graphs{
            sampleGraph("mlp_flex_gemm"), sampleGraph("mixer_export"),
            graphFrom(projectText("tests/fixtures/meta/control_flow.txt")), wideGraph(),
            sharedBodyGraph()};
        QVERIFY(holds([&] {
            History history(
                graphs[*rc::gen::elementOf(std::vector<std::size_t>{0, 1, 2, 2, 3, 4})]);
            Metadata metadata(history.graph());
            std::vector<StepId> states{StepId::Start};
            for (int round = 0; round < 12; ++round) {
                const StepId from = history.current();
                if (round % 4 == 3) history.goTo(*rc::gen::elementOf(states));
                Rewriter rewriter = history.rewriter();
                for (int i = 0; i <= round % 3; ++i) editAtRandom(rewriter);
                states.push_back(history.commit(rewriter.finish({})));
                metadata.update(history.graph(), history.route(from, history.current()));
                const Metadata fresh(history.graph());
                for (const NodeId id : allNodes(history.graph())) {
                    const auto shown = [&](const Metadata& each) {
                        return history.graph().pathOf(id) + annotationOf(each.value(id)) +
                               each[id].error;
                    };
                    RC_ASSERT(shown(metadata) == shown(fresh));
                    RC_ASSERT(metadata[id] == fresh[id]);
                    RC_ASSERT(metadata.isStated(id) == fresh.isStated(id));
                }
            }
        }));
    }

    void stopsWhereValuesStopChanging() {
        History history(
            forward(R"(x: "f32[4, 4][4, 1]cpu")",
                    {"a = aten.sin.default(x)", "b = aten.t.default(a)", "c = aten.sum.default(b)",
                     "d = aten.cos.default(c)", "return (d,)"}));
        Metadata metadata(history.graph());
        const NodeId x = history.graph().find("x"), a = history.graph().find("a");
        const auto recall = [&](const char* op) {
            return update(history, metadata,
                          [&](Rewriter& rewriter) { rewriter.setCall(a, unary(op, x)); });
        };
        QCOMPARE(recall("cos"), 1U);
        QCOMPARE(recall("t"), 3U);      // the sum hides the strides
        QCOMPARE(recall("isnan"), 4U);  // the cosine of int64 is float32 again
        COMPARE_TEXT(summaryOf(metadata.value(history.graph().find("c"))), "i64[]");
    }

    void swapsAnOperandAmongManyAtOnce() {
        History history(wideGraph());
        const Graph& graph = history.graph();
        Metadata metadata(graph);
        const auto wrap = [&](const char* name, const char* op) {
            const NodeId id = graph.find(name);
            return update(history, metadata, [&](Rewriter& rewriter) {
                rewriter.replaceUses(id,
                                     rewriter.insertBefore(graph.next(id), {op, unary(op, id)}));
            });
        };
        wrap("s0", "clone");
        QCOMPARE(wrap("s1", "clone"), 3U);  // the copy, the views, and the item of those
        wrap("s3", "sum");
        COMPARE_TEXT(summaryOf(metadata.value(graph.find("g"))), "f32[]");
    }

    void followsAnEditOutOfAFlexGemmBody() {
        History history(sampleGraph("mlp_flex_gemm"));
        const Graph& graph = history.graph();
        Metadata metadata(graph);
        const NodeId output = graph.last(graph.children(SubgraphId::Root).front());
        const NodeId result = graph.inputs(output).front();
        update(history, metadata, [&](Rewriter& rewriter) {
            rewriter.replaceUses(result,
                                 rewriter.insertBefore(output, {"flag", unary("isnan", result)}));
        });
        VERIFY_CONTAINS(summaryOf(metadata.value(graph.find("flex_gemm"))), "b8[");
    }

    void namesWhereStalenessBegins() {
        const Graph graph = forward(R"(x: "f32[4, 8][8, 1]cpu")",
                                    {R"(a: "f32[8, 4][4, 1]cpu" = aten.t.default(x))",
                                     R"(b: "f32[8, 4][4, 1]cpu" = aten.sin.default(a))",
                                     R"(c: "f32[2]" = torch.ops.mylib.mystery.default(b))",
                                     "d = aten.mm.default(x, x)", "e = c * 2", "return (d, e)"});
        const Metadata metadata(graph);
        const MetadataProblems problems = metadataProblems(graph, metadata);
        COMPARE_TEXT(messagesOf(problems.stale),
                     "'a' has a stale stride: [4, 1] is stated, but its inputs give [1, 8] (and so "
                     "1 node after it)");
        COMPARE_TEXT(messagesOf(problems.errors),
                     "'d' would fail: the shapes [4, 8] and [4, 8] cannot be multiplied");
        QVERIFY(metadata.isStated(graph.find("c")));
        COMPARE_TEXT(summaryOf(metadata.value(graph.find("e"))), "f32[2]");
        QVERIFY(!Metadata(graph, Fallback::Nothing).value(graph.find("e")).isKnown());
        QCOMPARE(aliasesOf(graph, metadata, graph.find("a")),
                 (std::vector{graph.find("x"), graph.find("a")}));
    }

    void knowsWhatInductorRealizes() {
        const Graph graph =
            forward("x", {"a = aten.sin.default(x)", "b = aten.cos.default(a)",
                          "c = aten.mm.default(b, b)", "d = aten._linalg_det.default(c)",
                          "e = d[0]", "f = aten.neg.default(e)", "return (f,)"});
        Lines realized;
        for (const NodeId id : graph.nodes())
            if (isRealized(graph, id)) realized.push_back(graph[id].name);
        COMPARE_TEXT(joined(realized, " "), "x b c d e f output");
    }
};

QTEST_APPLESS_MAIN(MetadataUpdateTest)
#include "MetadataUpdateTest.moc"
