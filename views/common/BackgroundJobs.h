#pragma once

#include <QObject>
#include <deque>
#include <functional>
#include <thread>

namespace fxlens {

/// Runs jobs one after another off the GUI thread. Destroying it cancels and joins.
class BackgroundJobs : public QObject {
    Q_OBJECT

public:
    /// Must not throw, and must return soon after a stop is requested.
    using Job = std::function<void(const std::stop_token&)>;

    void start(Job job);
    /// Stops the running job and drops those that wait.
    void cancel();
    bool isBusy() const { return thread_.joinable(); }

    /// For a job to call: runs `action` on the GUI thread, unless this object is gone by then.
    void post(std::function<void()> action);

signals:
    void busyChanged(bool busy);

private:
    void startNext();

    std::deque<Job> waiting_;
    std::jthread thread_;
};

}  // namespace fxlens
