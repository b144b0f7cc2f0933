#include "views/common/BackgroundJobs.h"

#include <utility>

#include "core/base/Diagnostic.h"
#include "views/common/Text.h"

namespace fxlens {

void Job::post(std::function<void()> action) const {
    owner_->post([owner = owner_, generation = generation_, posted = std::move(action)] {
        if (generation == owner->generation_) posted();
    });
}

Progress Job::reporting(std::function<void(double)> show) const {
    return {stop,
            [this, tell = std::move(show), shown = std::make_shared<int>(-1)](double fraction) {
                const auto percent = static_cast<int>(100 * fraction);
                if (std::exchange(*shown, percent) != percent)
                    post([tell, fraction] { tell(fraction); });
            }};
}

BackgroundJobs::~BackgroundJobs() { cancel(); }

void BackgroundJobs::start(Work work, std::string file) {
    Job job;
    job.stop = stop_.get_token();
    job.owner_ = this;
    job.generation_ = generation_;
    {
        const std::lock_guard lock(mutex_);
        queue_.push_back({std::move(work), std::move(file), std::move(job)});
    }
    wakeUp_.notify_one();
    if (!thread_.joinable())
        thread_ = std::jthread([this](const std::stop_token& shutdown) { serve(shutdown); });
    if (++unfinished_ == 1) emit busyChanged(true);
}

void BackgroundJobs::cancel() {
    {
        const std::lock_guard lock(mutex_);
        for (; queue_.size() > 1; --unfinished_) queue_.pop_back();
    }
    std::exchange(stop_, {}).request_stop();
}

void BackgroundJobs::discard() {
    ++generation_;
    cancel();
}

void BackgroundJobs::serve(const std::stop_token& shutdown) {
    std::unique_lock lock(mutex_);
    while (wakeUp_.wait(lock, shutdown, [this] { return !queue_.empty(); })) {
        Entry& entry = queue_.front();
        lock.unlock();
        run(entry);
        entry.work = nullptr;  // what it holds is freed before it counts as ended
        lock.lock();
        queue_.pop_front();
        lock.unlock();
        post([this] {
            if (--unfinished_ == 0) emit busyChanged(false);
        });
        lock.lock();
    }
}

void BackgroundJobs::run(const Entry& entry) {
    const auto fail = [&](const std::string& message) {
        entry.job.post([this, message] { report_(toQt(message)); });
    };
    const std::string place = entry.file.empty() ? "" : entry.file + ": ";
    try {
        entry.work(entry.job);
    } catch (const Cancelled&) {
        entry.job.post([this] { emit cancelled(); });
    } catch (const InputError& error) {
        fail(entry.file.empty() ? error.what() : error.in(entry.file).text());
    } catch (const std::exception& error) {
        fail(place + error.what());
    } catch (...) {
        fail(place + "an unknown error");
    }
}

void BackgroundJobs::post(std::function<void()> action) {
    // Qt's event queue orders the two threads already, but where ThreadSanitizer cannot see it.
    // The mutex is static because the receiver must hold it before it reads any capture.
    static std::mutex handOver;
    const std::lock_guard sending(handOver);
    QMetaObject::invokeMethod(
        this,
        [posted = std::move(action)] {
            {
                const std::lock_guard receiving(handOver);
            }
            posted();
        },
        Qt::QueuedConnection);
}

}  // namespace fxlens
