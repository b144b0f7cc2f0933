#pragma once

#include <QObject>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "core/base/Progress.h"

namespace fxlens {

class BackgroundJobs;

/// What a piece of work has of the GUI thread. Its `stop` and `throwIfCancelled` say when to end.
class Job : public Progress {
public:
    /// Runs `action` on the GUI thread, unless the job has been discarded by then.
    void post(std::function<void()> action) const;
    /// A Progress that posts each further percent to `show`.
    Progress reporting(std::function<void(double fraction)> show) const;

private:
    friend class BackgroundJobs;

    BackgroundJobs* owner_ = nullptr;
    std::size_t generation_ = 0;
};

/// Runs jobs one after another off the GUI thread. Destroying it cancels and waits, so declare it
/// after the members that its jobs use.
class BackgroundJobs : public QObject {
    Q_OBJECT

public:
    /// May throw anything, and must end soon after a stop is requested.
    using Work = std::function<void(const Job&)>;
    using Report = std::function<void(const QString& message)>;

    /// `report` hears of each exception but Cancelled, on the GUI thread.
    explicit BackgroundJobs(Report report) : report_(std::move(report)) {}
    ~BackgroundJobs() override;

    /// A message about a failure starts with `file`, if there is one, and its line.
    void start(Work work, std::string file = {});
    /// Stops the running job and drops those that wait. What it posts still arrives.
    void cancel();
    /// Cancels jobs that are out of date: nothing that they post arrives, not even a failure.
    void discard();
    /// Until all that the jobs have posted has arrived.
    bool isBusy() const { return unfinished_ > 0; }

signals:
    void busyChanged(bool busy);
    /// A job has ended with Cancelled, and was not discarded.
    void cancelled();

private:
    friend class Job;
    struct Entry {
        Work work;
        std::string file;
        Job job;
    };

    void serve(const std::stop_token& shutdown);
    void run(const Entry& entry);
    void post(std::function<void()> action);

    Report report_;
    std::stop_source stop_;
    std::size_t generation_ = 0, unfinished_ = 0;
    std::mutex mutex_;
    std::condition_variable_any wakeUp_;
    std::deque<Entry> queue_;  ///< The running job keeps its place at the front.
    std::jthread thread_;
};

}  // namespace fxlens
