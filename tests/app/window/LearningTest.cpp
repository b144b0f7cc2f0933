#include <QClipboard>
#include <QDockWidget>
#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>
#include <QTextBlock>

#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Programs.h"
#include "views/common/Text.h"
#include "views/inspect/CodePanel.h"
#include "views/learn/LearnPanel.h"
#include "views/learn/ProseView.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/RuleController.h"
#include "views/timeline/MatchPanel.h"

namespace fxlens::test {

class LearningTest : public QObject {
    Q_OBJECT

    Scratch settings_;
    std::unique_ptr<DrivenWindow> window_;

    LiveDocument& document() { return window_->document(); }
    LearnPanel& panel() { return window_->panel<LearnPanel>(); }
    LessonController& controller() { return panel().controller(); }
    PythonEdit& editor() { return *window_->panel<QDockWidget>("Rules").findChild<PythonEdit*>(); }
    QLineEdit& answer() { return *panel().findChild<QLineEdit*>(); }
    ProseView& prose() {
        auto& page = window_->panel<ProseView>("page");
        return page.isVisible() ? page : window_->panel<ProseView>("contents");
    }
    QString text() { return prose().toPlainText(); }

    [[nodiscard]] bool settle() {
        QApplication::processEvents();
        const auto idle = [this] {
            return !controller().isBusy() && !window_->panel<RuleController>().isBusy();
        };
        return QTest::qWaitFor(idle, 60'000) && window_->settle();
    }

    [[nodiscard]] bool click(const QString& label) {
        for (QPushButton* button : window_->findChildren<QPushButton*>())
            if (button->isVisible() && button->text().startsWith(label)) {
                QTest::mouseClick(button, Qt::LeftButton);
                return settle();
            }
        return false;
    }

    /// The last link with that destination.
    [[nodiscard]] bool clickLink(const QString& destination) {
        ProseView& view = prose();
        for (QTextBlock block = view.document()->lastBlock(); block.isValid();
             block = block.previous())
            for (const QTextLayout::FormatRange& piece : block.textFormats()) {
                if (piece.format.anchorHref() != destination) continue;
                QTextCursor cursor(block);
                cursor.setPosition(block.position() + piece.start + 1);
                view.setTextCursor(cursor);
                QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.cursorRect().center());
                return settle();
            }
        return false;
    }

    [[nodiscard]] bool openLesson(int number) {
        window_->press(Qt::Key_F1, Qt::ShiftModifier);
        return settle() && clickLink(QString("lesson:%1").arg(number - 1));
    }

    void replaceByTyping(const QString& old, const QString& with) {
        editor().moveCursor(QTextCursor::Start);
        QVERIFY(editor().find(old));
        QTest::keyClicks(&editor(), with);
        if (QWidget* completions = QApplication::activePopupWidget()) completions->hide();
    }

    /// Answers the file dialog that `open` brings up.
    [[nodiscard]] bool choose(const std::string& path, const std::function<void()>& open) {
        QTimer poll;
        connect(&poll, &QTimer::timeout, this, [&] {
            auto* dialog = window_->findChild<QFileDialog*>();
            if (!dialog || !dialog->isVisible()) return;
            auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
            name->setText(toQt(path));
            QTest::keyClick(name, Qt::Key_Return);
        });
        poll.start(10);
        open();
        window_->activateWindow();
        return QTest::qWaitForWindowActive(window_.get()) && settle();
    }

private slots:
    void initTestCase() {
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, toQt(settings_.path("")));
        QApplication::setOrganizationName("fxlens");
    }
    void init() {
        QSettings().clear();
        window_ = std::make_unique<DrivenWindow>();
    }
    void cleanup() { window_.reset(); }

