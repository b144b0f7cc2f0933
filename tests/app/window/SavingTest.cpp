#include <QAbstractButton>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QSettings>
#include <QSpinBox>
#include <QToolBar>
#include <csignal>

#include "app/window/Recovery.h"
#include "app/window/WorkspaceController.h"
#include "core/document/edit/HandEdits.h"
#include "core/recording/Recording.h"
#include "core/rewrite/passes/Passes.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "views/profile/LogPlot.h"
#include "views/profile/ProfilePanel.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/RuleEditor.h"

namespace fxlens::test {
namespace {

constexpr const char* kFixture = "tests/fixtures/workspaces/version1.fxlens";
constexpr const char* kEpilogue = "lambda acc: acc.cos()";
constexpr const char* kRules = R"(import torch
from torch._inductor.pattern_matcher import *
mine = PatternMatcherPass()
@register_graph_pattern(CallFunction(torch.ops.aten.relu.default, Arg()), pass_dict=mine)
def drop(match, x):
    match.output_node().replace_all_uses_with(x)
    match.erase_nodes()
)";

}  // namespace

/// What a workspace keeps of the window.
class SavingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    LiveDocument& document() { return window_->document(); }
    WorkspaceController& workspace() { return window_->panel<WorkspaceController>(); }
    QPlainTextEdit& rules() { return window_->panel<RuleEditor>().edit(); }
    QString profileStatus() { return window_->panel<QLabel>("profileStatus").text(); }

    [[nodiscard]] bool saveTo(const std::string& path) {
        workspace().saveTo(shown(path));
        return QTest::qWaitFor([this] { return !workspace().isSaving(); }, 60'000);
    }

    [[nodiscard]] bool openSample(const QString& file) {
        window_->files().openSample(file);
        return window_->settle();
    }

    [[nodiscard]] bool profile(void (ProfilePanel::*start)()) {
        auto& panel = window_->panel<ProfilePanel>();
        (panel.*start)();
        return QTest::qWaitFor([&] { return !panel.isBusy(); }, 60'000);
    }

    void useStandInWorker() {
        const gpu::Report report{.device = "Stand-in card",
                                 .problem = "made-up figures",
                                 .fused = {10, 9, 11},
                                 .unfused = {25},
                                 .gemm = {8},
                                 .trials = {{"a tile", 10}, {"another", 0, "too large"}}};
        const std::string script = "while read -r request; do cat <<'END'\n" +
                                   gpu::encode(gpu::Source{"// a kernel"}) + "\n" +
                                   gpu::encode(report) + "\nEND\ndone\n";
        window_->panel<QLineEdit>("profileWorker")
            .setText(shown("sh " + scratch_.write("worker", script)));
        window_->panel<QLineEdit>("profilePython").setText("false");
    }

    /// Leaves content of every kind in the window.
    void work() {
        useStandInWorker();
        QVERIFY(openSample("fusion_run.fxlens"));
        window_->press(Qt::Key_F10);
        document().commit(changeCallByHand(document().stepper(), document().graph().find("relu"),
                                           "torch.ops.aten.tanh.default(mm)"));

        std::string layers = layeredGraphText(3);
        while (contains(layers, "f32")) layers.replace(layers.find("f32"), 3, "f16");
        window_->files().openBytes("layers.txt", layers);
        QVERIFY(window_->settle());
        document().setPipeline(parsePipeline("pointless_view"));
        for (const Qt::Key key : {Qt::Key_F8, Qt::Key_Z, Qt::Key_F10, Qt::Key_F10, Qt::Key_Z})
            window_->press(key, key == Qt::Key_Z ? Qt::ControlModifier : Qt::NoModifier);
        QVERIFY(profile(&ProfilePanel::profileAll));
        document().select(document().graph().find("mm_0"));
        window_->press(Qt::Key_F9);
        window_->press(Qt::Key_F9, Qt::ShiftModifier);
        document().toggle({Breakpoint::Kind::Rule, "drop"});
        window_->canvas().setFolding(Folding::Start::Unfolded);

        QVERIFY(openSample("mlp_flex_gemm.txt"));
        document().select(document().graph().find("flex_gemm"));
        QVERIFY(profile(&ProfilePanel::profile));
        window_->panel<QPlainTextEdit>("profileEpilogue").setPlainText(kEpilogue);
        window_->panel<QSpinBox>("sizeM").setValue(256);
        QVERIFY(profile(&ProfilePanel::profile));
        QVERIFY(profile(&ProfilePanel::sweep));
        rules().setPlainText(kRules);
        QTRY_VERIFY(window_->panel<RuleController>().isInUse());
        window_->panel<RuleController>().useRulesBetween(parsePipeline("pointless_view"),
                                                         parsePipeline("eliminate_dead_code"));
    }

    void verifyTimingsInView() {
        COMPARE_TEXT(window_->selectedName(), "flex_gemm");
        QTRY_VERIFY2(profileStatus().contains("edited, on Stand-in card\nFused is 2.50 times"),
                     qPrintable(profileStatus()));
        QCOMPARE(window_->panel<QPlainTextEdit>("profileEpilogue").toPlainText(), kEpilogue);
        QCOMPARE(window_->panel<QSpinBox>("sizeM").value(), 256);
        QCOMPARE(window_->panel<QPlainTextEdit>("profileCuda").toPlainText(), "// a kernel");
        QCOMPARE(window_->panel<LogPlot>("profileSweep").series()[1].points.back(),
                 QPointF(16384, 25));
        const gpu::Report report = window_->panel<ProfilePanel>().state().report.value();
        QCOMPARE(report.fused.slowest, 11.0);
        COMPARE_TEXT(report.trials.at(1).rejected, "too large");
    }

    void verifyWork(const std::string& path) {
        QVERIFY(window_->open(path));
        QCOMPARE(window_->messages().text(), "");
        QTRY_COMPARE(rules().toPlainText(), kRules);
        verifyTimingsInView();
        QTRY_VERIFY(window_->panel<RuleController>().isInUse());
        COMPARE_TEXT(pipelineText(document().stepper().pipeline()),
                     "pointless_view,mine,eliminate_dead_code");
        QVERIFY(!workspace().hasUnsavedWork());

        const OpenFile& file = document().shownFile();
        QCOMPARE(file.entries.size(), 4U);
        COMPARE_TEXT(file.entries[1].group, Lines{"fusion_run.fxlens", "compilation 0/0"});
        const Stepper& run = file.graphs[1]->stepper();
        QVERIFY(!run.source().chosenPasses());
        QCOMPARE(run.recorded()->steps, 3U);
        QCOMPARE(run.history().size(), 5U);
        COMPARE_TEXT(run.graph()[run.graph().find("relu")].call.shortTarget(), "aten.tanh.default");
        COMPARE_TEXT(run.recorded()->misses.at(0).rule->name.text(), "squared_relu");

        const Stepper& layers = file.graphs[2]->stepper();
        const History& history = layers.history();
        QCOMPARE(history.size(), 4U);
        QVERIFY(history.step(history.children(StepId::Start).at(0)).cause.skipped);
        QCOMPARE(indexOf(history.current()), 2U);
        QCOMPARE(indexOf(history.redoTarget()), 3U);
        QCOMPARE(history.graph().size(), 14U);
        COMPARE_TEXT(pipelineText(layers.pipeline()), "pointless_view");
        COMPARE_TEXT(joined(layers.breakpoints(), ", ", &Breakpoint::text),
                     "the node mm_0, the operator aten.mm.default, the rule drop");
        QCOMPARE(layers.breakpoints()[0].node, history.graph().find("mm_0"));

        document().show(file.graphs[2]);
        QVERIFY(window_->canvas().view().folding.start == Folding::Start::Unfolded);
        const QLabel& total = window_->panel<QLabel>("profileTotal");
        QTRY_VERIFY2(total.text().contains("save 45.0 µs"), qPrintable(total.text()));
    }

private slots:
    void init() {
        window_.reset();
        QSettings().clear();
        window_ =
            std::make_unique<DrivenWindow>(Workers{Workers::in(binFolder()).layout, {"false"}});
    }
    void cleanup() { window_.reset(); }

    /// FXLENS_KEEP_WORKSPACE names where it is saved, to make the fixture of a new version.
    void everythingComesBackWithoutAGpu() {
        const std::string path =
            qEnvironmentVariable("FXLENS_KEEP_WORKSPACE", shown(scratch_.path("all.fxlens")))
                .toStdString();
        work();
        QVERIFY(saveTo(path));
        init();
        verifyWork(path);
    }

    /// The fixture is never made anew: users have such files.
    void aVersion1FileOpensAndSavesAgain() {
        verifyWork(projectPath(kFixture));
        init();
        QVERIFY(window_->open(projectPath(kFixture)));
        QTRY_VERIFY(window_->panel<RuleController>().isInUse());
        QVERIFY(saveTo(scratch_.path("again.fxlens")));
        init();
        verifyWork(scratch_.path("again.fxlens"));
    }

    void rulesAndBreakpointsOfAWorkspaceCountAsWork() {
        QVERIFY(openSample("block_forward.txt"));
        QVERIFY(saveTo(scratch_.path("settings.fxlens")));
        QVERIFY(!workspace().hasUnsavedWork());
        document().select(document().graph().first());
        window_->press(Qt::Key_F9);
        QVERIFY(workspace().hasUnsavedWork());
        window_->press(Qt::Key_S, Qt::ControlModifier);
        QTRY_VERIFY(!workspace().hasUnsavedWork());
        QTest::keyClicks(&rules(), "# a thought");
        QVERIFY(workspace().hasUnsavedWork());
    }

    void twoWindowsOnOneWorkspaceLoseNoSteps() {
        const std::string path = scratch_.path("shared.fxlens");
        QVERIFY(openSample("block_forward.txt"));
        QVERIFY(saveTo(path));
        DrivenWindow other;
        auto& others = other.panel<WorkspaceController>();
        QVERIFY(other.open(path));
        other.press(Qt::Key_F10);
        QTRY_VERIFY(others.hasUnsavedWork());
        other.press(Qt::Key_S, Qt::ControlModifier);
        QTRY_VERIFY(!others.hasUnsavedWork());
        const std::string theirs = readFile(path, SIZE_MAX);

        QString choice = "Cancel";
        QTimer poll;
        connect(&poll, &QTimer::timeout, this, [&] {
            if (auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget()))
                for (QAbstractButton* button : box->buttons())
                    if (button->text().contains(choice)) QTest::mouseClick(button, Qt::LeftButton);
        });
        poll.start(5);
        QVERIFY(saveTo(path));
        QVERIFY(readFile(path, SIZE_MAX) == theirs);
        QVERIFY(!others.hasUnsavedWork());

        choice = "Replace";
        QVERIFY(saveTo(path));
        QVERIFY(readFile(path, SIZE_MAX) != theirs);
        QVERIFY(others.hasUnsavedWork());
        QVERIFY(!workspace().hasUnsavedWork());
        QVERIFY(QFile::remove(shown(path)));
        QVERIFY(workspace().hasUnsavedWork());
    }

    void aNewerFileIsRefusedAndCostsNothing() {
        QVERIFY(openSample("block_forward.txt"));
        window_->press(Qt::Key_F10);
        QVERIFY(saveTo(scratch_.path("newer.fxlens")));
        std::string text = readFile(scratch_.path("newer.fxlens"), SIZE_MAX);
        text.replace(text.find("\"version\":1"), 11, "\"version\":2");
        QVERIFY(window_->open(scratch_.write("newer.fxlens", text)));
        VERIFY_CONTAINS(window_->messages().text().toStdString(),
                        "newer.fxlens:1: the file is of format version 2");
        QCOMPARE(document().files().size(), 1U);
        QVERIFY(document().history().canUndo());
    }

    void workOutlivesAKilledProcess() {
        const std::chrono::milliseconds often(10);
        if (const QString folder = qEnvironmentVariable("FXLENS_DIE_WITH_COPY_IN");
            !folder.isEmpty()) {
            Recovery recovery(*window_, folder, often);
            QVERIFY(openSample("block_forward.txt"));
            rules().setPlainText("# a thought");
            window_->press(Qt::Key_F10);
            QTRY_VERIFY_WITH_TIMEOUT(!QDir(folder).entryList({"*.fxlens"}).isEmpty(), 60'000);
            std::raise(SIGKILL);
        }
        const QString folder = shown(scratch_.path("recovery"));
        QProcess victim;
        victim.start("env",
                     {"FXLENS_DIE_WITH_COPY_IN=" + folder, QCoreApplication::applicationFilePath(),
                      QTest::currentTestFunction()});
        QVERIFY(victim.waitForFinished(120'000));
        QCOMPARE(victim.exitStatus(), QProcess::CrashExit);

        Recovery recovery(*window_, folder, often);
        auto* offer = window_->findChild<QToolBar*>("Recovery");
        QVERIFY(offer);
        QTest::mouseClick(offer->widgetForAction(offer->actions().at(1)), Qt::LeftButton);
        QVERIFY(window_->settle());
        QTRY_COMPARE(rules().toPlainText(), "# a thought");
        QVERIFY(document().history().canUndo());
        QVERIFY(workspace().hasUnsavedWork());
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::SavingTest)
#include "SavingTest.moc"
