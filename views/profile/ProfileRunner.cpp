#include "views/profile/ProfileRunner.h"

#include <utility>

namespace fxlens {

ProfileRunner::ProfileRunner(const BackgroundJobs::Report& report)
    : jobs_(report), endings_(report) {
    idle_.setSingleShot(true);
    idle_.setInterval(std::chrono::minutes(1));
    connect(&idle_, &QTimer::timeout, this, &ProfileRunner::release);
    connect(&jobs_, &BackgroundJobs::busyChanged, this, [this](bool busy) {
        busy ? idle_.stop() : idle_.start();
        emit changed();
    });
}

void ProfileRunner::start(std::vector<GemmRun> runs, const ProfileSettings& settings) {
    status_ = {};
    jobs_.start([this, settings, all = std::move(runs)](const Job& job) {
        const auto post = [&](const GemmTimer::Status& status,
                              const std::function<void()>& record) {
            job.post([this, status, record] {
                status_ = status;
                if (record) record();
                emit changed();
            });
        };
        timer_.perform(all, settings, post, job.stop);
    });
}

void ProfileRunner::release() {
    if (isBusy()) return;
    // The worker may take a second to end.
    endings_.start([idle = std::make_shared<GemmTimer>(std::exchange(timer_, {}))](const Job&) {
        idle->release();
    });
}

}  // namespace fxlens
