#include "core/layout/LayoutEngine.h"

#include <set>

#include "core/document/Workers.h"
#include "core/layout/Diagram.h"
#include "core/layout/DrawingIndex.h"
#include "core/layout/DrawingText.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

using Box = Drawing::Box;

Drawing drawn(const Graph& graph, const Command& worker = Workers::in(binFolder()).layout,
              std::chrono::milliseconds patience = std::chrono::minutes(1)) {
    return LayoutEngine(worker, patience).layOut(diagramOf(graph, SubgraphId::Root));
}

Graph graphNamed(const QString& name) {
    return name == "many bands" ? graphFrom(layeredGraphText(200))
                                : sampleGraph(name.toStdString());
}

std::vector<Point> pointsAlong(const Curve& curve) {
    std::vector<Point> points;
    for (std::size_t i = 0; i + 3 < curve.size(); i += 3) {
        for (int part = 1; part < 8; ++part) {
            const double t = part / 8.0, s = 1 - t;
            const auto mix = [&](double Point::* axis) {
                return s * s * s * curve[i].*axis + 3 * s * s * t * curve[i + 1].*axis +
                       3 * s * t * t * curve[i + 2].*axis + t * t * t * curve[i + 3].*axis;
            };
            points.push_back({mix(&Point::x), mix(&Point::y)});
        }
    }
    return points;
}

/// Overlapping boxes and wires that climb.
Lines flawsOf(const Drawing& drawing) {
    const DrawingIndex index(drawing);
    Lines flaws;
    for (const Box& box : index.drawing().boxes)
        if (index.boxesIn(box.rect).size() != 1) flaws.push_back(box.name + " overlaps a box");
    for (const Drawing::Wire& wire : drawing.wires)
        if (drawing.boxes[wire.from].rect.bottom() > drawing.boxes[wire.to].rect.y)
            flaws.push_back("a wire climbs to " + drawing.boxes[wire.to].name);
    return flaws;
}

}  // namespace

class LayoutTest : public QObject {
    Q_OBJECT

    static void addGraphs() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"block_forward", "block_joint", "mixer_export", "router_dynamo",
                                 "mlp_flex_gemm", "many bands"})
            QTest::newRow(name) << name;
    }

private slots:
    void theGeometryIsSoundAndRepeatable_data() { addGraphs(); }

    void theGeometryIsSoundAndRepeatable() {
        QFETCH(QString, name);
        const Drawing drawing = drawn(graphNamed(name));
        COMPARE_TEXT(drawing.problem, "");
        COMPARE_TEXT(flawsOf(drawing), "");
        QVERIFY(drawing == drawn(graphNamed(name)));
        const DrawingIndex index(drawing);
        for (const Drawing::Wire& wire : drawing.wires) {
            for (const Point point : pointsAlong(wire.curve)) {
                const Box* crossed = index.boxAt(point);
                const Box* boxes = index.drawing().boxes.data();
                QVERIFY2(!crossed || crossed == boxes + wire.from || crossed == boxes + wire.to,
                         crossed ? crossed->name.c_str() : "");
            }
        }
    }

    void everyEdgeIsAWireOrAStub_data() { addGraphs(); }

    void everyEdgeIsAWireOrAStub() {
        QFETCH(QString, name);
        const Graph graph = graphNamed(name);
        const Drawing drawing = drawn(graph);
        std::set<std::pair<NodeId, NodeId>> edges, found;
        for (const NodeId user : graph.nodes())
            for (const NodeId input : graph.inputs(user)) edges.emplace(input, user);
        for (const Drawing::Wire& wire : drawing.wires) {
            const Box& from = drawing.boxes[wire.from];
            const Box& to = drawing.boxes[wire.to];
            for (const NodeId far : from.farEnds) found.emplace(far, to.node);
            for (const NodeId far : to.farEnds) found.emplace(from.node, far);
            if (from.node != to.node) found.emplace(from.node, to.node);
        }
        QVERIFY(found == edges);
    }

    void aFailingWorkerCostsOneMessage_data() {
        QTest::addColumn<QString>("script");
        QTest::newRow("dies") << "kill -9 $$";
        QTest::newRow("hangs") << "exec sleep 600";
        QTest::newRow("babbles") << "echo 1 2 three; exec sleep 600";
    }

    void aFailingWorkerCostsOneMessage() {
        QFETCH(QString, script);
        const Drawing drawing = drawn(graphNamed("many bands"), {"sh", "-c", script.toStdString()},
                                      std::chrono::milliseconds(200));
        VERIFY_CONTAINS(drawing.problem, "Drawn in plain rows, because");
        COMPARE_TEXT(flawsOf(drawing), "");
    }

    void aCancelledLayoutLeavesTheEngineUsable() {
        const Drawing diagram = diagramOf(graphNamed("many bands"), SubgraphId::Root);
        LayoutEngine engine(Workers::in(binFolder()).layout, std::chrono::minutes(1));
        std::stop_source stop;
        const Progress progress{stop.get_token(), [&](double) { stop.request_stop(); }};
        QVERIFY_THROWS_EXCEPTION(Cancelled, engine.layOut(diagram, progress));
        QVERIFY(engine.layOut(diagram) == drawn(graphNamed("many bands")));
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
