#include "views/profile/ProfileRunner.h"

#include <utility>

namespace fxlens {

ProfileRunner::ProfileRunner(const BackgroundJobs::Report& report)
    : jobs_(report), endings_(report) {
    idle_.setSingleShot(true);
    idle_.setInterval(std::chrono::minutes(1));
    // The worker may take a second to end.
    connect(&idle_, &QTimer::timeout, this, [this] {
        endings_.start([idle = std::make_shared<GpuClient>(std::exchange(client_, {}))](
                           const Job&) { idle->release(); });
    });
    connect(&jobs_, &BackgroundJobs::busyChanged, this, [this](bool busy) {
        progress_ = {};
        busy ? idle_.stop() : idle_.start();
        emit changed();
    });
}

void ProfileRunner::start(std::vector<GemmRun> runs, const ProfileSettings& settings) {
    const int total = runs.size() > 1 ? static_cast<int>(runs.size()) : 0;
    jobs_.start([this, settings, total, all = std::move(runs)](const Job& job) {
        int done = 0;
        for (const GemmRun& run : all) {
            job.post([this, now = std::pair(done++, total)] {
                progress_ = now;
                emit changed();
            });
            const auto hear = [&](const gpu::Event& event) {
                job.post([this, record = run.record, event] {
                    record(event);
                    emit changed();
                });
            };
            if (!run.perform(client_, settings, hear, job.stop)) return;
        }
    });
}

void ProfileRunner::profileAll(const Document& document, const ProfileSettings& settings) {
    jobs_.start([this, &document, settings, asked = std::weak_ptr(document.shownGraph()),
                 graph = std::make_shared<const Graph>(document.graph())](const Job& job) {
        job.post([=, this, &document, stop = job.stop, groups = equalGemms(*graph, job.stop)] {
            if (const auto open = asked.lock();
                open && open == document.shownGraph() && !stop.stop_requested())
                start(planAll(*open, graph, groups, settings.sizes), settings);
        });
    });
}

}  // namespace fxlens
