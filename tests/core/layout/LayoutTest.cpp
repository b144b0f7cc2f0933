#include "core/layout/LayoutEngine.h"

#include <random>
#include <set>

#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/document/services/Workers.h"
#include "core/ir/History.h"
#include "core/layout/DrawingIndex.h"
#include "core/layout/DrawingText.h"
#include "core/layout/NetworkSimplex.h"
#include "core/recording/Recording.h"
#include "tests/core/layout/Models.h"
#include "tests/support/Checks.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

using Box = Drawing::Box;
using Kind = Box::Kind;
using Start = Folding::Start;

LayoutEngine engine() {
    return LayoutEngine(Workers::in(binFolder()).layout, std::chrono::minutes(1));
}

Drawing drawn(const Graph& graph, const View& view = {}) {
    return engine().layOut(graph, Metadata(graph), view);
}

View revealing(NodeId node, View view = {}) {
    view.revealed.push_back(node);
    return view;
}

/// With edges of all lengths.
Graph randomGraph(unsigned seed, unsigned count) {
    std::mt19937 random(seed);
    Lines lines;
    for (unsigned i = 1; i <= count; ++i) {
        const auto back = [&](unsigned reach) { return i - 1 - random() % std::min(i, reach); };
        const auto near = back(4);
        lines.push_back(fmt::format("v{} = aten.{}.Tensor(v{}, v{})", i, i % 7 == 0 ? "mul" : "add",
                                    near, back(i % 5 == 0 ? count : 12)));
    }
    lines.push_back(fmt::format("return (v{},)", count));
    return forward("v0", lines);
}

/// Five operations on the parameters of two submodules in each layer. `spell` names a parameter.
template <class Spell>
Graph namedLayers(int layers, Spell spell) {
    std::string parameters = fmt::format("x, {}, {}", spell(-1, "embed"), spell(-1, "head"));
    Lines lines{fmt::format("x_0 = aten.mm.default(x, {})", spell(-1, "embed"))};
    for (int i = 0; i < layers; ++i) {
        parameters += fmt::format(", {}, {}", spell(i, "up_proj"), spell(i, "down_proj"));
        lines.push_back(fmt::format("n_{0} = aten.neg.default(x_{0})", i));
        lines.push_back(fmt::format("u_{0} = aten.mm.default(n_{0}, {1})", i, spell(i, "up_proj")));
        lines.push_back(fmt::format("r_{0} = aten.relu.default(u_{0})", i));
        lines.push_back(
            fmt::format("d_{0} = aten.mm.default(r_{0}, {1})", i, spell(i, "down_proj")));
        lines.push_back(fmt::format("x_{1} = aten.add.Tensor(x_{0}, d_{0})", i, i + 1));
    }
    lines.push_back(fmt::format("y = aten.mm.default(x_{}, {})", layers, spell(-1, "head")));
    lines.emplace_back("return (y,)");
    return forward(parameters, lines);
}

Graph graphNamed(const QString& name) {
    if (name == "chain") return graphFrom(layeredGraphText(500));
    if (name == "joint") return stackedJoint(5);
    if (name == "random") return randomGraph(1, 700);
    if (name.contains('/')) return graphFrom(projectText("tests/fixtures/" + name.toStdString()));
    return sampleGraph(name.toStdString());
}

bool encloses(const Rect& outer, const Rect& inner) {
    return outer.x <= inner.x && outer.y <= inner.y && outer.right() >= inner.right() &&
           outer.bottom() >= inner.bottom();
}

