#include <sys/resource.h>

#include <QCheckBox>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QTableView>
#include <QToolBar>
#include <QTreeWidget>
#include <csignal>

#include "app/window/Recovery.h"
#include "app/window/WorkspaceController.h"
#include "core/document/edit/HandEdits.h"
#include "core/recording/Recording.h"
#include "core/rewrite/files/PatternFile.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Programs.h"
#include "views/inspect/Inspector.h"
#include "views/inspect/ProblemsPanel.h"
#include "views/recording/CompareWindow.h"
#include "views/recording/OutputLog.h"
#include "views/recording/PythonPanel.h"
#include "views/recording/RecordDialog.h"
#include "views/rules/AttemptView.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/PythonRulesBar.h"
#include "views/rules/RuleEditor.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens::test {

/// Recordings and workspaces, through keys and the mouse.
class ReplayingTest : public QObject {
    Q_OBJECT

    static constexpr int kPythonMs = 200'000;

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;
    const std::string run_ = projectPath("resources/samples/fusion_run.fxlens");
    const QString python_ = qEnvironmentVariable("FXLENS_PYTHON", "python3");

    LiveDocument& document() { return window_->document(); }
    WorkspaceController& workspace() { return window_->panel<WorkspaceController>(); }
    std::size_t depth() { return document().history().depth(document().history().current()); }
    void fill(const char* field, const QString& text) {
        window_->panel<QLineEdit>(field).setText(text);
    }
    static std::string fixture(const std::string& name) {
        return projectPath("tests/fixtures/recordings/" + name + ".fxlens");
    }

    bool hasPyTorch() {
        return QProcess::execute(
                   python_, {"-c", "import importlib.util as u; exit(not u.find_spec('torch'))"}) ==
               0;
    }

    QModelIndex row(const QString& start) {
        const QAbstractItemModel& model = *window_->panel<TimelinePanel>().model();
        return model
            .match(model.index(0, 0), Qt::DisplayRole, start, 1,
                   Qt::MatchStartsWith | Qt::MatchRecursive)
            .value(0);
    }

    void click(const QModelIndex& index) {
        auto& timeline = window_->panel<TimelinePanel>();
        timeline.scrollTo(index);
        QTest::mouseClick(timeline.viewport(), Qt::LeftButton, {},
                          timeline.visualRect(index).center());
    }

