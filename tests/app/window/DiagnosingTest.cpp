#include <QAbstractButton>
#include <QCheckBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QStatusBar>
#include <QTextBrowser>
#include <QTimer>
#include <QTreeWidget>

#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Programs.h"
#include "views/inspect/Inspector.h"
#include "views/recording/RecordDialog.h"
#include "views/run/KernelsPanel.h"
#include "views/run/PathBar.h"
#include "views/timeline/TimelineModel.h"
#include "views/verify/VerifierPanel.h"

namespace fxlens::test {

/// What the check of a run found, through keys and the mouse. See make_checked.py.
class DiagnosingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    static std::string fixture(const std::string& name) {
        return projectText("tests/fixtures/recordings/" + name + ".fxlens");
    }
    [[nodiscard]] bool open(const std::string& text = fixture("checked")) {
        return window_->open(scratch_.write("run.fxlens", text));
    }

    LiveDocument& document() { return window_->document(); }
    std::string status() { return window_->statusBar()->currentMessage().toStdString(); }
    QTextBrowser& verifier() { return *window_->panel<VerifierPanel>().findChild<QTextBrowser*>(); }
    std::string nodePanel() { return window_->panel<Inspector>().toPlainText().toStdString(); }
    template <class Widget>
    Widget& ofKernels() {
        return *window_->panel<KernelsPanel>().findChild<Widget*>();
    }

    QList<QAbstractButton*> stages() {
        auto buttons = window_->panel<PathBar>().findChildren<QAbstractButton*>();
        buttons.removeIf([](const QWidget* button) { return !button->isVisible(); });
        return buttons;
    }

    QString path() {
        QStringList texts;
        for (const QAbstractButton* button : stages()) texts << button->text().replace('\n', ": ");
        // Whether a stage's values are the same to the last bit depends on the processor.
        return texts.join(" > ").replace("rounding", "equal");
    }

    void showCompilation(const std::string& id) {
        const OpenFile& file = document().shownFile();
        const auto entry =
            std::ranges::find(file.entries, GroupPath{"compilation " + id}, &GraphEntry::group);
        document().show(file.graphs.at(static_cast<std::size_t>(entry - file.entries.begin())));
    }

    const NodeFlag& flagOf(const std::string& name) {
        return window_->canvas().marks().flags.at(document().graph().find(name));
    }

    static void clickLink(QTextBrowser& page, const QString& text) {
        QTextCursor cursor = page.document()->find(text, 0, QTextDocument::FindWholeWords);
        while (!cursor.isNull() && !cursor.charFormat().isAnchor())
            cursor = page.document()->find(text, cursor, QTextDocument::FindWholeWords);
        QVERIFY(!cursor.isNull());
        cursor.setPosition(cursor.selectionStart() + 1);
        page.setTextCursor(cursor);
        page.ensureCursorVisible();
        QTest::mouseClick(page.viewport(), Qt::LeftButton, {}, page.cursorRect(cursor).center());
    }

    void goToTheWrongKernel() {
        QVERIFY(open());
        window_->press(Qt::Key_F12);
        QVERIFY(window_->settle());
    }

private slots:
    void init() { window_ = std::make_unique<DrivenWindow>(); }
    void cleanup() { window_.reset(); }

    void f12GoesToTheOperatorOfAWrongKernel() {
        goToTheWrongKernel();
        COMPARE_TEXT(status(), "The run first goes wrong in Inductor (lowering and kernels).");
        COMPARE_TEXT(document().shownEntry().name, "forward");
        COMPARE_TEXT(window_->selectedName(), "atan");
        COMPARE_TEXT(flagOf("atan").label, "wrong");
        COMPARE_TEXT(flagOf("atan").beside,
                     Lines{"make_checked.py:17", "return torch.atan(hidden).sum()"});
        QTRY_VERIFY(verifier().isVisible());
        VERIFY_CONTAINS(verifier().toPlainText().toStdString(), "differs in the run");
        QCOMPARE(path(),
                 "Python: eager > Dynamo: not looked at > AOT: equal · run > Passes: equal · run > "
                 "Partition: equal · run > Passes: equal · run > Kernels: differs · run");

        clickLink(verifier(), "cpp_fused_atan_sum_1");
        QTRY_VERIFY(ofKernels<QTreeWidget>().isVisible());
        QCOMPARE(ofKernels<QTreeWidget>().currentItem()->text(1), "wrong: cpp_fused_atan_sum_1");
        QVERIFY(ofKernels<QPlainTextEdit>().toPlainText().contains("tanh"));
    }

