#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSettings>

#include "tests/support/Programs.h"
#include "tests/window/DrivenWindow.h"
#include "views/panels/ProfilePanel.h"

namespace fxlens::test {

class ProfilingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    QString status() { return window_->panel<QLabel>("profileStatus").text(); }

    /// Types a launcher for a stand-in worker, which is a shell script.
    void useWorker(const std::string& script) {
        auto& field = window_->panel<QLineEdit>("profileWorker");
        field.clear();
        QTest::keyClicks(&field, shown("sh '" + scratch_.write("a worker", script) + "'"));
    }

    static std::string answering(const gpu::Event& event) {
        return "echo Welcome to the cluster\ncat <<'END'\n" + gpu::encode(event) + "\nEND\n";
    }

private slots:
    void init() {
        qputenv("CUDA_VISIBLE_DEVICES", "-1");
        QSettings().clear();
        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(window_->open(samplePath("mlp_flex_gemm")));
        window_->press(Qt::Key_Space);
        window_->clickNode("flex_gemm");
    }
    void cleanup() { window_.reset(); }

    void withoutAGpuItSaysSoAndShowsTheCuda() {
        window_->press(Qt::Key_F7);
        QTRY_VERIFY_WITH_TIMEOUT(status().contains("No GPU"), 60'000);
        const auto* cuda = window_->panel<ProfilePanel>().findChild<QPlainTextEdit*>("profileCuda");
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
        QCOMPARE(status(), "");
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

    void escapeCancelsAHangingWorker() {
        useWorker(answering(gpu::Stage{"Thinking"}) + "exec sleep 600");
        window_->press(Qt::Key_F7);
        QTRY_VERIFY(status().contains("Thinking"));
        window_->press(Qt::Key_Escape);
        QTRY_VERIFY(status().contains("cancelled"));
    }

    void aSilentWorkerRunsOutOfTime() {
        ProfileState state;
        runProfile(
            {"sh", "-c", "exec sleep 600"}, {}, [&](const gpu::Event& event) { state.hear(event); },
            {}, std::chrono::milliseconds(50));
        VERIFY_CONTAINS(state.failure.value().message, "gave no answer");
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::ProfilingTest)
#include "ProfilingTest.moc"