Lines flawsOf(const Drawing& drawing) {
    const DrawingIndex index(drawing);
    const auto& boxes = index.drawing().boxes;
    const auto isWithin = [&](const Box* box, const Box* outer) {
        while (box && box != outer) box = index.parentOf(*box);
        return box != nullptr;
    };
    Lines flaws;
    for (const Box& box : boxes) {
        const Box* parent = index.parentOf(box);
        if (box.isStub()) parent = index.parentOf(*parent);
        if (!encloses(parent ? parent->rect : drawing.bounds, box.rect))
            flaws.push_back(box.name + " sticks out");
        for (const auto& others : {index.boxesIn(box.rect), index.framesIn(box.rect)})
            for (const Box* other : others)
                if (!isWithin(&box, other) && !isWithin(other, &box))
                    flaws.push_back(box.name + " overlaps " + other->name);
    }
    for (const auto& [from, to, removed, added, curve] : drawing.wires) {
        const std::string name = "the wire to " + boxes[to].name;
        if (curve.front().y != boxes[from].rect.bottom() || curve.back().y != boxes[to].rect.y ||
            curve.back().x < boxes[to].rect.x || curve.back().x > boxes[to].rect.right())
            flaws.push_back(name + " is loose");
        for (std::size_t i = 1; i < curve.size(); ++i) {
            const Point a = curve[i - 1], b = curve[i];
            if (b.y <= a.y) flaws.push_back(name + " does not run downward");
            const Rect hull{std::min(a.x, b.x) - 1, a.y, std::abs(b.x - a.x) + 2, b.y - a.y};
            for (const Box* box : index.boxesIn(hull))
                flaws.push_back(name + " crosses " + box->name);
            for (const Box* frame : index.framesIn(hull))
                if (!isWithin(&boxes[from], frame) && !isWithin(&boxes[to], frame))
                    flaws.push_back(name + " crosses " + frame->name);
        }
    }
    return flaws;
}

/// The groups, as "/key" if folded and "/key/" if not.
std::string groupsOf(const Drawing& drawing) {
    return joined(drawing.groups, " ", [&](const Drawing::Group& group) {
        const Box& box = drawing.boxes[group.box];
        return box.name + (box.kind == Kind::Frame ? "/" : "") +
               (group.repeats > 0 ? fmt::format("x{}", group.repeats) : "");
    });
}

std::string groupAround(const Graph& graph, const Drawing& drawing, const std::string& name) {
    const std::uint32_t parent = drawing.boxes[drawing.boxOfNode[indexOf(graph.find(name))]].parent;
    return parent == kNoBox ? "" : drawing.boxes[parent].name;
}

std::string nodesOf(const Drawing& drawing) {
    Lines names;
    for (const Box& box : drawing.boxes)
        if (!box.isStub() && !box.isGroup()) names.push_back(box.name);
    return joined(names, " ");
}

Step removalOf(History& history, NodeId view) {
    Rewriter rewriter = history.rewriter();
    rewriter.replaceUses(view, history.graph().inputs(view)[0]);
    rewriter.erase(view);
    return rewriter.finish({});
}

}  // namespace

class LayoutTest : public QObject {
    Q_OBJECT

    static void addGraphs() {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"block_forward", "block_joint", "mixer_export", "router_dynamo", "mlp_flex_gemm",
              "meta/vision_joint.txt", "meta/experts_dynamo.txt", "meta/speech_export.txt", "chain",
              "joint", "random"})
            QTest::newRow(name) << name;
    }

