#include "core/ir/History.h"

#include "core/ir/print/ReadablePrinter.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Properties.h"

namespace fxlens::test {
namespace {

/// Everything that can be seen of a graph: text, ids, users, order and bindings.
std::string stateOf(const Graph& graph) {
    std::string state = printReadable(graph);
    for (const SubgraphId subgraph : graph.subgraphs()) {
        for (const NodeId id : graph.nodes(subgraph)) {
            state += "\n" + std::to_string(indexOf(id)) + graph.pathOf(id);
            state += "@" + std::to_string(graph[id].origin.line);
            for (const NodeId user : graph.users(id)) state += " " + graph[user].name;
            RC_ASSERT(graph.find(graph[id].name, subgraph) == id);
            if (id != graph.last(subgraph)) RC_ASSERT(graph.precedes(id, graph.next(id)));
        }
    }
    for (const auto& [symbol, value] : graph.bindings()) state += symbol + std::to_string(value);
    return state;
}

Node addition(NodeId left, NodeId right) {
    return {"add", {Op::CallFunction, "operator.add", {left, Argument::list({right, left})}}};
}

void editAtRandom(Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const SubgraphId subgraph = *rc::gen::elementOf(graph.subgraphs());
    if (graph.size(subgraph) == 0) {
        rewriter.append(subgraph, {"x", {Op::Placeholder, "x"}});
        return;
    }
    const NodeId a = *rc::gen::elementOf(graph.nodes(subgraph));
    const NodeId b = *rc::gen::elementOf(graph.nodes(subgraph));
    switch (*rc::gen::resize(100, rc::gen::inRange(0, 9))) {
        case 0: rewriter.insertBefore(a, addition(a, b)); break;
        case 1: rewriter.eraseUnused({a}); break;
        case 2: rewriter.replaceUses(a, b); break;
        case 3:
            if (a != b) rewriter.moveBefore(a, b);
            break;
        case 4:
            if (a != b) rewriter.setCall(a, addition(b, b).call);
            break;
        case 5: rewriter.setStated(a, Sym::symbol("s0") * *rc::gen::inRange(1, 9)); break;
        case 6: rewriter.addSubgraph(subgraph, "body_" + std::to_string(graph.idLimit())); break;
        case 7:
            if (subgraph != SubgraphId::Root) rewriter.eraseSubgraph(subgraph);
            break;
        default: rewriter.bindSymbol("s0", a == b ? std::nullopt : std::optional(indexOf(a)));
    }
}

StepId stepAtRandom(History& history) {
    Rewriter rewriter = history.rewriter();
    for (int edits = *rc::gen::inRange(1, 8); edits > 0; --edits) editAtRandom(rewriter);
    return history.commit(rewriter.finish({}));
}

Step erasing(History& history, const std::string& name) {
    Rewriter rewriter = history.rewriter();
    rewriter.erase(history.graph().find(name));
    return rewriter.finish({});
}

Graph twoDeadNodes() {
    return forward("x", {"a = aten.neg.default(x)", "b = aten.abs.default(x)", "return (x,)"});
}

}  // namespace

class HistoryTest : public QObject {
    Q_OBJECT

private slots:
    void aCopySharesTheNodesThatNeitherHasChanged() {
        Graph graph = forward("x", {"a = torch.relu(x)", "return a"});
        const Graph copy = graph;
        const NodeId x = graph.find("x"), a = graph.find("a");
        replay(graph, {edit::SetName{a, "b"}});
        QCOMPARE(&graph[x], &copy[x]);
        COMPARE_TEXT(copy[a].name, "a");
        QVERIFY(copy.find("a") == a && copy.find("b") == NodeId::None);
        QVERIFY(graph.find("b") == a && graph.find("a") == NodeId::None);
    }

    void anyRunOfStepsUndoesToTheIdenticalGraph() {
        const Graph start = sampleGraph("router_dynamo");
        QVERIFY(holds([&] {
            History history(start);
            std::vector<std::string> states{stateOf(start)};
            for (int steps = *rc::gen::inRange(1, 12); steps > 0; --steps) {
                const StepId before = history.current();
                if (stepAtRandom(history) != before) states.push_back(stateOf(history.graph()));
            }
            for (auto state = states.rbegin(); state != states.rend(); ++state, history.undo())
                RC_ASSERT(stateOf(history.graph()) == *state);
            for (auto state = states.begin(); state != states.end(); ++state, history.redo())
                RC_ASSERT(stateOf(history.graph()) == *state);
        }));
    }