    void aStageLeadsToItsFault() {
        QVERIFY(open());
        showCompilation("1/0");
        QVERIFY(stages().at(3)->text().startsWith("Passes\ndiffers"));
        QTest::mouseClick(stages().at(3), Qt::LeftButton);
        const History& history = document().history();
        COMPARE_TEXT(history.step(history.current()).cause.pass.text(), "swap_operands");
        COMPARE_TEXT(window_->selectedName(), "sub");
        const QAbstractItemModel& timeline = *window_->panel<TimelinePanel>().model();
        QTRY_VERIFY(!timeline
                         .match(timeline.index(0, TimelineModel::Check), Qt::DisplayRole,
                                "differs · run", 1, Qt::MatchExactly | Qt::MatchRecursive)
                         .isEmpty());

        showCompilation("2/0");
        stages().at(2)->setFocus();
        window_->press(Qt::Key_Space);
        QCOMPARE(document().history().current(), StepId::Start);
        QTRY_VERIFY(verifier().toPlainText().contains("AOTAutograd (decompositions"));
        VERIFY_CONTAINS(verifier().toPlainText().toStdString(), "hardswish(x) + 1");
    }

    void withoutTheCheckOnlyThePassesAreJudged() {
        QVERIFY(open(fixture("training")));
        QTRY_COMPARE_WITH_TIMEOUT(
            path(),
            "Python: eager > Dynamo: not looked at > AOT: not looked at > Passes: equal · ref > "
            "Partition: not looked at > Passes: equal · ref > Kernels: not looked at",
            30'000);
        QVERIFY(window_->open(samplePath("block_forward")));
        QVERIFY(stages().isEmpty());
    }

    void exportsTheRunsScript() {
        goToTheWrongKernel();
        const std::string script = scratch_.path("fault.py");
        QTimer poll;
        connect(&poll, &QTimer::timeout, this, [&] {
            if (auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget())) {
                auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
                name->setText(shown(script));
                QTest::keyClick(name, Qt::Key_Return);
            }
        });
        poll.start(5);
        for (auto* button : window_->panel<VerifierPanel>().findChildren<QAbstractButton*>())
            if (button->text().contains("Repro")) QTest::mouseClick(button, Qt::LeftButton);
        VERIFY_CONTAINS(readFile(script, 1U << 20U), "torch.ops.aten.atan.default");
        VERIFY_CONTAINS(readFile(script, 1U << 20U), "torch.compile");
    }

    void kernelsAndNodesLeadToEachOther() {
        goToTheWrongKernel();
        VERIFY_CONTAINS(nodePanel(), "cpp_fused_atan_sum_1");
        clickLink(window_->panel<Inspector>(), "show");
        auto& list = ofKernels<QTreeWidget>();
        QTRY_VERIFY(list.isVisible());
        QCOMPARE(list.currentIndex().row(), 2);
        QVERIFY(list.currentItem()->text(3).contains("µs"));
        QCOMPARE(window_->canvas().marks().kernel.size(), 2U);
        clickLink(ofKernels<QTextBrowser>(), "sum_1");
        COMPARE_TEXT(window_->selectedName(), "sum_1");

        QTest::keyClick(&list, Qt::Key_Up);
        COMPARE_TEXT(window_->selectedName(), "mm");
        QVERIFY(ofKernels<QPlainTextEdit>().toPlainText().isEmpty());
        QVERIFY(window_->settle());
        window_->canvas().fit();
        window_->clickNode("exp");
        QCOMPARE(list.currentIndex().row(), 0);
        QVERIFY(ofKernels<QPlainTextEdit>().toPlainText().contains("exp"));
    }

