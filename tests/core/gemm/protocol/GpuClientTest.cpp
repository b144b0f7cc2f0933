#include "core/gemm/protocol/GpuClient.h"
#include "tests/support/Checks.h"

namespace fxlens::test {
namespace {

using namespace std::chrono_literals;

std::string saying(const gpu::Event& event) { return "echo '" + gpu::encode(event) + "'; "; }

/// Runs a shell script as the worker, with a short deadline. It is cancelled at a stage that has
/// the words `cancelAt`.
ProfileState outcomeOf(const std::string& script, Lines& stages, const char* cancelAt = nullptr) {
    ProfileState state;
    std::stop_source stop;
    const auto hear = [&](const gpu::Event& event) {
        state.hear(event);
        stages.push_back(state.stage);
        if (cancelAt && contains(state.stage, cancelAt)) stop.request_stop();
    };
    GpuClient().profile({"sh", "-c", script}, {}, hear, stop.get_token(), 50ms);
    return state;
}

}  // namespace

class GpuClientTest : public QObject {
    Q_OBJECT

private slots:
    void aWaitInAQueueIsShownAndIsNotHeldAgainstTheWorker() {
        Lines stages;
        const ProfileState state =
            outcomeOf("echo Welcome; printf 'hello\\nsrun: job 7 queued\\n' >&2; sleep 2.2; " +
                          saying(gpu::Report{.fused = {10}}),
                      stages);
        VERIFY_CONTAINS(joined(stages, "\n"), " s so far (srun: job 7 queued)");
        QVERIFY(state.report.value().waitSeconds > 2);
        const auto saved = gpu::decodeEvent(gpu::encode(state.report.value()));
        VERIFY_CONTAINS(std::get<gpu::Report>(saved.value()).details(),
                        "s for the worker to start");
    }

    void aWaitInAQueueCanBeCancelled() {
        Lines stages;
        VERIFY_CONTAINS(outcomeOf("exec sleep 600", stages, "Waiting").failure.value().message,
                        "cancelled");
    }

    void aSweepShowsTheWaitToo() {
        ProfileState state;
        state.hearOfSweep(16, gpu::Stage{"Waiting"});
        COMPARE_TEXT(state.stage, "Sweeping at M = 16. Waiting");
    }

    void aWorkerThatFallsSilentRunsOutOfTime() {
        Lines stages;
        const std::string script = saying(gpu::Stage{"Thinking"}) + "exec sleep 600";
        VERIFY_CONTAINS(outcomeOf(script, stages).failure.value().message, "gave no answer");
    }

    void flawsTravelWithTheirTimes() {
        const gpu::Report sent{.trials = {{"tile", 5, "", "it spills 4 bytes"}},
                               .flaw = "its wgmma is serialised"};
        const auto report = std::get<gpu::Report>(gpu::decodeEvent(gpu::encode(sent)).value());
        VERIFY_CONTAINS(report.details(), "flawed: its wgmma is serialised");
        COMPARE_TEXT(report.trials.at(0).flaw, "it spills 4 bytes");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::GpuClientTest)
#include "GpuClientTest.moc"
