#pragma once

#include <QTimer>

#include "core/document/services/GemmRuns.h"
#include "views/common/BackgroundJobs.h"

namespace fxlens {

/// Feeds runs to the GPU worker, off the GUI thread. The worker stays warm for a minute after the
/// last one, and then frees the card.
class ProfileRunner : public QObject {
    Q_OBJECT

public:
    explicit ProfileRunner(const BackgroundJobs::Report& report);

    void start(std::vector<GemmRun> runs, const ProfileSettings& settings);
    /// Of the graph that is shown.
    void profileAll(const Document& document, const ProfileSettings& settings);
    void cancel() { jobs_.cancel(); }
    bool isBusy() const { return jobs_.isBusy(); }
    /// Of the runs of a sweep or a whole graph: how many have ended, and how many there are.
    std::pair<int, int> progress() const { return progress_; }

signals:
    void changed();

private:
    GpuClient client_;
    QTimer idle_;
    std::pair<int, int> progress_;
    BackgroundJobs jobs_, endings_;
};

}  // namespace fxlens