    void groupsNodesByKernel() {
        goToTheWrongKernel();
        const auto frameOf = [this](const char* name) {
            const DrawingIndex& drawing = *window_->canvas().drawing();
            const auto* frame = drawing.parentOf(*drawing.boxOf(document().graph().find(name)));
            return frame ? frame->title : "";
        };
        window_->press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(window_->settle());
        COMPARE_TEXT(frameOf("sum_1"), "cpp_fused_atan_sum_1");
        COMPARE_TEXT(frameOf("mm"), "extern_kernels.mm");
        window_->press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(window_->settle());
        COMPARE_TEXT(frameOf("sum_1"), "");
    }

    void findsWhereNanFirstAppears() {
        QVERIFY(open());
        window_->press(Qt::Key_F12, Qt::ShiftModifier);
        COMPARE_TEXT(document().shownEntry().group, Lines{"compilation 3/0"});
        COMPARE_TEXT(window_->selectedName(), "root");
        VERIFY_CONTAINS(nodePanel(), "they first appear here");
        showCompilation("3/0");
        QTest::mouseClick(stages().back(), Qt::LeftButton);
        COMPARE_TEXT(flagOf("sqrt").label, "first NaN");
        QCOMPARE(window_->canvas().marks().flags.size(), 1U);
    }

    void coloursByErrorAndSaysIt() {
        QVERIFY(open());
        showCompilation("1/0");
        QTest::mouseClick(stages().at(3), Qt::LeftButton);
        window_->press(Qt::Key_7, Qt::ControlModifier);
        const auto markOf = [this](const char* name) {
            return window_->canvas().coloring().marks.at(document().graph().find(name));
        };
        QCOMPARE(markOf("add").shade, 0U);
        QCOMPARE(markOf("sub").shade, kScaleSteps - 1);
        COMPARE_TEXT(markOf("sub").label, "2.0e+00");  // x - y against y - x
        VERIFY_CONTAINS(nodePanel(), "2.0e+00 relative to float64");
    }

    void textOfTheFileStaysText() {
        const QString marked = shown(fixture("checked"))
                                   .replace("cpp_fused_atan_sum_1", "<i>kernel</i>")
                                   .replace("\"message\":\"", "\"message\":\"<u>%2</u>");
        QVERIFY(open(marked.toStdString()));
        window_->press(Qt::Key_F12);
        VERIFY_CONTAINS(verifier().toPlainText().toStdString(), "<i>kernel</i>");
        VERIFY_CONTAINS(verifier().toPlainText().toStdString(), "<u>%2</u>");
        VERIFY_CONTAINS(nodePanel(), "<i>kernel</i>");
        VERIFY_CONTAINS(stages().back()->toolTip().toStdString(), "&lt;u&gt;%2");
    }

    void theRecordDialogChecksUnlessTold() {
        // The launcher stands in for Python, and keeps the request that follows the package.
        const std::string request = scratch_.path("request");
        const std::string launcher = scratch_.write(
            "launcher.sh",
            "read -r package\necho '{\"type\":\"ready\",\"version\":1}'\nhead -n 1 > " + request +
                ".part\nmv " + request + ".part " + request + "\n");
        window_->press(Qt::Key_R, Qt::ControlModifier | Qt::ShiftModifier);
        auto& dialog = window_->panel<RecordDialog>();
        window_->panel<QLineEdit>("record/command").setText("python train.py");
        window_->panel<QLineEdit>("record/launcher").setText(shown("sh " + launcher));
        window_->panel<QLineEdit>("record/output").setText(shown(scratch_.path("new.fxlens")));
        auto& timing = window_->panel<QCheckBox>("record/profile");
        QTest::keyClick(&timing, Qt::Key_Space);
        QTest::keyClick(&dialog, Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(shown(request)) && !dialog.isRecording(), 60'000);
        QTest::keyClick(&timing, Qt::Key_Space);  // it is remembered
        for (const char* option :
             {R"("check":true)", R"("check_tracing":false)", R"("profile":true)"})
            VERIFY_CONTAINS(readFile(request, 1U << 20U), option);
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::DiagnosingTest)
#include "DiagnosingTest.moc"
