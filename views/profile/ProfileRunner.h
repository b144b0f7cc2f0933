#pragma once

#include <QTimer>

#include "core/document/services/GemmTimer.h"
#include "views/common/BackgroundJobs.h"

namespace fxlens {

/// Performs runs off the GUI thread. The worker and Python stay warm for a minute after the last
/// one, and then free the card.
class ProfileRunner : public QObject {
    Q_OBJECT

public:
    explicit ProfileRunner(const BackgroundJobs::Report& report);

    void start(std::vector<GemmRun> runs, const ProfileSettings& settings);
    void cancel() { jobs_.cancel(); }
    /// Frees the card now, unless it is in use.
    void release();
    bool isBusy() const { return jobs_.isBusy(); }
    /// Of the latest runs.
    const GemmTimer::Status& status() const { return status_; }

signals:
    void changed();

private:
    GemmTimer timer_;
    QTimer idle_;
    GemmTimer::Status status_;
    BackgroundJobs jobs_, endings_;
};

}  // namespace fxlens
