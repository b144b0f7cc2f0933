#include <QInputDialog>
#include <QLineEdit>
#include <QTemporaryDir>

#include "core/base/Files.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Graphs.h"
#include "views/inspect/CodePanel.h"
#include "views/inspect/Inspector.h"
#include "views/inspect/ProblemsPanel.h"

using namespace fxlens;
using namespace fxlens::test;

class MetadataTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;
    std::unique_ptr<DrivenWindow> window_;

    bool open(const std::string& text) {
        const std::string path = folder_.filePath("graph.txt").toStdString();
        writeFile(path, text);
        return window_->open(path);
    }

    bool openProduct(const std::string& rows = "4") {
        return open(
            forwardText("x: \"f32[" + rows + ", 8][8, 1]cpu\", " + R"(w: "f32[6, 8][8, 1]cpu")",
                        {"t = aten.t.default(w)",
                         "mm: \"f32[" + rows + ", 6][6, 1]cpu\" = aten.mm.default(x, t)",
                         "row = aten.select.int(mm, 0, 1)", "return (row,)"}));
    }

    std::string shapeOf(const std::string& name) {
        if (!window_->settle()) return "not drawn";
        return window_->canvas().drawing()->boxOf(window_->document().graph().find(name))->shape;
    }

    std::string inspected() {
        return window_->panel<Inspector>().toPlainText().simplified().toStdString();
    }

    std::string problems() {
        const QAbstractItemModel& model = *window_->panel<ProblemsPanel>().model();
        std::string text;
        for (int row = 0; row < model.rowCount(); ++row)
            text += model.index(row, 0).data().toString().toStdString();
        return text;
    }

    QInputDialog* dialog() {
        for (auto* each : window_->findChildren<QInputDialog*>())
            if (each->isVisible()) return each;
        return nullptr;
    }

    bool answer(const char* text) {
        if (!dialog()) return false;
        auto* line = dialog()->findChild<QLineEdit*>();
        line->selectAll();
        QTest::keyClicks(line, text);
        QTest::keyClick(line, Qt::Key_Return);
        if (dialog()) return true;
        window_->activateWindow();
        return QTest::qWaitForWindowActive(window_.get());
    }

