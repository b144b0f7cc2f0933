#include <QDockWidget>
#include <QLineEdit>
#include <QSettings>
#include <QTextBrowser>
#include <QXmlStreamReader>

#include "app/window/Appearance.h"
#include "app/window/WorkspaceController.h"
#include "core/document/Search.h"
#include "core/ir/print/ReadablePrinter.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/core/layout/Models.h"
#include "tests/support/Programs.h"
#include "views/canvas/Minimap.h"
#include "views/chrome/CommandPalette.h"
#include "views/chrome/ShortcutSheet.h"
#include "views/rules/RuleController.h"

namespace fxlens::test {

/// Folding, finding, filtering and the window's looks, through keys and the mouse.
class CanvasTest : public QObject {
    Q_OBJECT

    using Box = Drawing::Box;
    static constexpr const char* kBlocks = "/forward/block 0–11";

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    LiveDocument& document() { return window_->document(); }
    GraphCanvas& canvas() { return window_->canvas(); }
    const DrawingIndex& drawing() { return *canvas().drawing(); }
    NodeId node(const std::string& name) { return document().graph().find(name); }
    bool open(const std::string& text) { return window_->open(scratch_.write("graph.txt", text)); }
    bool openModel() { return open(printReadable(stackedJoint(12))); }
    bool isInView(NodeId id) {
        const Box* box = drawing().boxOf(id);
        return box && canvas().visibleScene().contains(toQt(box->rect));
    }
    std::size_t nodesDrawn() {
        return static_cast<std::size_t>(
            std::ranges::count_if(drawing().drawing().boxes,
                                  [](const Box& box) { return !box.isGroup() && !box.isStub(); }));
    }
    bool press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        window_->press(key, modifiers);
        QApplication::processEvents();
        return window_->settle();
    }
    bool reveal(const std::string& name) {
        document().reveal(node(name));
        QApplication::processEvents();
        return window_->settle();
    }
    QPointF topOf(const Box& box) { return canvas().toView({box.rect.center().x, box.rect.y + 8}); }
    bool clickTopOf(const Box& box) {
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {}, topOf(box).toPoint());
        return window_->settle();
    }
    bool run(const QString& command) {
        window_->activateWindow();
        if (!QTest::qWaitForWindowActive(window_.get())) return false;
        window_->press(Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
        auto* query = window_->panel<CommandPalette>().findChild<QLineEdit*>();
        QTest::keyClicks(query, command);
        QTest::keyClick(query, Qt::Key_Return);
        QApplication::processEvents();
        return QTest::qWaitFor([this] { return !window_->findChild<CommandPalette*>(); }) &&
               window_->settle();
    }

private slots:
    void init() {
        QSettings().clear();
        window_ = std::make_unique<DrivenWindow>();
    }
    void cleanup() {
        window_.reset();
        QSettings().clear();
    }

    void aGroupUnfoldsAndFoldsInPlace() {
        QVERIFY(openModel());
        QVERIFY(nodesDrawn() < 10);
        const QPointF place = topOf(*drawing().groupNamed(kBlocks));
        QVERIFY(clickTopOf(*drawing().groupNamed(kBlocks)));
        QCOMPARE(drawing().groupNamed(kBlocks)->kind, Box::Kind::Frame);
        QCOMPARE(topOf(*drawing().groupNamed(kBlocks)).toPoint(), place.toPoint());
        QVERIFY(clickTopOf(*drawing().groupNamed(kBlocks)));
        QCOMPARE(drawing().groupNamed(kBlocks)->kind, Box::Kind::Folded);
        QVERIFY(press(Qt::Key_U, Qt::ShiftModifier));
        QVERIFY(drawing().boxOf(node("mm_20")));
        QVERIFY(press(Qt::Key_F, Qt::ShiftModifier));
        QCOMPARE(drawing().groupNamed("/forward")->kind, Box::Kind::Folded);
    }

    void theFoldingStaysWithItsGraph() {
        QVERIFY(openModel());
        QVERIFY(reveal("mm_7"));
        const auto model = document().shownFile().graphs[0];
        QVERIFY(window_->open(samplePath("mlp_flex_gemm")));
        document().show(model);
        QVERIFY(window_->settle());
        QVERIFY(drawing().boxOf(node("mm_7")));
        QVERIFY(!drawing().boxOf(node("mm_20")));
    }

    void aWorkspaceKeepsTheFolding() {
        QVERIFY(openModel());
        QVERIFY(reveal("mm_7"));
        const Folding folding = canvas().view().folding;
        QVERIFY(!folding.open.empty());
        auto& workspace = window_->panel<WorkspaceController>();
        workspace.saveTo(shown(scratch_.path("folded.fxlens")));
        QTRY_VERIFY(!workspace.isSaving());

        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(window_->open(scratch_.path("folded.fxlens")));
        QVERIFY(canvas().view().folding == folding);
        QVERIFY(drawing().boxOf(node("mm_7")) && !drawing().boxOf(node("mm_20")));
    }

    void aFoldedGroupCountsTheMatchesThatAreLeft() {
        QVERIFY(open(layeredGraphText(200)));
        const auto counted = [this] {
            std::size_t matches = 0;
            for (const auto& [box, tally] : canvas().marks().tallies) matches += tally.matches;
            return matches;
        };
        QTRY_COMPARE(counted(), 200U);
        QVERIFY(press(Qt::Key_F10));
        QVERIFY(press(Qt::Key_F, Qt::ShiftModifier));
        QTRY_COMPARE(counted(), 199U);
    }

    void aFoldedMatchIsCountedAndComesIntoView() {
        QVERIFY(openModel());
        const NodeId anchor = document().pending()->cause.anchor;
        QVERIFY(canvas().marks().tallies.at(drawing().standIn(anchor)).pending);
        QVERIFY(press(Qt::Key_F4));
        QVERIFY(isInView(anchor));
        QVERIFY(press(Qt::Key_F10));
        QVERIFY(drawing().boxOf(document().pending()->cause.anchor));
        document().select(anchor);
        QVERIFY(press(Qt::Key_F));
        QCOMPARE(canvas().marks().tallies.at(drawing().standIn(anchor)).changes, 2U);
    }

    void theSelectionHoldsStillWhileAStepIsAnimated() {
        QVERIFY(open(layeredGraphText(40)));
        QVERIFY(press(Qt::Key_F10));
        QVERIFY(reveal("mm_38"));
        const QPoint place = window_->placeOf("mm_38");
        bool moving = false;
        connect(&canvas(), &GraphCanvas::layoutEnded, this, [&] { moving = canvas().isMoving(); });
        QVERIFY(press(Qt::Key_F10));
        QVERIFY(moving);
        QCOMPARE(window_->placeOf("mm_38"), place);
        QTRY_VERIFY(!canvas().isMoving());
        QVERIFY(run("animate"));
        document().undo();
        QVERIFY(window_->settle());
        QVERIFY(!moving);
    }

    void aPanelThatOpensLeavesTheSelectionInView() {
        QVERIFY(openModel());
        QVERIFY(reveal("mm_21"));
        const QRectF box = toQt(drawing().boxOf(node("mm_21"))->rect);
        const double height = canvas().visibleScene().height();
        canvas().lookAt({box.center().x(), box.bottom() + 2 - height / 2}, canvas().zoom());
        QVERIFY(isInView(node("mm_21")));
        QVERIFY(press(Qt::Key_F2));
        QTRY_VERIFY(canvas().visibleScene().height() < height - 20);
        QVERIFY(isInView(node("mm_21")));
    }

    void typingASearchLeavesOnlyTheLastHitUnfolded() {
        QVERIFY(openModel());
        window_->press(Qt::Key_F, Qt::ControlModifier);
        for (const char key : std::string_view("mm_21")) {
            QTest::keyClick(QApplication::focusWidget(), key);
            QVERIFY(window_->settle());
        }
        QVERIFY(isInView(node("mm_21")));
        QVERIFY(!drawing().boxOf(node("mm_2")));
    }

    void searchKnowsFieldsAndExpressions_data() {
        QTest::addColumn<QString>("query");
        QTest::addColumn<QString>("names");
        const auto row = [](const char* query, const char* names) {
            QTest::newRow(query) << query << names;
        };
        row("RELU", "relu");
        row("name:t", "t p_head_weight output");
        row("op:aten.mm", "y");
        row("dtype:float16", "half");
        row("bfloat16 op:relu", "relu");
        row("shape:[*, 6]", "t y relu half");
        row("shape:6, 8", "p_head_weight");
        row("bf16[4, 8]", "x");
        row("module:head", "t y");
        row("head.weight", "p_head_weight");
        row("/^(x|y)$/", "x y");
        row("shape:/^\\[8, \\d/", "t");
        row("/^(?:RELU|half){1,600}\\b/", "relu half");
        row("/(/", "");
    }

    void searchKnowsFieldsAndExpressions() {
        QFETCH(QString, query);
        QFETCH(QString, names);
        const Graph graph =
            forward("x: \"bf16[4, 8][8, 1]cpu\", p_head_weight: \"bf16[6, 8][8, 1]cpu\"",
                    {"t = aten.t.default(p_head_weight)", "y = aten.mm.default(x, t)",
                     "relu = aten.relu.default(y)",
                     "half = aten._to_copy.default(relu, dtype = torch.float16)", "return ()"});
        const auto found = searchNodes(graph, Metadata(graph), query.toStdString());
        QCOMPARE(shown(joined(found, " ", [&](NodeId id) { return graph[id].name; })), names);
        QCOMPARE(problemOfQuery(query.toStdString()).empty(), !names.isEmpty());
    }

    void aFilterNarrowsThePictureAndGivesItBack() {
        QVERIFY(open(layeredGraphText(200)));
        QVERIFY(reveal("relu_90"));
        const std::size_t all = nodesDrawn();
        QVERIFY(press(Qt::Key_N));
        const std::size_t near = nodesDrawn();
        QVERIFY(near < 10);
        QVERIFY(press(Qt::Key_N));
        QVERIFY(nodesDrawn() > near);
        QVERIFY(reveal("mm_3"));
        QVERIFY(isInView(node("mm_3")));
        QVERIFY(press(Qt::Key_P));
        QVERIFY(drawing().standIn(node("relu_50")) && !drawing().standIn(node("relu_91")));
        document().select(node("relu_90"));
        QVERIFY(press(Qt::Key_X));
        QCOMPARE(nodesDrawn(), all);
    }

    void aStubJumpsAndBackAndForwardFollow() {
        QVERIFY(openModel());
        QVERIFY(reveal("permute_1"));
        const auto& boxes = drawing().drawing().boxes;
        const Box stub = *std::ranges::find_if(boxes, [this](const Box& box) {
            return box.isStub() && box.node == node("permute_1");
        });
        QVERIFY(clickTopOf(stub));
        QCOMPARE(document().selection(), stub.farEnds.at(0));
        QVERIFY(isInView(stub.farEnds[0]));
        QVERIFY(press(Qt::Key_Left, Qt::AltModifier));
        COMPARE_TEXT(window_->selectedName(), "permute_1");
        QVERIFY(isInView(node("permute_1")));
        QTest::mouseClick(canvas().viewport(), Qt::ForwardButton);
        QCOMPARE(document().selection(), stub.farEnds[0]);
    }

    void theMinimapLeadsThere() {
        QVERIFY(open(layeredGraphText(40)));
        Minimap& map = canvas().minimap();
        QVERIFY(map.isVisible() && !isInView(node("output")));
        QTest::mouseClick(&map, Qt::LeftButton, {}, {map.width() / 2, map.height() - 2});
        QVERIFY(isInView(node("output")));
        QVERIFY(press(Qt::Key_Space));
        QVERIFY(!map.isVisible());
    }

    void beforeAndAfterAreExportedSideBySide() {
        QVERIFY(open(layeredGraphText(1)));
        QVERIFY(press(Qt::Key_F10));
        QVERIFY(press(Qt::Key_B));
        QXmlStreamReader svg(QByteArray::fromStdString(
            exportDrawing(canvas().picture(), ExportFormat::Svg, document().graph()).bytes));
        QStringList words;
        while (!svg.atEnd())
            if (svg.readNext() == QXmlStreamReader::Characters)
                words << svg.text().trimmed().toString();
        QCOMPARE(words.count("relu"), 2);
        QCOMPARE(words.count("view"), 1);
        QVERIFY(words.indexOf("view") < words.indexOf("before"));
        const QPoint left(canvas().viewport()->width() / 2, 0);
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {}, window_->placeOf("mm_0") - left);
        COMPARE_TEXT(window_->selectedName(), "mm_0");
    }

    void whyNotHereBlamesTheExtraUsers() {
        QVERIFY(open(forwardText(
            "x", {"a = aten.neg.default(x)", "b = aten.relu.default(a)", "c = aten.sin.default(a)",
                  "d = aten.cos.default(a)", "return (b, c, d)"})));
        auto& controller = window_->panel<RuleController>();
        controller.setText(
            "p = CallFunction(aten.relu.default, CallFunction(aten.neg.default, Arg()))\n");
        QTRY_VERIFY(controller.isInUse());
        QVERIFY(reveal("b"));
        QVERIFY(canvas().marks().blamed.empty());
        QVERIFY(press(Qt::Key_F2));
        const std::map<NodeId, QString> expected{
            {node("a"), "has other users"}, {node("c"), "extra user"}, {node("d"), "extra user"}};
        QVERIFY(canvas().marks().blamed == expected);
        QVERIFY(reveal("x"));
        QVERIFY(canvas().marks().blamed.empty());
    }

    void aBlamedNodeIsUnfoldedWhereverItLies() {
        Lines lines{"a = aten.neg.default(x)", "v0 = aten.relu.default(a)"};
        for (int i = 0; i < 600; ++i)
            lines.push_back(fmt::format("v{0} = torch.ops.lib.op{0}.default(v{1})", i + 1, i));
        lines.insert(lines.begin() + 300, "c = aten.sin.default(a)");
        lines.insert(lines.end(), {"d = aten.cos.default(a)", "return (v600, c, d)"});
        QVERIFY(open(forwardText("x", lines)));
        auto& controller = window_->panel<RuleController>();
        controller.setText(
            "p = CallFunction(aten.relu.default, CallFunction(aten.neg.default, Arg()))\n");
        QTRY_VERIFY(controller.isInUse());
        QVERIFY(reveal("v0"));
        QVERIFY(!drawing().boxOf(node("c")));
        QVERIFY(press(Qt::Key_F2));
        QCOMPARE(canvas().marks().blamed.size(), 3U);
        for (const auto& [id, label] : canvas().marks().blamed) QVERIFY(drawing().boxOf(id));
        QVERIFY(isInView(node("c")));
        canvas().setFocus();
        QVERIFY(press(Qt::Key_F, Qt::ShiftModifier));
        QCOMPARE(canvas().marks().tallies.at(drawing().standIn(node("c"))).blamed, 1U);
    }

    void aFileThatFailsAtLaunchLeadsToTheStartPage() {
        MainWindow window(Workers::in(binFolder()), {shown(scratch_.path("missing.txt"))});
        window.show();
        QVERIFY(window.canvas().isVisible());
        QTRY_VERIFY(!window.canvas().isVisible());
        window.files().openPath(shown(samplePath("block_forward")));
        const auto* graphs = window.findChild<QDockWidget*>("Graphs");
        QTRY_VERIFY(graphs->widget()->isVisible() && graphs->isEnabled());
    }

    void noKeyDoesTwoThings() {
        QMap<QKeySequence, QString> uses;
        for (const QAction* action : window_->findChildren<QAction*>()) {
            for (const QKeySequence& key : action->shortcuts()) {
                QVERIFY2(!uses.contains(key), qPrintable(uses[key] + " and " + action->text()));
                uses[key] = action->text();
            }
        }
        QVERIFY(uses.size() > 40);
    }

    void aPanelBehindAnotherRests() {
        QVERIFY(open(layeredGraphText(1)));
        const QWidget* misses = window_->panel<QDockWidget>("Near misses").widget();
        QTRY_VERIFY(!misses->isVisible());
        QVERIFY(press(Qt::Key_F2, Qt::ShiftModifier));
        QVERIFY(misses->isVisible() && misses->hasFocus());
    }

    void withoutASelectionTheGraphIsSummedUp() {
        QVERIFY(open(layeredGraphText(3)));
        const auto* page =
            qobject_cast<QTextBrowser*>(window_->panel<QDockWidget>("Node").widget());
        VERIFY_CONTAINS(page->toPlainText().toStdString(), "12 operations on 2 inputs");
        QVERIFY(press(Qt::Key_F10));
        QTRY_VERIFY(page->toPlainText().contains("11 operations"));
    }

    void theSheetListsTheKeysOfTheMenus() {
        window_->press(Qt::Key_F1);
        const QString text =
            window_->panel<ShortcutSheet>().findChild<QTextBrowser*>()->toPlainText();
        for (const char* part : {"F10", "Ctrl+Z", "Unfold All", "Shift+U", "pointwise"})
            QVERIFY2(text.contains(part), part);
    }

    void theThemeAndTheLayoutAreRemembered() {
        keepLayoutOf(*window_);
        QVERIFY(open(layeredGraphText(1)));
        QVERIFY(run("theme dark"));
        QTRY_VERIFY(canvas().viewport()->grab().toImage().pixelColor(2, 2).lightness() < 60);
        window_->panel<QDockWidget>("Graphs").close();
        window_->close();

        window_ = std::make_unique<DrivenWindow>();
        keepLayoutOf(*window_);
        QCOMPARE(chosenTheme(), ThemeChoice::Dark);
        QVERIFY(open(layeredGraphText(1)));
        QVERIFY(window_->panel<QDockWidget>("Graphs").isHidden());
        QVERIFY(run("reset layout"));
        QTRY_VERIFY(window_->panel<QDockWidget>("Graphs").isVisible());
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::CanvasTest)
#include "CanvasTest.moc"
