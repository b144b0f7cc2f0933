#include <QClipboard>
#include <QComboBox>
#include <QDockWidget>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QSettings>
#include <QTabWidget>

#include "core/document/services/ProfilableGemms.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/app/window/LoopbackSshd.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "tests/support/StandIns.h"
#include "views/profile/LogPlot.h"
#include "views/profile/MeasureDialog.h"
#include "views/profile/ProfilePanel.h"
#include "views/profile/ProfileTable.h"
#include "views/profile/TimesPage.h"
#include "views/profile/TimingBars.h"
#include "views/profile/WarpLanes.h"

namespace fxlens::test {

class ProfilingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    QString status() { return window_->panel<QLabel>("profileStatus").text(); }
    QLabel& noGpu() { return window_->panel<QLabel>("profileNoGpu"); }

    /// A field gets the command that starts a shell script.
    void useScript(const char* field, const std::string& script) {
        window_->panel<QLineEdit>(field).setText(shown("sh " + scratch_.write("script", script)));
    }

    bool openLayers() {
        std::string text = layeredGraphText(5);
        for (auto at = text.find("f32"); at != std::string::npos; at = text.find("f32"))
            text.replace(at, 3, "f16");
        return window_->open(scratch_.write("layers.txt", text));
    }

    /// Types a launcher for a stand-in worker, which is a shell script.
    void useWorker(const std::string& script) {
        auto& field = window_->panel<QLineEdit>("profileWorker");
        field.clear();
        QTest::keyClicks(&field, shown("sh '" + scratch_.write("a worker", script) + "'"));
    }

    /// It keeps each request, and each start of its own, as a line of a file.
    std::string answering(const gpu::Event& event) {
        return "echo Welcome to the cluster; echo start > " + scratch_.path("log") +
               "\nwhile read -r request; do printf '%s\\n' \"$request\" >> " +
               scratch_.path("log") + "\ncat <<'END'\n" + gpu::encode(event) + "\nEND\ndone\n";
    }

    /// The graphs that the latest stand-in was sent.
    Lines requests() {
        const std::string log = readFile(scratch_.path("log"), 1 << 24);
        Lines graphs;
        for (const std::string_view line : split(trimmed(log), '\n'))
            if (line != "start") graphs.push_back(gpu::decodeRequest(std::string(line)).graph);
        return graphs;
    }

