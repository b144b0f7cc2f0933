#include "views/common/BackgroundJobs.h"

#include "views/common/GuiThread.h"

namespace fxlens {

void BackgroundJobs::start(Job job) {
    waiting_.push_back(std::move(job));
    if (!isBusy()) startNext();
}

void BackgroundJobs::cancel() {
    waiting_.clear();
    thread_.request_stop();
}

void BackgroundJobs::post(std::function<void()> action) { postTo(this, std::move(action)); }

void BackgroundJobs::startNext() {
    if (thread_.joinable()) thread_.join();
    if (!waiting_.empty()) {
        thread_ =
            std::jthread([this, job = std::move(waiting_.front())](const std::stop_token& stop) {
                job(stop);
                post([this] { startNext(); });
            });
        waiting_.pop_front();
    }
    emit busyChanged(isBusy());
}

}  // namespace fxlens