    void aStudentGoesFromTheStartPageThroughEveryLesson() {
        QVERIFY(!panel().isVisible());
        QVERIFY(click("Learn graph rewriting"));
        QVERIFY(clickLink("lesson:0"));
        int solved = 0;
        while (prose().objectName() == "page") {
            QVERIFY(click("Check"));
            QVERIFY2(text().contains("Not yet."), qPrintable(text()));
            const QString solution =
                toQt(learn::solutionOf(*controller().lesson(), controller().page()));
            if (answer().isVisible()) {
                QTest::keyClicks(&answer(), solution);
                QTest::keyClick(&answer(), Qt::Key_Return);
            } else {
                QGuiApplication::clipboard()->setText(solution);
                QTest::keyClick(&editor(), Qt::Key_A, Qt::ControlModifier);
                QTest::keyClick(&editor(), Qt::Key_V, Qt::ControlModifier);
                window_->press(Qt::Key_Return, Qt::ControlModifier | Qt::ShiftModifier);
            }
            QVERIFY(settle());
            QVERIFY2(text().contains("Exercise, solved."), qPrintable(text()));
            ++solved;
            QVERIFY(click("Next") || click("Finish"));
        }
        QCOMPARE(solved, 26);
        QCOMPARE(text().count("✓ done"), 10);
        QCOMPARE(document().files().size(), 1U);
        QCOMPARE(window_->panel<MessageBar>().text(), "");
    }

    void linksDriveTheWindow() {
        QVERIFY(openLesson(7));
        QVERIFY(clickLink("do:continue"));
        QTRY_COMPARE(document().history().line().size(), 2U);
        QVERIFY(clickLink("do:first-wrong"));
        QTRY_COMPARE(document().history().depth(document().history().current()), 1U);
        QVERIFY(click("Next"));
        QVERIFY(!document().history().canUndo());
        QVERIFY(clickLink("why:permute_5"));
        QVERIFY(window_->panel<MatchPanel>().toPlainText().contains("The check refuses"));
        window_->press(Qt::Key_F10);
        QVERIFY(clickLink("node:permute_3"));
        QVERIFY(document().graph().contains(document().selection()));
        COMPARE_TEXT(window_->selectedName(), "permute_3");

        const QWidget* code = window_->panel<CodePanel>().viewport();
        QVERIFY(openLesson(5) && code->visibleRegion().isEmpty());
        QVERIFY(clickLink("panel:Code") && !code->visibleRegion().isEmpty());
        QVERIFY(openLesson(1));
        QVERIFY(click("Next") && click("Hint") && clickLink("color:flops"));
        QCOMPARE(window_->canvas().coloring().by, ColorBy::Flops);

        QVERIFY(openLesson(8) && click("Next") && clickLink("do:step"));
        QVERIFY(document().graph().find("flex_gemm") != NodeId::None);
        QVERIFY(openLesson(4) && clickLink("code:fuse_bias"));
        QVERIFY(editor().textCursor().block().text().startsWith("def fuse_bias"));
    }

    void aLessonsRecordingKeepsItsVerdicts() {
        QVERIFY(openLesson(9) && clickLink("do:first-wrong"));
        QTRY_COMPARE(document().history().depth(document().history().current()), 2U);
        QCOMPARE(document().shownFile().graphs.size(), 2U);
        QVERIFY(click("Next") && click("Next") && clickLink("do:first-wrong"));
        QTRY_COMPARE(document().history().depth(document().history().current()), 3U);
    }

    void everyVerbAndPanelOfALinkExists() {
        for (const std::string_view name : learn::kPanels)
            QVERIFY2(window_->findChild<QDockWidget*>(toQt(name)), std::string(name).c_str());
        QVERIFY(openLesson(7));
        const auto depthAfter = [this](const char* verb) {
            emit panel().linkFollowed({learn::Link::Kind::Do, verb});
            return settle() ? document().history().depth(document().history().current()) : 99;
        };
        QCOMPARE(depthAfter("skip"), 1U);
        QCOMPARE(depthAfter("step"), 2U);
        QCOMPARE(depthAfter("back"), 1U);
        QCOMPARE(depthAfter("restart"), 0U);
    }