    /// Answers the question that `act` raises. False if it raises none.
    template <class Act>
    bool answer(QMessageBox::StandardButton button, Act act) {
        bool asked = false;
        QTimer poll;
        connect(&poll, &QTimer::timeout, this, [&] {
            if (auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget())) {
                asked = true;
                QTest::mouseClick(box->button(button), Qt::LeftButton);
            }
        });
        poll.start(5);
        act();
        window_->activateWindow();
        return QTest::qWaitForWindowActive(window_.get()) && asked;
    }

    [[nodiscard]] bool saveTo(const std::string& path) {
        workspace().saveTo(shown(path));
        return QTest::qWaitFor([this] { return !workspace().isSaving(); }, 30'000);
    }

private slots:
    void init() { window_ = std::make_unique<DrivenWindow>(); }
    void cleanup() { window_.reset(); }

    void aRuleWhoseRefusalWasDroppedIsNotSaidToFire() {
        std::string text;
        for (QString line : shown(readFile(run_, SIZE_MAX)).split('\n'))
            if (!line.contains(R"("reason":"extra_check")"))
                text +=
                    line.replace(R"("seconds")", R"("omitted":7,"seconds")").toStdString() + '\n';
        QVERIFY(window_->open(scratch_.write("dropped.fxlens", text)));
        const auto answerAt = [this](const std::string& node) {
            document().reveal(document().graph().find(node));
            window_->press(Qt::Key_F2);
            return window_->panel<MatchPanel>().toPlainText().toStdString();
        };
        VERIFY_CONTAINS(answerAt("mul_3"), "squared_relu can fire");
        const std::string answer = answerAt("mul_2");
        QVERIFY(!contains(answer, "can fire"));
        VERIFY_CONTAINS(answer, "check was not run");
        VERIFY_CONTAINS(answer, "dropped 7");
    }

    void keysWalkTheRecordedRun() {
        QVERIFY(window_->open(run_));
        COMPARE_TEXT(document().shownEntry().name, "inference");
        window_->press(Qt::Key_F10);
        QCOMPARE(window_->panel<TimelinePanel>().currentIndex(), row("mul_3 · squared_relu"));
        document().reveal(document().graph().find("div_2"));
        QVERIFY(window_->panel<Inspector>().toPlainText().contains(
            "halve_by_multiplying step 3, to come"));
        window_->press(Qt::Key_F9);
        window_->press(Qt::Key_F5);
        QTRY_COMPARE(depth(), 2U);
        QVERIFY(document().stepper().breakpointHit());
        QVERIFY(!answer(QMessageBox::Cancel,
                        [this] { window_->press(Qt::Key_W, Qt::ControlModifier); }));
        QVERIFY(document().isEmpty());
    }

    void aMissOpensItsAttemptAndALinkItsGraph() {
        QVERIFY(window_->open(run_));
        click(row("mul_2: extra_check"));
        QVERIFY(window_->panel<AttemptView>().explanation().contains("fills_a_warp"));
        auto& timeline = window_->panel<TimelinePanel>();
        QTest::mouseDClick(timeline.viewport(), Qt::LeftButton, {},
                           timeline.visualRect(row("mul_2: extra_check")).center());
        const std::string listing = window_->panel<PythonPanel>().log().toPlainText().toStdString();
        VERIFY_CONTAINS(listing, "def squared_relu(");
        VERIFY_CONTAINS(listing, "return width % 32 == 0");
        QVERIFY(contains(listing, "aten.relu.default") &&
                !readPatternFile(listing.substr(listing.find("# Its pattern"))).patterns.empty());
        click(row("Derived from"));
        COMPARE_TEXT(document().shownEntry().name, "pre_grad");
        click(row("Goes on as"));
        COMPARE_TEXT(document().shownEntry().name, "inference");
    }

    void anExceptionAndStaleMetadataAreShown() {
        QVERIFY(window_->open(fixture("broken")));
        QVERIFY(window_->panel<ProblemsPanel>().model()->index(0, 0).data().toString().contains(
            "ValueError"));
        QTRY_VERIFY(row("sum_other_axis")
                        .siblingAtColumn(2)
                        .data(Qt::ToolTipRole)
                        .toString()
                        .contains("Stale shape"));
        click(row("ValueError"));
        QVERIFY(window_->panel<PythonPanel>().log().toPlainText().contains("Traceback"));
    }

    void typedRulesBranchOffAndAreSavedWithTheWorkspace() {
        QVERIFY(window_->open(run_));
        window_->press(Qt::Key_F10);
        auto& editor = window_->panel<RuleEditor>();
        editor.edit().setPlainText(
            "import torch\nfrom torch._inductor.pattern_matcher import *\naten = torch.ops.aten\n"
            "mine = PatternMatcherPass()\n"
            "@register_graph_pattern(CallFunction(aten.relu.default, Arg()), pass_dict=mine)\n"
            "def drop(match, x):\n    match.output_node().replace_all_uses_with(x)\n"
            "    match.erase_nodes()\n");
        QTRY_VERIFY(document().stepper().source().chosenPasses() && document().pending());
        window_->press(Qt::Key_F10);
        QVERIFY(row("Your steps, after step 1").isValid());
        const QString text = editor.edit().toPlainText();
        QVERIFY(saveTo(scratch_.path("branch.fxlens")));

        init();
        QVERIFY(window_->open(scratch_.path("branch.fxlens")));
        QCOMPARE(depth(), 2U);
        QTRY_COMPARE(window_->panel<RuleEditor>().edit().toPlainText(), text);
        QTRY_VERIFY(window_->panel<RuleController>().isInUse() && document().pending());
        COMPARE_TEXT(document().pending()->cause.rule.text(), "drop");
        QVERIFY(!window_->panel<PythonPanel>().isRunning());
    }

    void theRecordedPassIsOfferedButNotRun() {
        QVERIFY(window_->open(run_));
        fill("python/file", "");
        window_->press(Qt::Key_F5, Qt::ControlModifier);
        QCOMPARE(window_->panel<QLineEdit>("python/file").text(), "fusion_run.py");
        QCOMPARE(window_->panel<QLineEdit>("python/function").text(), "optimize");
        QVERIFY(!window_->panel<PythonPanel>().isRunning());
        COMPARE_TEXT(document().pending()->cause.rule.text(), "squared_relu");
    }

    void closingAsksAboutUnsavedSteps() {
        QVERIFY(window_->open(samplePath("block_forward")));
        const std::string path = scratch_.path("asked.fxlens");
        QVERIFY(saveTo(path));
        window_->press(Qt::Key_F10);
        const auto closeFile = [this] { window_->press(Qt::Key_W, Qt::ControlModifier); };
        QVERIFY(answer(QMessageBox::Cancel, closeFile));
        QVERIFY(answer(QMessageBox::Cancel, [this] { window_->close(); }));
        QVERIFY(window_->isVisible() && !document().isEmpty());
        QVERIFY(answer(QMessageBox::Save, closeFile));
        QTRY_VERIFY(document().isEmpty());

        QVERIFY(window_->open(path));
        QCOMPARE(depth(), 1U);
        window_->press(Qt::Key_F10);
        window_->press(Qt::Key_S, Qt::ControlModifier);
        QTRY_VERIFY(!workspace().unsaved().isIn(document()));
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        window_->press(Qt::Key_F8);
        QVERIFY(answer(QMessageBox::Discard, closeFile));
        QVERIFY(window_->open(path));
        QCOMPARE(depth(), 2U);
    }

    void aFullDiskKeepsTheOldFileAndTheWork() {
        QVERIFY(window_->open(samplePath("block_forward")));
        const std::string path = scratch_.path("full.fxlens");
        QVERIFY(saveTo(path));
        const std::string before = readFile(path, SIZE_MAX);
        window_->press(Qt::Key_F10);
        QVERIFY(window_->settle());
        // Writes fail partway, as they do on a full disk.
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit small{before.size() / 2, usual.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &small);
        const bool ended = saveTo(path);
        setrlimit(RLIMIT_FSIZE, &usual);
        QVERIFY(ended);
        QVERIFY(window_->messages().text().contains("The workspace was not saved"));
        COMPARE_TEXT(readFile(path, SIZE_MAX), before);
        QVERIFY(QDir(shown(scratch_.path(""))).entryList({"*.part"}).isEmpty());
        QVERIFY(workspace().unsaved().isIn(document()));
    }

    void unsavedWorkIsRecoveredAfterACrash() {
        const QDir folder(shown(scratch_.path("recovery")));
        const auto copies = [&] { return QDir(folder.path()).entryList({"*.fxlens"}); };
        const std::chrono::milliseconds often(10);
        {
            Recovery recovery(*window_, folder.path(), often);
            QVERIFY(window_->open(samplePath("block_forward")));
            window_->press(Qt::Key_F10);
            QTRY_COMPARE(copies().size(), 1);
            DrivenWindow other;
            Recovery beside(other, folder.path(), often);
            QVERIFY2(!other.findChild<QToolBar*>("Recovery"), "a living session keeps its copy");
            // What a crash leaves is the copy without its lock.
            QVERIFY(QFile::copy(folder.filePath(copies()[0]), folder.filePath("crashed.fxlens")));
        }
        QCOMPARE(copies(), QStringList{"crashed.fxlens"});
        init();
        Recovery recovery(*window_, folder.path(), often);
        auto& offer = window_->panel<QToolBar>("Recovery");
        QTest::mouseClick(offer.widgetForAction(offer.actions().at(1)), Qt::LeftButton);
        QTRY_VERIFY(!document().isEmpty());
        QCOMPARE(depth(), 1U);
        QVERIFY(workspace().unsaved().isIn(document()));
        QTRY_VERIFY(copies().size() == 1 && copies()[0] != "crashed.fxlens");
    }

    void comparesTwoRecordings() {
        QVERIFY(window_->open(run_));
        QVERIFY(window_->open(fixture("rule_off")));
        window_->press(Qt::Key_D, Qt::ControlModifier);
        const auto& rules = window_->panel<QTreeWidget>("Rule");
        QTRY_COMPARE(rules.topLevelItemCount(), 1);
        QCOMPARE(rules.topLevelItem(0)->text(1) + " " + rules.topLevelItem(0)->text(2), "2 0");
        auto& code = *window_->panel<CompareWindow>().findChild<QTableView*>();
        const QModelIndex removed =
            code.model()->match(code.model()->index(0, 1), Qt::DisplayRole, "− removed").value(0);
        code.setCurrentIndex(removed);
        QTest::keyClick(&code, Qt::Key_Return);
        COMPARE_TEXT(document().shownFile().path, run_);
        COMPARE_TEXT(window_->selectedName(), "mul");
    }

    void stoppingARecordingOpensWhatItHas() {
        if (!hasPyTorch()) QSKIP("FXLENS_PYTHON has no PyTorch");
        scratch_.write(
            "train.py",
            "import time, torch\nfrom torch.fx.passes.infra.pass_base import PassResult\n"
            "from torch.fx.passes.infra.pass_manager import PassManager\n"
            "def prune(gm):\n    return PassResult(gm, gm.graph.eliminate_dead_code())\n"
            "PassManager([prune])(torch.fx.symbolic_trace(lambda x: (x + 1, x * 2)[1]))\n"
            "print('training', flush=True)\ntime.sleep(600)\n");
        window_->press(Qt::Key_R, Qt::ControlModifier | Qt::ShiftModifier);
        auto& dialog = window_->panel<RecordDialog>();
        fill("record/command", "PYTHONPATH=. " + python_ + " train.py");
        fill("record/folder", shown(scratch_.path("")));
        fill("record/launcher", "env A=1");
        fill("record/output", shown(scratch_.path("stopped.fxlens")));
        QTest::keyClick(&dialog, Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(dialog.findChild<OutputLog*>()->toPlainText().contains("training"),
                                 kPythonMs);
        QTRY_VERIFY(dialog.findChild<OutputLog*>()->toPlainText().contains("recording the graph"));
        QTest::mouseClick(&window_->panel<QPushButton>("record/stop"), Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(!document().isEmpty(), kPythonMs);
        COMPARE_TEXT(document().pending()->cause.pass.text(), "prune");
        QTRY_VERIFY(!dialog.isVisible());
    }

    void rulesLoadThroughPythonOnRequest() {
        if (!hasPyTorch()) QSKIP("FXLENS_PYTHON has no PyTorch");
        QVERIFY(window_->open(scratch_.write("waves.txt", R"(def forward(self, x: "f32[4]"):
    sin: "f32[4]" = torch.ops.aten.sin.default(x)
    sin_1: "f32[4]" = torch.ops.aten.sin.default(sin)
    return (sin_1,))")));
        scratch_.write("tests_of_mine.py",
                       "def is_first(m):\n    return m.args[0].op == 'placeholder'\n");
        window_->press(Qt::Key_L, Qt::ControlModifier);
        auto& editor = window_->panel<RuleEditor>();
        auto& controller = window_->panel<RuleController>();
        editor.openFile(shown(scratch_.write("waves.py", R"(
import torch, tests_of_mine
from torch._inductor.pattern_matcher import *
def install(rules: PatternMatcherPass):
    @register_graph_pattern(CallFunction(torch.ops.aten.sin.default, Arg()), tests_of_mine.is_first, pass_dict=rules)
    def wave(match, x): pass
)")));
        const auto anchors = [&] {
            (void)QTest::qWaitFor(
                [&] { return !editor.pythonBar().jobs().isBusy() && !controller.isBusy(); },
                kPythonMs);
            const auto& rules = controller.analysis().rules;
            return rules.size() == 1 ? joined(rules[0].hits, " ", &RuleAnalysis::Hit::anchorName)
                                     : "no rule";
        };
        auto& load = window_->panel<QPushButton>("rules/load");
        QTRY_VERIFY(load.isVisible());
        fill("rules/interpreter", python_);
        QTest::mouseClick(&load, Qt::LeftButton);
        QCOMPARE(load.text(), "Cancel");
        window_->press(Qt::Key_Escape);
        QTRY_COMPARE(load.text(), "Load through Python");
        QVERIFY(!controller.hasRules());

        QTest::mouseClick(&load, Qt::LeftButton);
        COMPARE_TEXT(anchors(), "sin");
        // The check is run again on the changed graph.
        document().commit(changeCallByHand(document().stepper(), document().graph().find("sin_1"),
                                           "aten.sin.default(x)"));
        QTRY_VERIFY_WITH_TIMEOUT(anchors() == "sin sin_1", kPythonMs);

        QTest::keyClick(&editor.edit(), Qt::Key_Return);
        QCOMPARE(load.text(), "Load through Python");
        COMPARE_TEXT(anchors(), "no rule");
    }

    void aPythonPassReportsNoMissWhereAnotherRuleFired() {
        if (!hasPyTorch()) QSKIP("FXLENS_PYTHON has no PyTorch");
        QVERIFY(window_->open(scratch_.write("sums.txt", R"(def forward(self, x: "f32[4]cpu"):
    sin: "f32[4]cpu" = torch.ops.aten.sin.default(x)
    add: "f32[4]cpu" = torch.ops.aten.add.Tensor(sin, 1)
    sin_1: "f32[4]cpu" = torch.ops.aten.sin.default(add)
    add_1: "f32[4]cpu" = torch.ops.aten.add.Tensor(sin_1, 3)
    return (add_1,)
)")));
        fill("python/file", shown(scratch_.write("sums.py", R"(import torch
from torch._inductor.pattern_matcher import *
aten, rules = torch.ops.aten, PatternMatcherPass()
def plus(n): return CallFunction(aten.add.Tensor, CallFunction(aten.sin.default, Arg()), n)
@register_graph_pattern(plus(2), pass_dict=rules)
def two(match, x): pass
@register_graph_pattern(plus(1), pass_dict=rules)
def one(match, x): match.replace_by_example(lambda x: x.cos(), [x])
)")));
        fill("python/function", "rules");
        fill("python/interpreter", python_);
        auto& panel = window_->panel<PythonPanel>();
        window_->press(Qt::Key_F5, Qt::ControlModifier);
        QTRY_VERIFY_WITH_TIMEOUT(!panel.isRunning(), kPythonMs);
        const std::string said = panel.log().toPlainText().toStdString();
        VERIFY_CONTAINS(said, "The graph changed in 1 step.");
        VERIFY_CONTAINS(said, "two missed add_1:");
        QCOMPARE(said.find("missed add:"), std::string::npos);
    }

    void anEditedPythonPassReplacesItsLastRun() {
        if (!hasPyTorch()) QSKIP("FXLENS_PYTHON has no PyTorch");
        QVERIFY(window_->open(samplePath("block_forward")));
        auto& panel = window_->panel<PythonPanel>();
        fill("python/file", shown(scratch_.path("mine.py")));
        fill("python/function", "mine");
        fill("python/interpreter", python_);
        const auto runWith = [&](const std::string& last) {
            scratch_.write("mine.py",
                           "import os, torch\ndef mine(graph):\n    print('pid', os.getpid())\n"
                           "    node = graph.find_nodes(op='call_function', "
                           "target=torch.ops.aten.view.default)[0]\n    assert "
                           "node.meta['val'].stride()\n    " +
                               last + "\n");
            window_->press(Qt::Key_F5, Qt::ControlModifier);
            (void)QTest::qWaitFor([&] { return !panel.isRunning(); }, kPythonMs);
            return panel.log().toPlainText().toStdString();
        };
        const std::string first = runWith("node.target = torch.ops.aten.reshape.default");
        VERIFY_CONTAINS(first, "The graph changed in 1 step.");
        const std::string second = runWith("node.name = 'renamed'; 1 / 0");
        VERIFY_CONTAINS(second, "ZeroDivisionError");
        COMPARE_TEXT(split(second, '\n')[0], split(first, '\n')[0]);
        QCOMPARE(depth(), 1U);
        COMPARE_TEXT(document().graph()[document().graph().find("renamed")].call.shortTarget(),
                     "aten.view.default");
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(depth(), 0U);
        auto& onSave = *panel.findChild<QCheckBox*>();
        QTest::keyClick(&onSave, Qt::Key_Space);
        scratch_.write("mine.py", "def mine(graph):\n    next(iter(graph.nodes)).name = 'saved'\n");
        QTRY_VERIFY_WITH_TIMEOUT(
            document().graph().find("saved") != NodeId::None && !panel.isRunning(), kPythonMs);
        QTest::keyClick(&onSave, Qt::Key_Space);
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        VERIFY_CONTAINS(runWith("os._exit(3)"), "Python exited with status 3");
        QCOMPARE(depth(), 0U);
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::ReplayingTest)
#include "ReplayingTest.moc"