private slots:
    void theGeometryIsSoundAndRepeatable_data() { addGraphs(); }

    void theGeometryIsSoundAndRepeatable() {
        QFETCH(QString, name);
        const Graph graph = graphNamed(name);
        for (const SubgraphId subgraph : graph.subgraphs()) {
            for (const Start start : {Start::Overview, Start::Unfolded, Start::Folded}) {
                for (const bool plain : {false, true}) {
                    const View view{subgraph, {start}, {}, !plain, plain};
                    const Drawing drawing = drawn(graph, view);
                    COMPARE_TEXT(drawing.problem, "");
                    COMPARE_TEXT(flawsOf(drawing), "");
                    QVERIFY(drawing == drawn(graph, view));
                }
            }
        }
    }

    void theGeometryStaysSoundWhileGroupsFoldAndUnfold_data() { addGraphs(); }

    void theGeometryStaysSoundWhileGroupsFoldAndUnfold() {
        QFETCH(QString, name);
        const Graph graph = graphNamed(name);
        const Metadata metadata(graph);
        LayoutEngine layouts = engine();
        std::mt19937 random(7);
        View view;
        for (int round = 0; round < 25; ++round) {
            const Drawing drawing = layouts.layOut(graph, metadata, view);
            COMPARE_TEXT(flawsOf(drawing), "");
            if (drawing.groups.empty()) break;
            const Box& box = drawing.boxes[drawing.groups[random() % drawing.groups.size()].box];
            view.folding.open[box.name] = box.kind == Kind::Folded;
        }
    }

    void theGeometryStaysSoundThroughARecordedRun() {
        std::size_t steps = 0;
        const GraphFile file = openAnyFile(projectPath("resources/samples/fusion_run.fxlens"));
        for (const GraphEntry& entry : file.graphs) {
            History history = entry.recorded->history;
            const Graph& graph = history.graph();
            LayoutEngine layouts = engine();
            for (std::size_t at = 0; at <= entry.recorded->steps; ++at) {
                history.goTo(static_cast<StepId>(at));
                const LastStep last(history.step(history.current()));
                COMPARE_TEXT(flawsOf(layouts.layOut(graph, Metadata(graph), {}, last)), "");
            }
            steps += entry.recorded->steps;
        }
        QVERIFY(steps >= 3);
    }

    void everyEdgeIsAWireAStubOrARow_data() { addGraphs(); }

    void everyEdgeIsAWireAStubOrARow() {
        QFETCH(QString, name);
        const Graph graph = graphNamed(name);
        const Drawing drawing = drawn(graph, {.folding = {Start::Unfolded}});
        std::set<std::pair<NodeId, NodeId>> edges, atUser, atSource;
        for (const NodeId user : graph.nodes())
            for (const NodeId input : graph.inputs(user)) edges.emplace(input, user);
        for (const Drawing::Wire& wire : drawing.wires)
            atUser.emplace(drawing.boxes[wire.from].node, drawing.boxes[wire.to].node);
        for (const Box& box : drawing.boxes)
            if (box.kind == Kind::Inlined) atUser.emplace(box.node, drawing.boxes[box.parent].node);
        atSource = atUser;
        for (const Box& box : drawing.boxes)
            for (const NodeId end : box.farEnds)
                box.kind == Kind::InStub ? atUser.emplace(end, box.node)
                                         : atSource.emplace(box.node, end);
        QVERIFY(atUser == edges);
        QVERIFY(atSource == edges);
    }

    void spacingFindsTheOptimum() {
        std::mt19937 random(3);
        const auto upTo = [&](unsigned most) { return static_cast<int>(random() % (most + 1)); };
        for (int round = 0; round < 200; ++round) {
            const std::array gaps{upTo(3), upTo(3)};
            std::vector<std::array<int, 4>> pulls;
            NetworkSimplex spacing(3);
            spacing.separate(0, 1, gaps[0]);
            spacing.separate(1, 2, gaps[1]);
            for (int i = 0; i < 6; ++i) {
                const int first = i == 0 ? 3 : upTo(3), second = (first + 1 + upTo(2)) % 4;
                const auto& pull =
                    pulls.emplace_back(std::array{first, second, upTo(6) - 3, 1 + upTo(4)});
                spacing.pull(static_cast<std::size_t>(first), static_cast<std::size_t>(second),
                             pull[2], pull[3]);
            }
            const auto cost = [&](int a, int b, int c) {
                const std::array<int, 4> x{a, b, c, 0};
                int sum = b - a < gaps[0] || c - b < gaps[1] ? 1'000'000 : 0;
                for (const auto& [first, second, distance, weight] : pulls)
                    sum += weight * std::abs(x.at(static_cast<std::size_t>(second)) -
                                             x.at(static_cast<std::size_t>(first)) - distance);
                return sum;
            };
            int least = cost(0, 3, 6);
            for (int a = -9; a <= 9; ++a)
                for (int b = a; b <= 9; ++b)
                    for (int c = b; c <= 9; ++c) least = std::min(least, cost(a, b, c));
            const std::vector<int> x = std::move(spacing).solve();
            QCOMPARE(cost(x[0], x[1], x[2]), least);
        }
    }

    void aSmallGraphOpensUnfolded() {
        COMPARE_TEXT(groupsOf(drawn(sampleGraph("block_joint"))), "/forward/ /backward/");
        COMPARE_TEXT(groupsOf(drawn(sampleGraph("mlp_flex_gemm"))), "");
    }

    void aMiddlingModelOpensWithItsLayersFolded() {
        const auto exported = [](int layer, const char* module) {
            return layer < 0 ? fmt::format("p_{}_weight", module)
                             : fmt::format("p_layers_{}_{}_weight", layer, module);
        };
        const Graph graph = namedLayers(24, exported);
        COMPARE_TEXT(groupsOf(drawn(graph)), "/layers.0–23x24");
        const DrawingIndex index(drawn(graph, revealing(graph.find("u_7"))));
        COMPARE_TEXT(index.boxOf(graph.find("p_layers_7_up_proj_weight"))->title,
                     "…up_proj_weight");
    }

    void repeatsAreFoundInEachPhaseAndCountTheirWork() {
        const Graph graph = stackedJoint(12);
        const Drawing drawing = drawn(graph);
        COMPARE_TEXT(groupsOf(drawing),
                     "/forward/ /forward/block 0–11x12 /backward/ /backward/block 0–11x12");
        VERIFY_CONTAINS(drawing.groups[1].totals, "20.9 GFLOP");
    }

    void equalLayersLookTheSame() {
        const Drawing drawing = drawn(stackedJoint(12), {.folding = {Start::Unfolded}});
        const DrawingIndex index(drawing);
        const Rect early = index.groupNamed("/forward/block 0–11/block 1")->rect;
        const Rect late = index.groupNamed("/forward/block 0–11/block 10")->rect;
        QCOMPARE(std::tuple(early.x, early.width, early.height),
                 std::tuple(late.x, late.width, late.height));
    }

    void theNamesOfParametersGiveModules() {
        const auto dynamo = [](int layer, const char* module) {
            if (layer < 0) return fmt::format("l_self_modules_{}_parameters_weight_", module);
            return fmt::format("l_self_modules_layers_modules_{}_modules_{}_parameters_weight_",
                               layer, module);
        };
        const auto exported = [](int layer, const char* module) {
            if (layer < 0) return fmt::format("p_{}_weight", module);
            return fmt::format("p_layers_{}_{}_weight", layer, module);
        };
        for (const Graph& graph : {namedLayers(70, dynamo), namedLayers(70, exported)}) {
            COMPARE_TEXT(groupsOf(drawn(graph)), "/layers.0–69x70");
            const Drawing drawing = drawn(graph, revealing(graph.find("r_7")));
            for (const char* name : {"n_7", "u_7", "x_8"})
                COMPARE_TEXT(groupAround(graph, drawing, name), "/layers.0–69/layers.7");
            COMPARE_TEXT(drawing.opened, Lines({"/layers.0–69/layers.7", "/layers.0–69"}));
            QVERIFY(drawing.groups[0].inferred);
        }
    }

    void moduleStacksComeFirst() {
        const Graph plain = graphFrom(layeredGraphText(100));
        std::vector<Node> nodes;
        for (const NodeId id : plain.nodes()) {
            Node& node = nodes.emplace_back(plain[id]);
            if (node.call.op == Op::CallFunction)
                node.origin.modules =
                    fmt::format("net\tNet\nnet.pairs.{}\tPair", (indexOf(id) - 2) / 8);
        }
        GraphBuilder builder("GraphModule");
        builder.fill(SubgraphId::Root, std::move(nodes));
        const Drawing drawing = drawn(std::move(builder).finish());
        COMPARE_TEXT(groupsOf(drawing), "/pairs.0–49x50");
        COMPARE_TEXT(drawing.boxes[drawing.groups[0].box].detail, "Pair");
        QVERIFY(!drawing.groups[0].inferred);
    }

    void aGraphWithoutStructureIsCutInProgramOrder() {
        Lines lines;
        std::mt19937 random(5);
        for (int i = 0; i < 3000; ++i)
            lines.push_back(
                fmt::format("v{} = torch.ops.lib.op{}.default(v{})", i + 1, random() % 50, i));
        lines.emplace_back("return (v3000,)");
        const Drawing drawing = drawn(forward("v0", lines));
        QVERIFY(drawing.groups.size() >= 15 && drawing.boxes.size() < 70);
    }

    void aStepMovesNothingSidewaysAndUndoGivesThePictureBack() {
        History history(stackedJoint(3));
        const Graph& graph = history.graph();
        const View view{.folding = {Start::Unfolded}};
        LayoutEngine layouts = engine();
        const DrawingIndex before(layouts.layOut(graph, Metadata(graph), view));
        const NodeId removed = graph.find("view_30");
        history.commit(removalOf(history, removed));
        const DrawingIndex after(layouts.layOut(graph, Metadata(graph), view,
                                                LastStep(history.step(history.current()))));
        COMPARE_TEXT(flawsOf(after.drawing()), "");
        QVERIFY(after.boxOf(removed)->removed);
        QCOMPARE(std::ranges::count(after.drawing().wires, true, &Drawing::Wire::added), 1);
        std::size_t moved = 0;
        for (const NodeId id : graph.nodes())
            moved += after.boxOf(id)->rect.x != before.boxOf(id)->rect.x ? 1 : 0;
        QVERIFY2(moved <= 3, std::to_string(moved).c_str());
        history.undo();
        QVERIFY(layouts.layOut(graph, Metadata(graph), view) == before.drawing());
    }

    void filtersKeepWhatTheyName() {
        const Graph graph = graphFrom(layeredGraphText(200));
        const auto kept = [&](Filter::Kind kind, const char* node, const char* other = "w") {
            return nodesOf(
                drawn(graph, {.filter = {kind, graph.find(node), graph.find(other), 1}}));
        };
        COMPARE_TEXT(kept(Filter::Kind::Neighbours, "relu_90"), "mm_90 relu_90 x_91");
        COMPARE_TEXT(kept(Filter::Kind::Ancestors, "mm_0"), "x_0 view_0 w mm_0");
        COMPARE_TEXT(kept(Filter::Kind::Descendants, "relu_199"), "relu_199 x_200 output");
        COMPARE_TEXT(kept(Filter::Kind::Paths, "x_91", "x_90"), "x_90 view_90 mm_90 relu_90 x_91");
    }

    void bookkeepingCanBeHidden() {
        const Graph graph =
            forward(R"(x: "f32[s0, 4][4, 1]cpu")",
                    {"n = aten.sym_size.int(x, 0)", "parts = aten.split.Tensor(x, 2, 1)",
                     "check = aten._assert_tensor_metadata.default(x)", "half = parts[0]",
                     "y = aten.view.default(half, [n, 2])", "return (y,)"});
        const View view{.hideBookkeeping = true};
        const Drawing drawing = drawn(graph, view);
        COMPARE_TEXT(nodesOf(drawing), "x parts y output");
        QCOMPARE(drawing.wires.size(), 3U);
        COMPARE_TEXT(nodesOf(drawn(graph, revealing(graph.find("half"), view))),
                     "x parts half y output");
    }

    void aFoldingSurvivesItsTextAndJunkIsIgnored() {
        const Folding folding{Start::Folded, {{"/a\"b", true}, {"/c", false}}};
        QVERIFY(Folding::fromJson(folding.toJson()) == folding);
        for (const char* junk : {"", "[", "[1]", "{\"start\": 3, \"open\": 4}"})
            QVERIFY(Folding::fromJson(junk) == Folding());
    }

    void aFailingWorkerCostsOneMessage_data() {
        QTest::addColumn<QString>("script");
        QTest::newRow("dies") << "kill -9 $$";
        QTest::newRow("hangs") << "exec sleep 600";
        QTest::newRow("babbles") << "echo 1 2 three; exec sleep 600";
    }

    void aFailingWorkerCostsOneMessage() {
        QFETCH(QString, script);
        const Graph graph = graphFrom(tangleText(20));
        const Drawing drawing =
            LayoutEngine({"sh", "-c", script.toStdString()}, std::chrono::milliseconds(200))
                .layOut(graph, Metadata(graph));
        VERIFY_CONTAINS(drawing.problem, "Laid out without dot, because");
        COMPARE_TEXT(flawsOf(drawing), "");
    }

    void aCancelledLayoutLeavesTheEngineUsable() {
        const Graph graph = stackedJoint(2);
        LayoutEngine layouts = engine();
        std::stop_source stop;
        const Progress progress{stop.get_token(), [&](double) { stop.request_stop(); }};
        QVERIFY_THROWS_EXCEPTION(Cancelled,
                                 layouts.layOut(graph, Metadata(graph), {}, {}, progress));
        QVERIFY(layouts.layOut(graph, Metadata(graph)) == drawn(graph));
    }

    void textStaysTextInDot() {
        Drawing drawing = drawn(forward("x", {"return (x,)"}));
        drawing.boxes[0].title = "a\"]; evil -> b [\\";
        VERIFY_CONTAINS(drawingDot(drawing), "a\\\"]; evil -> b [\\\\");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::LayoutTest)
#include "LayoutTest.moc"
