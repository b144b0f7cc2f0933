#include <QClipboard>
#include <QInputDialog>
#include <QToolButton>

#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Graphs.h"
#include "views/rules/AnalysisPanels.h"
#include "views/rules/AttemptView.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/RuleEditor.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens::test {
namespace {

QString textOf(const QAbstractItemModel& model, const QModelIndex& parent = {}) {
    QString text;
    for (int row = 0; row < model.rowCount(parent); ++row) {
        for (int column = 0; column < model.columnCount(parent); ++column)
            text += model.index(row, column, parent).data().toString() + "|";
        text += "\n" + textOf(model, model.index(row, 0, parent));
    }
    return text;
}

}  // namespace

class RulesTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;

    LiveDocument& document() { return window_->document(); }
    RuleController& controller() { return window_->panel<RuleController>(); }
    void select(const std::string& name) { document().select(document().graph().find(name)); }

    template <class Panel>
    QString rows() {
        return textOf(*window_->panel<Panel>().model());
    }

    [[nodiscard]] bool openExamples() {
        window_->press(Qt::Key_L, Qt::ControlModifier);
        window_->panel<RuleEditor>().openFile(
            QString::fromStdString(projectPath("resources/patterns/examples.py")));
        return QTest::qWaitFor([this] { return controller().isInUse() && !controller().isBusy(); },
                               30'000);
    }

private slots:
    void init() {
        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(window_->open(samplePath("block_forward")));
    }
    void cleanup() { window_.reset(); }

    void matchesAndErrorsFollowTheTyping() {
        window_->press(Qt::Key_L, Qt::ControlModifier);
        auto& edit = window_->panel<PythonEdit>();
        QVERIFY(edit.hasFocus());
        QTest::keyClicks(&edit, "p = CallFunction(aten.rsqrt.d");
        QVERIFY(QApplication::activePopupWidget());
        QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
        QCOMPARE(edit.toPlainText(), "p = CallFunction(aten.rsqrt.default");
        QTRY_COMPARE(controller().problem().cause, "'(' is never closed");
        QCOMPARE(edit.extraSelections().size(), 1);
        QTest::keyClicks(&edit, ", KeywordArg('v'))");
        QTRY_VERIFY(rows<MatchesPanel>().contains("rsqrt|v = add: f32[8, 128, 1]"));
        QCOMPARE(edit.extraSelections().size(), 0);
    }

    void aNearMissHasAHintAndCanBeSteppedThrough() {
        QVERIFY(openExamples());
        window_->press(Qt::Key_F2, Qt::ShiftModifier);
        QTRY_VERIFY(rows<NearMissPanel>().contains(
            "scale_rows|mul|2 of 2|It matches if the operands of mul are swapped."));

        select("mul");
        window_->press(Qt::Key_F2);
        auto& attempt = window_->panel<AttemptView>();
        QVERIFY(attempt.isVisible());
        QVERIFY(
            attempt.explanation().contains("arg0_1 is an input, but the rule wants aten.rsqrt"));
        COMPARE_TEXT(window_->selectedName(), "arg0_1");
        QVERIFY(window_->panel<MatchPanel>().toPlainText().contains("operands of mul are swapped"));
        window_->press(Qt::Key_Up);
        QVERIFY(attempt.explanation().contains("mul fits"));

        QTest::mouseClick(attempt.findChildren<QToolButton*>().back(), Qt::LeftButton);
        QVERIFY(QGuiApplication::clipboard()->text().contains(
            "scale_rows = CallFunction(aten.mul.Tensor"));
    }

    void aRunOfTheEditorsRulesStopsAtABreakpoint() {
        QVERIFY(openExamples());
        select("exp");
        window_->press(Qt::Key_F9);
        window_->press(Qt::Key_F5);
        QTRY_VERIFY(
            window_->panel<MatchPanel>().toPlainText().contains("breakpoint on the node exp"));
        window_->press(Qt::Key_F10);
        QVERIFY(document().graph().find("exp") == NodeId::None);
        VERIFY_CONTAINS(joined(linesOf(document().graph()), "\n"),
                        "example.scaled_softmax.default(view_5, 0.125)");

        window_->press(Qt::Key_F10, Qt::ShiftModifier);
        window_->press(Qt::Key_F8);
        QVERIFY(rows<TimelinePanel>().contains("or: div"));
    }

    void markedNodesBecomeAPattern() {
        for (const char* name : {"sum_1", "exp"}) {
            select(name);
            window_->press(Qt::Key_M, Qt::ControlModifier);
        }
        window_->press(Qt::Key_M, Qt::ControlModifier | Qt::ShiftModifier);
        QTRY_VERIFY(rows<MatchesPanel>().contains("sum_1|sub = sub: f32[8, 4, 128, 128]"));
    }

    void editsByHandAreSteps() {
        const Lines before = linesOf(document().graph());
        const auto answer = [this](Qt::Key key, const QString& text) {
            QTimer poll;
            connect(&poll, &QTimer::timeout, this, [this, text] {
                auto* dialog = window_->findChild<QInputDialog*>();
                if (!dialog || !dialog->isVisible()) return;
                dialog->setTextValue(text);
                QTest::keyClick(dialog, Qt::Key_Return);
            });
            poll.start(10);
            window_->press(key, Qt::ControlModifier);
            window_->activateWindow();
            return QTest::qWaitForWindowActive(window_.get());
        };
        select("relu");
        QVERIFY(answer(Qt::Key_K, "aten.tanh.default(view_13)"));
        VERIFY_CONTAINS(joined(linesOf(document().graph()), "\n"),
                        "relu = aten.tanh.default(view_13)");
        window_->press(Qt::Key_Delete);
        QVERIFY(document().graph().find("relu") != NodeId::None);
        QVERIFY(answer(Qt::Key_U, "view_13"));
        window_->press(Qt::Key_Delete);
        QVERIFY(document().graph().find("relu") == NodeId::None);
        for (int i = 0; i < 3; ++i) window_->press(Qt::Key_Z, Qt::ControlModifier);
        COMPARE_TEXT(linesOf(document().graph()), before);
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::RulesTest)
#include "RulesTest.moc"