    void aWrongAnswerGetsFeedbackAndWorkIsRemembered() {
        QVERIFY(openLesson(1));
        document().reveal(document().graph().find("addmm"));
        QVERIFY(window_->settle());
        window_->clickNode("addmm");
        QVERIFY(click("Add Selected") && click("Check"));
        QVERIFY2(text().contains("addmm does not read relu. That edge points"), qPrintable(text()));
        QVERIFY(click("Hint") && click("Hint") && click("Show Answer") && click("Check"));
        QVERIFY(text().contains("Right."));

        QVERIFY(openLesson(7) && click("Next"));
        window_->press(Qt::Key_F10);
        QVERIFY(document().history().canUndo());
        replaceByTyping("first == second", "first == [0, 2, 1]");
        QVERIFY(!document().history().canUndo());
        QVERIFY(click("Hint") && click("Check"));
        QVERIFY2(text().contains("It should fire at permute_5."), qPrintable(text()));
        QVERIFY(clickLink("node:permute_5"));
        COMPARE_TEXT(window_->selectedName(), "permute_5");

        QVERIFY(window_->close());  // with no question about the step
        window_.reset();
        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(click("Learn graph rewriting"));
        QVERIFY(text().contains("1 of 3 solved"));
        QVERIFY(clickLink("lesson:6"));
        QVERIFY(text().contains("Hint 1.") && !text().contains("Hint 2."));
        QVERIFY(editor().toPlainText().contains("first == [0, 2, 1]"));
        QVERIFY(click("Start Over"));
        QVERIFY(editor().toPlainText().contains("first == second"));
    }

    void linksNameCommandsAndPanelsWhateverTheirKeys() {
        QVERIFY(openLesson(6));
        window_->command("step").setShortcut(Qt::Key_F11);
        QVERIFY(clickLink("do:step"));
        QTRY_VERIFY(document().history().canUndo());
        for (const std::string_view verb : learn::kVerbs)
            QVERIFY(verb == "restart" || !window_->command(shown(verb)).text().isEmpty());
        for (const std::string_view coloring : learn::kColorings)
            QVERIFY(window_->command("color-" + shown(coloring)).isCheckable());
        for (const std::string_view title : learn::kPanels)
            QVERIFY(window_->dock(shown(title)).widget());
    }

    void theUsersOwnRulesComeBack() {
        QVERIFY(window_->open(samplePath("block_forward")));
        const QString own = "p = CallFunctionVarArgs(aten.relu.default)";
        editor().replaceText(own);
        QVERIFY(settle() && openLesson(6));
        QVERIFY(editor().toPlainText().contains("def pull_out"));
        document().show(document().files()[0].graphs[0]);
        QVERIFY(settle());
        QCOMPARE(editor().toPlainText(), own);
        QCOMPARE(document().stepper().pipeline().size(), 1U);
        QVERIFY(clickLink("do:step"));
        QTRY_VERIFY(document().history().canUndo());
        QVERIFY(editor().toPlainText().contains("def pull_out"));

        document().closeShownFile();
        QCOMPARE(editor().toPlainText(), own);
        QVERIFY(clickLink("panel:Match"));
        COMPARE_TEXT(document().shownFile().path, "Lesson: Rule order and termination");
    }

    void aTeacherOpensAndReloadsAFolder() {
        const Scratch scratch;
        scratch.write("g.txt", projectText("resources/lessons/1-reading/gated.txt"));
        const std::string head = "# <b>Mine</b>\n```setup\ngraph: g.txt\n```\n";
        scratch.write("lesson.md", head + "See <i>this</i>.");
        QVERIFY(choose(scratch.path(""), [this] { QVERIFY(click("Open a teacher's")); }));
        QVERIFY2(text().contains("<b>Mine</b>"), qPrintable(text()));
        QVERIFY(clickLink("lesson:0"));
        QVERIFY2(text().contains("See <i>this</i>."), qPrintable(text()));

        scratch.write("lesson.md", head + "See [that](node:relu).");
        QVERIFY(click("Reload") && clickLink("node:relu"));
        COMPARE_TEXT(window_->selectedName(), "relu");
        scratch.write("lesson.md", head + "See [that](node:gelu).");
        QVERIFY(click("Reload"));
        QVERIFY(window_->panel<MessageBar>().text().contains("lesson.md:5: the graph has no node"));
    }

    void stepsAreExportedFromTheWindow() {
        const Scratch scratch;
        const auto ask = [this] {
            window_->press(Qt::Key_H, Qt::ControlModifier | Qt::ShiftModifier);
        };
        QVERIFY(window_->open(samplePath("block_forward")));
        ask();
        QCOMPARE(window_->panel<MessageBar>().text(), "There are no steps to export yet.");
        window_->press(Qt::Key_F10);
        window_->press(Qt::Key_F8);
        QVERIFY(choose(scratch.path("run"), ask));
        const std::string html = readFile(scratch.path("run.html"), 1 << 20);
        QVERIFY(contains(html, "id=\"step-2\"") && contains(html, ">skipped<"));
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::LearningTest)
#include "LearningTest.moc"