    void aReplicaFollowsAnyJumpBetweenBranches() {
        const Graph start = sampleGraph("mlp_flex_gemm");
        QVERIFY(holds([&] {
            History history(start);
            std::map<StepId, std::string> states{{StepId::Start, stateOf(start)}};
            Graph replica = start;
            for (int jumps = *rc::gen::inRange(1, 10); jumps > 0; --jumps) {
                const StepId left = history.current();
                const StepId made = stepAtRandom(history);
                states[made] = stateOf(history.graph());
                const StepId target = (*rc::gen::elementOf(states)).first;
                history.goTo(target);
                replay(replica, history.route(left, target));
                RC_ASSERT(stateOf(history.graph()) == states[target]);
                RC_ASSERT(stateOf(replica) == states[target]);
            }
        }));
    }

    void anAbandonedRewriterLeavesNoTrace() {
        const Graph start = sampleGraph("router_dynamo");
        QVERIFY(holds([&] {
            Graph graph = start;
            {
                Rewriter rewriter(graph);
                for (int edits = 0; edits < 10; ++edits) editAtRandom(rewriter);
            }
            RC_ASSERT(stateOf(graph) == stateOf(start));
        }));
    }

    void steppingDifferentlyKeepsBothBranches() {
        History history(twoDeadNodes());
        const StepId first = history.commit(erasing(history, "a"));
        history.undo();
        const StepId second = history.commit(erasing(history, "b"));
        QCOMPARE(history.children(StepId::Start), (std::vector{first, second}));
        history.goTo(first);
        COMPARE_TEXT(linesOf(history.graph()), Lines{"b = aten.abs.default(x)", "return (x,)"});
    }

    void repeatingAnUndoneStepIsARedo() {
        History history(twoDeadNodes());
        const StepId first = history.commit(erasing(history, "a"));
        history.undo();
        QCOMPARE(history.commit(erasing(history, "a")), first);
    }

    void editsThatDoNotFitChangeNothing() {
        Graph graph = twoDeadNodes();
        const Edits edits{edit::EraseNode{graph.find("a")}, edit::EraseNode{graph.find("x")}};
        QVERIFY_THROWS_EXCEPTION(std::logic_error, replay(graph, edits));
        COMPARE_TEXT(linesOf(graph), linesOf(twoDeadNodes()));
    }

    void aNewNodeNeverTakesAnErasedNodesName() {
        Graph graph = twoDeadNodes();
        Rewriter rewriter(graph);
        rewriter.erase(graph.find("a"));
        const NodeId added =
            rewriter.insertBefore(graph.last(), {"a", graph[graph.find("b")].call});
        COMPARE_TEXT(graph[added].name, "a_1");
    }

    void rewiringAWideNodeKeepsItsInputsInOrderOfFirstMention() {
        Graph graph = twoDeadNodes();
        const std::vector pool{graph.find("x"), graph.find("a"), graph.find("b")};
        const NodeId output = graph.last();
        constexpr std::uint32_t kWidth = 20;
        Call call{Op::Output, "output", {Argument::list(std::vector<Argument>(kWidth, pool[0]))}};
        replay(graph, {edit::SetCall{output, call}});
        // Few places change, so that an input often loses its last mention.
        for (std::uint32_t i = 0; i < 300; ++i) {
            const Graph earlier = graph;
            const Call before = earlier[output].call;
            for (const std::uint32_t j : {i, i * i / 7, i / 5})
                replay(graph, {edit::SetInput{output, j % 4 * 6, pool[(j / 3 + i) % 3]}});
            QVERIFY(earlier[output].call == before);
            Graph rebuilt = graph;
            replay(rebuilt, {edit::SetCall{output, graph[output].call}});
            QVERIFY(graph.inputs(output) == rebuilt.inputs(output));
            for (const NodeId input : pool) {
                QVERIFY(graph.users(input) == rebuilt.users(input));
                QVERIFY(graph.mentions(output, input) == rebuilt.mentions(output, input));
            }
        }
    }

    void orderSurvivesManyInsertionsAtOnePlace() {
        Graph graph = twoDeadNodes();
        Rewriter rewriter(graph);
        const NodeId x = graph.find("x");
        NodeId before = graph.find("b");
        for (int i = 0; i < 500; ++i) before = rewriter.insertBefore(before, addition(x, x));
        QVERIFY(std::ranges::is_sorted(graph.nodes(),
                                       [&](NodeId a, NodeId b) { return graph.precedes(a, b); }));
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::HistoryTest)
#include "HistoryTest.moc"