    bool finish() {
        return QTest::qWaitFor([this] { return !window_->panel<ProfilePanel>().isBusy(); }, 60'000);
    }

    /// Brings the panel up with a first run.
    bool profileOnce() {
        useWorker(
            answering(gpu::Report{.problem = "bf16", .fused = {10}, .unfused = {25}, .gemm = {9}}));
        window_->press(Qt::Key_F7);
        return finish();
    }

    void click(const char* button) {
        QTest::mouseClick(&window_->panel<QPushButton>(button), Qt::LeftButton);
    }

    /// Asks a stand-in worker for its timeline, after a run without.
    bool lookInside(const gpu::KernelTimeline& timeline) {
        window_->resize(1366, 768);
        if (!profileOnce()) return false;
        window_->panel<QLineEdit>("profileWorker")
            .setText(shown(
                "sh " +
                scratch_.write("timers",
                               answering(gpu::Report{
                                   .fused = {10},
                                   .unfused = {25},
                                   .gemm = {9},
                                   .registers = 168,
                                   .consumerRegisters = 203,
                                   .consumerLimit = 240,
                                   .timeline = std::make_shared<gpu::KernelTimeline>(timeline)}))));
        click("profileInside");
        return finish();
    }

    /// It is wholly in view, and the page's scroll bar has taken its room.
    bool isLaidOut(const WarpLanes& lanes) {
        return window_->panel<TimesPage>().verticalScrollBar()->isVisible() &&
               lanes.height() >= lanes.heightForWidth(lanes.width()) &&
               lanes.visibleRegion() == lanes.rect();
    }

    static gpu::KernelTimeline madeUpTimeline() {
        using enum gpu::WarpPhase;
        gpu::KernelTimeline timeline{
            .lanes = {{"Producer", {{Loading, 0, 5, 2}}},
                      {"Consumer 1",
                       {{WaitOperands, 0, 1}, {Multiplying, 1, 3, 0.5}, {Epilogue, 3, 8}}},
                      {"<b>2</b>", {{WaitTurn, 0, 3}, {Multiplying, 3, 5}, {Epilogue, 5, 8}}}},
            .tiles = 165,
            .resident = 132,
            .timedCall = 10.5,
            .plainCall = 10};
        timeline.shareOf(Epilogue) = 0.6;
        timeline.shareOf(Multiplying) = 0.4;
        return timeline;
    }

    void typeEpilogue(const QString& text) {
        window_->panel<ProfilePanel>().findChild<QTabWidget*>()->setCurrentIndex(1);
        auto& editor = window_->panel<QPlainTextEdit>("profileEpilogue");
        editor.setFocus();
        window_->press(Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(&editor, text);
        window_->press(Qt::Key_Return, Qt::ControlModifier);
    }

private slots:
    void init() {
        qputenv("CUDA_VISIBLE_DEVICES", "-1");
        QSettings().clear();
        QSettings().setValue("gpu/python", "false");
        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(window_->open(samplePath("mlp_flex_gemm")));
        window_->press(Qt::Key_Space);
        window_->clickNode("flex_gemm");
    }
    void cleanup() { window_.reset(); }

    void withoutAGpuItSaysSoAndShowsTheCuda() {
        window_->press(Qt::Key_F7);
        QTRY_VERIFY_WITH_TIMEOUT(noGpu().isVisible(), 60'000);
        QVERIFY(noGpu().text().contains("No GPU") && !status().contains("GPU"));
        const auto* cuda = window_->panel<ProfilePanel>().findChild<QPlainTextEdit*>("profileCuda");
        QVERIFY(cuda->isVisible());
        QVERIFY(cuda->toPlainText().contains("wgmma"));
        QVERIFY(cuda->toPlainText().contains("Math::tanh"));
    }

    void aReportStaysWithItsNode() {
        useWorker(answering(gpu::Report{.device = "<b>Card</b>", .fused = {10}, .unfused = {25}}));
        window_->press(Qt::Key_F7);
        QTRY_VERIFY(status().contains("2.50 times as fast"));
        QVERIFY(status().contains("<b>Card</b>"));
        QCOMPARE(window_->panel<QLabel>("profileStatus").textFormat(), Qt::PlainText);
        window_->document().select(window_->document().graph().find("flex_gemm_1"));
        QVERIFY(!status().contains("as fast"));
        window_->document().select(window_->document().graph().find("flex_gemm"));
        QVERIFY(status().contains("2.50 times as fast"));
    }

    void aDeadWorkerCostsOneMessageAndTheNextRunWorks() {
        useWorker("echo connection lost >&2; exit 255");
        window_->press(Qt::Key_F7);
        QTRY_VERIFY(status().contains("connection lost"));
        useWorker(answering(gpu::Report{.fused = {10}, .unfused = {20}}));
        QTRY_VERIFY(!window_->panel<ProfilePanel>().isBusy());
        window_->press(Qt::Key_F7);
        QTRY_VERIFY(status().contains("2.00 times as fast"));
    }

    void aWorkerBehindSshAnswersAgainAfterTheLinkWasLost() {
        if (!LoopbackSshd::isInstalled()) QSKIP("it needs sshd");
        LoopbackSshd sshd;
        QVERIFY2(sshd.start(), sshd.log().c_str());
        auto& field = window_->panel<QLineEdit>("profileWorker");
        field.setText(
            shown(sshd.launcher() + " CUDA_VISIBLE_DEVICES=-1 " + binFolder() + "/fxlens-gpu"));
        const auto statusAfterARun = [this] {
            window_->press(Qt::Key_F7);
            return finish() ? (noGpu().isVisible() ? noGpu().text() : status()).toStdString()
                            : "it is still running";
        };
        VERIFY_CONTAINS(statusAfterARun(), "No GPU");
        VERIFY_CONTAINS(window_->panel<ProfilePanel>().state().cuda, "launch_fused_gemm");
        sshd.stop();
        VERIFY_CONTAINS(statusAfterARun(), "Connection refused");
        QVERIFY2(sshd.start(), sshd.log().c_str());
        VERIFY_CONTAINS(statusAfterARun(), "No GPU");
    }

    void aLinearOfDynamosGraphIsProfiledWithItsEpilogue() {
        QVERIFY(window_->open(projectPath("tests/fixtures/unlowered_gemms.txt")));
        window_->document().select(window_->document().graph().find("linear"));
        QVERIFY(profileOnce());
        const std::string sent = requests().at(0);
        VERIFY_CONTAINS(sent, "aten.addmm.default");
        VERIFY_CONTAINS(sent, "aten.erf.default");
        QVERIFY2(status().contains("It stops at linear_1"), qPrintable(status()));
    }

    void aTimingOutlastsAMissingGpuButNotAFailedCheck() {
        QVERIFY(profileOnce());
        for (const auto kind : {gpu::Failure::Kind::NoGpu, gpu::Failure::Kind::Failed}) {
            const std::string worker =
                scratch_.write(kind == gpu::Failure::Kind::NoGpu ? "none" : "wrong",
                               answering(gpu::Failure{kind, "no"}));
            window_->panel<QLineEdit>("profileWorker").setText(shown("sh " + worker));
            window_->press(Qt::Key_F7);
            QVERIFY(finish());
            const ProfileState state = window_->panel<ProfilePanel>().state();
            QVERIFY(state.failure && state.failure->kind == kind);
            QCOMPARE(state.report.has_value(), kind == gpu::Failure::Kind::NoGpu);
        }
    }

    void escapeCancelsAHangingWorker() {
        useWorker(answering(gpu::Stage{"Thinking"}));
        window_->press(Qt::Key_F7);
        QTRY_VERIFY(status().contains("Thinking"));
        window_->press(Qt::Key_Escape);
        QTRY_VERIFY(status().contains("cancelled"));
    }

    void aTypedEpilogueGoesToTheWarmWorker() {
        QVERIFY(profileOnce());
        typeEpilogue("lambda acc, gate=torch.randn(M, 1, dtype=dtype): acc.cos() * gate");
        QVERIFY(finish());
        QVERIFY2(status().contains("edited"), qPrintable(status()));
        QCOMPARE(requests().size(), 2U);
        VERIFY_CONTAINS(requests()[1], "aten.cos.default");
        VERIFY_CONTAINS(requests()[1], "gate: \"bf16[4096, 1]");
        QVERIFY(!window_->document().history().canUndo());
    }

    void aWrongEpilogueIsRefusedBeforeTheWorkerHearsOfIt() {
        QVERIFY(profileOnce());
        typeEpilogue("lambda acc: acc + bias");
        QVERIFY(finish());
        QVERIFY2(status().contains("line 1") && status().contains("bias"), qPrintable(status()));
        QCOMPARE(requests().size(), 1U);
    }

    void theUserChoosesHowTokensSpreadOverExperts() {
        useWorker(
            answering(gpu::Report{.fused = {10}, .unfused = {25}, .groupRows = {48, 0, 16, 0}}));
        window_->press(Qt::Key_F7);
        QVERIFY(finish());
        auto& routing = window_->panel<QComboBox>("profileRouting");
        QVERIFY(!routing.isVisible());
        QVERIFY(window_->open(scratch_.write(
            "experts.txt",
            forwardText("a: 'bf16[64, 32]', b: 'bf16[4, 32, 16]', offs: 'i32[4]'",
                        {"mm: 'bf16[64, 16]' = aten._grouped_mm.default(a, b, offs)",
                         "y: 'bf16[64, 16]' = aten.relu.default(mm)", "return y"}))));
        QTRY_VERIFY(routing.isVisible());
        routing.lineEdit()->selectAll();
        QTest::keyClicks(&routing, "3,0,1,0");
        QTest::keyClick(&routing, Qt::Key_Return);
        QVERIFY(finish());
        VERIFY_CONTAINS(readFile(scratch_.path("log"), 1 << 24), R"("routing":"3,0,1,0")");
        VERIFY_CONTAINS(
            window_->panel<ProfilePanel>().state().report.value_or(gpu::Report()).details(),
            "4 groups of 0 to 48 rows, 2 of them empty");
    }

    void aPinnedRunStandsBesideTheNext() {
        QVERIFY(profileOnce());
        click("profilePin");
        window_->press(Qt::Key_F7);
        QVERIFY(finish());
        QVERIFY(
            window_->panel<TimingBars>().accessibleDescription().contains("Pinned: bf16: 10.0"));
    }

    void aLookInsideShowsTheWarpgroupsAndKeepsThePlainTime() {
        QVERIFY(lookInside(madeUpTimeline()));
        VERIFY_CONTAINS(readFile(scratch_.path("log"), 1 << 24), R"("timeline":true)");
        const auto textOf = [this](const char* label) {
            return window_->panel<QLabel>(label).text().toStdString();
        };
        VERIFY_CONTAINS(textOf("profileStatus"), "2.50 times as fast");
        VERIFY_CONTAINS(textOf("profileBound"), "The epilogue bounds the kernel, with 60%");
        VERIFY_CONTAINS(textOf("profileWaves"), "The last of 2 waves is 25% full");
        VERIFY_CONTAINS(textOf("profileWaves"), "The timers cost +5.0%");
        VERIFY_CONTAINS(textOf("profileDetails"), "203 of 240 registers in the consumers");

        auto& lanes = window_->panel<WarpLanes>();
        QTRY_VERIFY(isLaidOut(lanes));
        QCOMPARE(lanes.textAt(lanes.placeOf(1, 2)),
                 "Consumer 1: multiplying for 2.00 µs, and within that waiting for operands for "
                 "0.50 µs");
        const QImage picture = lanes.grab().toImage();
        const auto colorAt = [&](std::size_t lane, double time) {
            return picture.pixel(lanes.placeOf(lane, time).toPoint());
        };
        QCOMPARE(colorAt(1, 2), colorAt(2, 4));
        QVERIFY(colorAt(1, 2) != colorAt(1, 4));
        QVERIFY(!contains(
            reportsCsv({window_->panel<ProfilePanel>().state().report.value_or(gpu::Report())}),
            "timeline"));

        QVERIFY(profileOnce());
        VERIFY_CONTAINS(readFile(scratch_.path("log"), 1 << 24), R"("timeline":false)");
        QVERIFY(!lanes.isVisible() && !window_->panel<QLabel>("profileBound").isVisible());
    }

    void theTimelineZoomsAndMoves() {
        QVERIFY(lookInside(madeUpTimeline()));
        auto& lanes = window_->panel<WarpLanes>();
        QTRY_VERIFY(isLaidOut(lanes));
        const QPointF first = lanes.placeOf(0, 0), last = lanes.placeOf(0, 8);
        QTest::mouseClick(&lanes, Qt::LeftButton, {}, first.toPoint());
        window_->press(Qt::Key_Plus);
        QCOMPARE(lanes.placeOf(0, 2), first);
        for (int i = 0; i < 5; ++i) window_->press(Qt::Key_Right);
        QCOMPARE(lanes.placeOf(0, 8), last);
        QTest::mousePress(&lanes, Qt::LeftButton, {}, first.toPoint());
        QTest::mouseMove(&lanes, last.toPoint() + QPoint(9, 0));
        QTest::mouseRelease(&lanes, Qt::LeftButton, {}, last.toPoint());
        QCOMPARE(lanes.placeOf(0, 0), first);
        window_->press(Qt::Key_Minus);
        QCOMPARE(lanes.placeOf(0, 8), last);
        QTest::mouseDClick(&lanes, Qt::LeftButton, {}, first.toPoint());
        QCOMPARE(lanes.placeOf(0, 2), last);
    }

    void aBuildWithTimersThatFailsCostsOnlyTheTimeline() {
        QVERIFY(lookInside({.failure = "it is wrong"}));
        QVERIFY(status().contains("2.50 times as fast"));
        QCOMPARE(window_->panel<QLabel>("profileBound").text(),
                 "There is no timeline, as it is wrong.");
        QVERIFY(!window_->panel<WarpLanes>().isVisible());
    }

    void aSweepPlotsEachM() {
        QVERIFY(profileOnce());
        click("Sweep M");
        QVERIFY(finish());
        const auto& series = window_->panel<LogPlot>("profileSweep").series();
        QCOMPARE(series[1].points.back(), QPointF(16384, 25));
        QCOMPARE(requests().size(), series[0].points.size() + 1U);
        VERIFY_CONTAINS(requests().back(), "bf16[16384, 4096]");
    }

    void equalGemmsOfAModelAreProfiledOnceAndRankedTogether() {
        QVERIFY(profileOnce());
        QVERIFY(openLayers());
        click("Profile All");
        QVERIFY(finish());
        QCOMPARE(requests().size(), 3U);  // one before, one for the first layer, one for the rest
        VERIFY_CONTAINS(requests()[1], "aten.relu.default");
        const NodeId last = window_->document().graph().find("mm_4");
        COMPARE_TEXT(window_->canvas().coloring().marks.at(last).label, "15.0 µs");
        auto& table = window_->panel<ProfileTable>();
        QCOMPARE(table.model()->index(0, 0).data().toString(), "mm_1 ×4");
        QCOMPARE(table.model()->index(0, 1).data().toString(), "100.0*");
        QCOMPARE(table.model()->index(0, 3).data().toString(), "60.0");
        QVERIFY(window_->panel<QLabel>("profileTotal").text().contains("save 75.0 µs"));
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {},
                          table.visualRect(table.model()->index(0, 0)).center());
        QTRY_COMPARE(window_->selectedName(), "mm_1");
    }

    void aFlexGemmIsComparedWithPyTorchsOwnBackendToo() {
        useScript("profilePython", standInPython({timingRecord(18), timingRecord(12)}));
        QVERIFY(profileOnce());
        VERIFY_CONTAINS(status().toStdString(), "1.20 times as fast as PyTorch's TRITON backend");
        VERIFY_CONTAINS(window_->panel<TimingBars>().accessibleDescription().toStdString(),
                        "torch.compile: 18.0");
    }

    void anyNodeOfARegionMarksItAndCopiesIt() {
        QVERIFY(openLayers());
        const Graph& graph = window_->document().graph();
        window_->document().select(graph.find("relu_2"));
        window_->runCommand("copy-as-pytorch");
        QVERIFY(finish());
        VERIFY_CONTAINS(QGuiApplication::clipboard()->text().toStdString(), "= flex_gemm(");
        const std::vector region{graph.find("mm_2"), graph.find("relu_2"), graph.find("x_3")};
        QCOMPARE(window_->canvas().marks().region, region);
        window_->raisePanel("Node");
        QTRY_VERIFY(window_->canvas().marks().region.empty());
    }

    void whileInFrontItHasTheColumnAndNoNextMatchButton() {
        QVERIFY(openLayers());
        GraphCanvas& canvas = window_->canvas();
        const auto lookAway = [&] { canvas.lookAt({0, 1e5}, 3); };
        lookAway();
        QVERIFY(!canvas.nextMatchHint().isEmpty());
        window_->raisePanel("Profile");
        QTRY_VERIFY(window_->dock("Match").isHidden());
        lookAway();
        QVERIFY(canvas.nextMatchHint().isEmpty());
        window_->raisePanel("Node");
        QTRY_VERIFY(window_->dock("Match").isVisible());
        QVERIFY(!canvas.nextMatchHint().isEmpty());
    }

    void theUserCompletesTheRecordedCommandBeforeItIsMeasured() {
        QSettings().setValue("record/command", "python other.py --token secret");
        QVERIFY(window_->open(projectPath("resources/samples/fusion_run.fxlens")));
        const auto answer = [](const std::string& graph) {
            return standInPython({R"({"type":"measured","status":0,"graphs":[{"device":"Card",)"
                                  R"("calls":9,)" +
                                  graph + "}]}"});
        };
        const std::string mark = scratch_.path("ran");
        useScript("measure/launcher", "if [ -e " + mark + " ]; then " +
                                          answer(R"("us":80,"fused":true)") + "else : > " + mark +
                                          "; " + answer(R"("us":100,"fused":false)") + "fi");
        window_->runCommand("measure-in-model");
        auto& command = window_->panel<QLineEdit>("measure/command");
        QVERIFY2(command.text().startsWith("python") && !command.text().contains("other"),
                 qPrintable(command.text()));
        QVERIFY(!window_->panel<MeasureDialog>().isMeasuring());
        QTest::keyClicks(&command, " --steps 9");
        click("measure/start");
        QTRY_VERIFY_WITH_TIMEOUT(
            window_->panel<QLabel>("profileTotal").text().contains("1.25 times as fast"), 30'000);
    }

    void exportedTextCannotBecomeAFormula() {
        const std::string csv = reportsCsv({{.device = "=1+1", .node = "a\"b", .fused = {2.5}}});
        QVERIFY(csv.starts_with("device,node,problem,"));
        VERIFY_CONTAINS(csv, "\r\n\"'=1+1\",\"a\"\"b\",");
        VERIFY_CONTAINS(csv, ",2.5,");
    }

    void aWaitInAQueueAndAFlawAreShown() {
        const std::string go = scratch_.path("go");
        useWorker("echo job 7 queued >&2; until [ -e " + go + " ]; do sleep 0.1; done\n" +
                  answering(gpu::Report{.fused = {10}, .unfused = {5}, .flaw = "it spills"}));
        window_->press(Qt::Key_F7);
        QTRY_VERIFY(status().contains("s so far (job 7 queued)"));
        scratch_.write("go", "");
        QTRY_VERIFY(status().contains(
            "0.50 times as fast as cuBLASLt + epilogue kernel; flawed: it spills"));
        QVERIFY(window_->panel<QLabel>("profileDetails").text().contains("Waited"));
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::ProfilingTest)
#include "ProfilingTest.moc"