private slots:
    void init() { window_ = std::make_unique<DrivenWindow>(); }
    void cleanup() { window_.reset(); }

    void showsDerivedValuesWhereTheFileStatesNone() {
        QVERIFY(openProduct());
        COMPARE_TEXT(shapeOf("t"), "f32[8, 6]");
        window_->clickNode("t");
        VERIFY_CONTAINS(inspected(), "stride [1, 8] derived");
        VERIFY_CONTAINS(inspected(), "layout dense, permuted");
        VERIFY_CONTAINS(inspected(), "Where [i, j] lies in storage 0 8 16 24 32 … 1 9");
        window_->clickNode("mm");
        VERIFY_CONTAINS(inspected(), "shape [4, 6] stated");
        VERIFY_CONTAINS(inspected(), "bytes 96 B work 384 FLOP");
        window_->clickNode("row");
        VERIFY_CONTAINS(inspected(), "offset 6 derived");
    }

    void highlightsAliasesOnClick() {
        QVERIFY(openProduct());
        window_->clickNode("row");
        auto& inspector = window_->panel<Inspector>();
        QVERIFY(inspector.find("highlight"));
        QTest::mouseClick(inspector.viewport(), Qt::LeftButton, {},
                          inspector.cursorRect().center() - QPoint(10, 0));
        const Graph& graph = window_->document().graph();
        QCOMPARE(window_->canvas().marks().aliases,
                 (std::vector{graph.find("mm"), graph.find("row")}));
        window_->clickNode("t");
        QVERIFY(window_->canvas().marks().aliases.empty());
    }

    void coloursByKey() {
        QVERIFY(openProduct());
        const Coloring& coloring = window_->canvas().coloring();
        window_->press(Qt::Key_2, Qt::ControlModifier);
        QCOMPARE(coloring.marks.size(), 1U);
        COMPARE_TEXT(coloring.legend.back(), "up to 384 FLOP");
        window_->press(Qt::Key_4, Qt::ControlModifier);
        COMPARE_TEXT(coloring.legend, "float32: 5 nodes");
        window_->press(Qt::Key_5, Qt::ControlModifier);
        COMPARE_TEXT(coloring.legend, "in w: 2 nodes\nin mm: 2 nodes");
    }

    void bindsASymbolUndoably() {
        QVERIFY(openProduct("s0"));
        window_->press(Qt::Key_B, Qt::ControlModifier);
        QVERIFY(answer("s1=3"));
        QVERIFY(dialog()->labelText().contains("no input of this graph has the symbol s1"));
        QVERIFY(answer("s0=32"));
        COMPARE_TEXT(shapeOf("mm"), "f32[32, 6]");
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        COMPARE_TEXT(shapeOf("mm"), "f32[s0, 6]");
    }

    void aChangedInputFlowsThrough() {
        QVERIFY(openProduct());
        window_->clickNode("x");
        window_->press(Qt::Key_I, Qt::ControlModifier);
        QVERIFY(answer("20, 8"));
        COMPARE_TEXT(shapeOf("mm"), "f32[20, 6]");
        COMPARE_TEXT(problems(), "");
        window_->press(Qt::Key_I, Qt::ControlModifier);
        QVERIFY(answer("f32[20, 9]"));
        COMPARE_TEXT(problems(),
                     "'mm' would fail: the shapes [20, 9] and [8, 6] cannot be multiplied");
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        COMPARE_TEXT(shapeOf("mm"), "f32[4, 6]");
        COMPARE_TEXT(problems(), "");
    }

    void listsAndRefreshesStaleMetadata() {
        QVERIFY(open(forwardText(R"(x: "f32[4][1]cpu")",
                                 {R"(y: "bf16[4][1]cpu" = aten.sin.default(x))", "return (y,)"})));
        COMPARE_TEXT(problems(),
                     "'y' has a stale dtype: bfloat16 is stated, but its inputs give float32");
        auto& panel = window_->panel<ProblemsPanel>();
        QTRY_VERIFY(panel.isVisible());
        QTest::mouseClick(panel.viewport(), Qt::LeftButton, {},
                          panel.visualRect(panel.model()->index(0, 0)).center());
        VERIFY_CONTAINS(inspected(), "dtype bfloat16 stated, stale float32 derived");
        for (QAction* action : window_->findChildren<QAction*>())
            if (action->text().startsWith("Refresh Stale")) action->trigger();
        COMPARE_TEXT(problems(), "");
        COMPARE_TEXT(shapeOf("y"), "f32[4]");
    }

    void drawsTheOperatorThatIsFunctionalized() {
        QVERIFY(open(forwardText(
            "x",
            {"y = torch.ops.higher_order.auto_functionalized_v2(torch.ops.mylib.scale.default, "
             "_all_bases = [x])",
             "return (y,)"})));
        COMPARE_TEXT(
            window_->canvas().drawing()->boxOf(window_->document().graph().find("y"))->title,
            "mylib.scale (functional)");
    }

    void leadsToAMatchThatIsOutOfView() {
        Lines lines;
        for (int i = 0; i < 80; ++i) {
            const std::string input = "(x" + std::to_string(i);
            lines.push_back(
                "x" + std::to_string(i + 1) + R"(: "f32[4][1]cpu" = aten.)" +
                (i == 60 ? "view.default" + input + ", [4])" : "sin.default" + input + ")"));
        }
        lines.emplace_back("return (x80,)");
        QVERIFY(open(forwardText(R"(x0: "f32[4][1]cpu")", lines)));
        GraphCanvas& canvas = window_->canvas();
        QVERIFY(!canvas.nextMatchHint().isEmpty());
        QTest::mouseClick(canvas.viewport(), Qt::LeftButton, {},
                          canvas.nextMatchHint().center().toPoint());
        QVERIFY(canvas.nextMatchHint().isEmpty());
        QVERIFY(canvas.viewport()->rect().contains(window_->placeOf("x61")));

        auto& code = window_->panel<CodePanel>();
        code.scrollToTop();
        window_->press(Qt::Key_F10);
        QVERIFY(code.viewport()->rect().intersects(code.visualRect(code.model()->index(61, 0))));
    }
};

QTEST_MAIN(MetadataTest)
#include "MetadataTest.moc"
