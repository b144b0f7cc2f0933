#include <QLineEdit>
#include <QToolBar>

#include "core/ir/print/ReadablePrinter.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/core/layout/Models.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "views/inspect/Inspector.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens::test {

/// The main job, through keys and the mouse: open, look, step, undo, redo.
class DebuggingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    LiveDocument& document() { return window_->document(); }
    std::string text() { return printReadable(document().graph()); }
    std::size_t depth() { return document().history().depth(document().history().current()); }
    bool openLayers(int layers) {
        return window_->open(scratch_.write("layers.txt", layeredGraphText(layers)));
    }

private slots:
    void init() { window_ = std::make_unique<DrivenWindow>(); }
    void cleanup() { window_.reset(); }

    void opensStepsUndoesAndRedoes() {
        QVERIFY(window_->open(samplePath("block_joint")));
        const std::string opened = text();
        const NodeId anchor = document().pending()->cause.anchor;
        QCOMPARE(window_->canvas().marks().pendingAnchor, anchor);
        QVERIFY(window_->panel<MatchPanel>().toPlainText().contains("pointless_view"));

        window_->press(Qt::Key_F10);
        QVERIFY(window_->settle());
        const std::string stepped = text();
        QVERIFY(!document().graph().contains(anchor));
        const Drawing::Box* ghost = window_->canvas().drawing()->boxOf(anchor);
        QVERIFY(ghost->removed);
        QVERIFY(window_->canvas().visibleScene().contains(toQt(ghost->rect)));

        window_->press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(window_->settle());
        COMPARE_TEXT(text(), opened);
        QCOMPARE(document().pending()->cause.anchor, anchor);
        QVERIFY(!window_->canvas().drawing()->boxOf(anchor)->removed);

        window_->press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
        COMPARE_TEXT(text(), stepped);
    }

    void theToolBarSteps() {
        QVERIFY(openLayers(2));
        for (QAction* action : window_->toolBar().actions())
            if (action->iconText() == "Step")
                QTest::mouseClick(window_->toolBar().widgetForAction(action), Qt::LeftButton);
        QCOMPARE(document().graph().find("view_1"), NodeId::None);
    }

    void aSkippedMatchSurvivesTheRestOfTheRun() {
        QVERIFY(openLayers(3));
        window_->press(Qt::Key_F8);
        window_->press(Qt::Key_F5);
        QTRY_VERIFY(!document().pending());
        QVERIFY(document().graph().find("view_2") != NodeId::None);
        QCOMPARE(document().graph().find("view_1"), NodeId::None);
        QCOMPARE(document().graph().find("view_0"), NodeId::None);
    }

    void escapeStopsALongRun() {
        QVERIFY(openLayers(10'000));
        QTest::keyClick(window_.get(), Qt::Key_F5);
        QTest::keyClick(window_.get(), Qt::Key_Escape);
        QVERIFY(window_->settle());
        QVERIFY(document().pending());
        const std::size_t stoppedAt = depth();
        window_->press(Qt::Key_F10);
        QCOMPARE(depth(), stoppedAt + 1);
    }

    void theTimelineGoesBackToTheStart() {
        QVERIFY(openLayers(3));
        const std::string opened = text();
        window_->press(Qt::Key_F6);
        QTRY_COMPARE(depth(), 3U);
        QTRY_VERIFY(window_->panel<TimelinePanel>().model()->rowCount() > 1);
        auto& timeline = window_->panel<TimelinePanel>();
        QTest::mouseClick(timeline.viewport(), Qt::LeftButton, {},
                          timeline.visualRect(timeline.model()->index(0, 0)).center());
        QTRY_COMPARE(depth(), 0U);
        COMPARE_TEXT(text(), opened);
    }

    void aClickedNodeIsInspectedAndArrowsWalkItsEdges() {
        QVERIFY(window_->open(samplePath("mlp_flex_gemm")));
        window_->press(Qt::Key_Space);
        window_->clickNode("permute");
        const QString facts = window_->panel<Inspector>().toPlainText();
        for (const char* fact :
             {"bfloat16", "[1024, 4096]", "[1, 1024]", "cpu", "arg1_1", "flex_gemm", "models.py"})
            QVERIFY2(facts.contains(fact), fact);
        window_->press(Qt::Key_Down);
        COMPARE_TEXT(window_->selectedName(), "flex_gemm");
        window_->press(Qt::Key_Return);
        COMPARE_TEXT(document().graph().name(document().subgraph()), "flex_gemm_body_graph_0");
        window_->press(Qt::Key_Backspace);
        QCOMPARE(document().subgraph(), SubgraphId::Root);
    }

    void searchBringsEachResultIntoView() {
        QVERIFY(openLayers(60));
        window_->press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(QApplication::focusWidget(), "relu_4");
        COMPARE_TEXT(window_->selectedName(), "relu_4");
        window_->press(Qt::Key_Return);
        COMPARE_TEXT(window_->selectedName(), "relu_40");
        QVERIFY(window_->canvas().viewport()->rect().contains(window_->placeOf("relu_40")));
    }

    void draggingPansAndKeysZoom() {
        QVERIFY(openLayers(60));
        GraphCanvas& canvas = window_->canvas();
        document().reveal(document().graph().find("mm_30"));
        const QPoint before = window_->placeOf("mm_30");
        QTest::mousePress(canvas.viewport(), Qt::LeftButton, {}, {20, 200});
        QTest::mouseMove(canvas.viewport(), {20, 100});
        QTest::mouseRelease(canvas.viewport(), Qt::LeftButton, {}, {20, 100});
        QCOMPARE(window_->placeOf("mm_30").y(), before.y() - 100);
        COMPARE_TEXT(window_->selectedName(), "mm_30");
        const double zoom = canvas.zoom();
        window_->press(Qt::Key_Minus);
        QVERIFY(canvas.zoom() < zoom);
    }

    void aDeadLayoutWorkerCostsOneMessage() {
        window_ = std::make_unique<DrivenWindow>(Workers{.layout = {"false"}});
        QVERIFY(window_->open(scratch_.write("tangle.txt", tangleText(3))));
        window_->press(Qt::Key_F10);
        QVERIFY(window_->settle());
        QCOMPARE(window_->messages().text().count("Laid out without dot"), 1);
        QVERIFY(window_->canvas().drawing()->boxOf(document().graph().find("a_2")));
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::DebuggingTest)
#include "DebuggingTest.moc"
