#pragma once

#include <QTimer>

#include "core/document/services/ProfilableGemms.h"
#include "core/gemm/fusion/Experiment.h"
#include "views/common/BackgroundJobs.h"

namespace fxlens {

/// Feeds runs to the GPU worker, off the GUI thread. The worker stays warm for a minute after the
/// last one, and then frees the card.
class ProfileRunner : public QObject {
    Q_OBJECT

public:
    struct Settings {
        Command worker;
        Bindings sizes;
        bool tune = false;
    };

    ProfileRunner();

    /// With an `experiment`, that is run in the place of what the graph says.
    void profile(OpenGraph& open, NodeId node, const std::optional<Experiment>& experiment,
                 const Settings& settings);
    void sweep(OpenGraph& open, NodeId node, const Experiment& experiment,
               const Settings& settings);
    /// Of the graph that is shown.
    void profileAll(const Document& document, const Settings& settings);
    void cancel() { jobs_.cancel(); }
    bool isBusy() const { return jobs_.isBusy(); }
    /// Of the runs of a sweep or a whole graph: how many have ended, and how many there are.
    std::pair<int, int> progress() const { return progress_; }

signals:
    void changed();

private:
    using Hear = std::function<void(const gpu::Event&)>;

    /// On the job's thread. Returns whether further runs make sense.
    bool run(const std::function<Graph()>& makeGraph, const std::string& name, const Hear& hear,
             const Settings& settings, const std::stop_token& stop);
    void setProgress(std::size_t done, std::size_t total);

    GpuClient client_;
    QTimer idle_;
    std::pair<int, int> progress_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
