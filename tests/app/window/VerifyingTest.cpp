#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QStatusBar>
#include <QTableView>
#include <QTextBrowser>
#include <QToolButton>

#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "views/rules/RuleController.h"
#include "views/timeline/TimelineModel.h"
#include "views/verify/VerifierPanel.h"

namespace fxlens::test {

/// Verdicts, the counterexample and the reproducer, through keys and the mouse.
class VerifyingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    VerdictController& controller() { return window_->panel<VerdictController>(); }
    const History& history() { return window_->document().history(); }
    std::string status() { return window_->statusBar()->currentMessage().toStdString(); }

    template <class Widget>
    Widget& part(const QString& name = {}) {
        return *window_->panel<VerifierPanel>().findChild<Widget*>(name);
    }

    QToolButton& exportButton() {
        const auto buttons = window_->panel<VerifierPanel>().findChildren<QToolButton*>();
        return **std::ranges::find_if(
            buttons, [](const QToolButton* button) { return button->text().contains("Repro"); });
    }

    std::string checkOfRow(const QString& start) {
        const QAbstractItemModel& model = *window_->panel<TimelinePanel>().model();
        const QModelIndex row = model
                                    .match(model.index(0, 0), Qt::DisplayRole, start, 1,
                                           Qt::MatchStartsWith | Qt::MatchRecursive)
                                    .value(0);
        return row.siblingAtColumn(TimelineModel::Check).data().toString().toStdString();
    }

    /// Runs a rule that drops an `abs` at three places, each fed by one of `feeds`.
    void dropEachAbs(const Lines& feeds) {
        Lines lines;
        for (std::size_t i = 0; i < feeds.size(); ++i)
            for (const std::string& line :
                 {fmt::format("f{} KIND = aten.{}.default(x)", i, feeds[i]),
                  fmt::format("a{0} KIND = aten.abs.default(f{0})", i),
                  fmt::format("n{0} KIND = aten.neg.default(a{0})", i)})
                lines.push_back(
                    shown(line).replace(" KIND", R"(: "f32[4, 8][8, 1]cpu")").toStdString());
        lines.emplace_back("return (n0, n1, n2)");
        QVERIFY(window_->open(
            scratch_.write("graph.txt", forwardText(R"(x: "f32[4, 8][8, 1]cpu")", lines))));
        auto& rules = window_->panel<RuleController>();
        rules.setText(
            "def drop_abs(x): return -x.abs()\n"
            "def negated(x): return -x\n"
            "register_replacement(drop_abs, negated, [torch.empty(4)], fwd_only, "
            "PatternMatcherPass())");
        QTRY_VERIFY(rules.isInUse());
        window_->press(Qt::Key_F5);
        QTRY_COMPARE(history().size(), 4U);
    }

    void goToTheWrongFiring() {
        dropEachAbs({"sigmoid", "tanh", "exp"});
        window_->press(Qt::Key_F12);
        QTRY_VERIFY(controller().counterexample());
    }

private slots:
    void init() { window_ = std::make_unique<DrivenWindow>(); }
    void cleanup() { window_.reset(); }

    void eachRowGetsItsVerdict() {
        dropEachAbs({"sigmoid", "tanh", "exp"});
        QTRY_COMPARE(shown(checkOfRow("n0")), "equal");
        COMPARE_TEXT(checkOfRow("n1"), "differs");
        COMPARE_TEXT(checkOfRow("n2"), "equal");
    }

    void showsTheCounterexampleOfTheFirstWrongStep() {
        goToTheWrongFiring();
        QCOMPARE(history().depth(history().current()), 2U);
        VERIFY_CONTAINS(status(), "drop_abs at n1");
        QTRY_VERIFY(part<HeatMap>().isVisible());
        VERIFY_CONTAINS(part<QTextBrowser>().toPlainText().toStdString(), "a1 = aten.abs");
        QCOMPARE(part<QComboBox>().itemText(2), "Input f1: f32[4, 8]");

        // It starts at the largest difference, where only the signs disagree.
        const auto shownElement = [this] {
            return part<QTableView>().currentIndex().data().toDouble();
        };
        const double after = shownElement();
        QVERIFY(after > 0.5);
        QTest::keyClick(&part<QComboBox>(), Qt::Key_Up);
        QCOMPARE(shownElement(), -after);

        QTest::mouseClick(&part<HeatMap>(), Qt::LeftButton, {}, {3, 3});
        QVERIFY(part<QLabel>("chosenElement").text().startsWith("At [0, 0]"));

        window_->press(Qt::Key_F10, Qt::ShiftModifier);
        QVERIFY(!part<HeatMap>().isVisible() && !exportButton().isEnabled());
    }

    void exportsAReproducer() {
        goToTheWrongFiring();
        const std::string path = scratch_.path("wrong.py");
        QTimer poll;
        connect(&poll, &QTimer::timeout, this, [&] {
            if (auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget())) {
                auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
                name->setText(shown(path));
                QTest::keyClick(name, Qt::Key_Return);
            }
        });
        poll.start(5);
        QTest::mouseClick(&exportButton(), Qt::LeftButton);
        VERIFY_CONTAINS(readFile(path, 1U << 20U),
                        "def before(f1):\n    a1 = torch.ops.aten.abs.default(f1)\n");
    }

    void saysThatNoStepIsWrong() {
        dropEachAbs({"sigmoid", "relu", "exp"});
        window_->press(Qt::Key_F12);
        QTRY_VERIFY(
            status().starts_with("No step is found wrong. 3 steps: 3 equal. Not looked at"));
        QCOMPARE(history().depth(history().current()), 3U);
    }

    void saysThatARecordingIsCutOff() {
        const std::string whole = projectText("tests/fixtures/recordings/broken.fxlens");
        QVERIFY(window_->open(
            scratch_.write("cut.fxlens", whole.substr(0, whole.find(R"("edits":)")))));
        window_->press(Qt::Key_F12);
        QTRY_VERIFY(status().starts_with("The answer is incomplete: the recording is cut off"));
    }

    void findsTheWrongStepOfARecording() {
        QVERIFY(window_->open(projectPath("tests/fixtures/recordings/broken.fxlens")));
        window_->press(Qt::Key_F12);
        QTRY_VERIFY(contains(status(), "sum_other_axis"));
        VERIFY_CONTAINS(part<QTextBrowser>().toPlainText().toStdString(),
                        "is f32[5], where it was f32[3]");
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::VerifyingTest)
#include "VerifyingTest.moc"
