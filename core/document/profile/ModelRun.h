#pragma once

#include "core/document/OpenGraph.h"
#include "core/recording/PythonServer.h"

/// Measures the user's own command, with Inductor alone and with `fxlens.backend`.
namespace fxlens {

/// A graph that Inductor compiled, and that was called more than once.
struct MeasuredGraph {
    std::string device;
    std::size_t calls = 0;
    double microseconds = 0;  ///< The median, after the warm-up.
    bool hasFusions = false;
};

/// `worker` is the path of fxlens-gpu on the command's machine, or empty. `finish` ends the command
/// early and keeps its times. Throws ProcessError, also if the command fails, and Cancelled.
std::vector<MeasuredGraph> measureCommand(const RecordRequest& request, bool fused,
                                          const std::string& worker, const OutputListener& listener,
                                          const std::stop_token& finish,
                                          const std::stop_token& stop);

/// The time in the compiled graphs for each call of the one that is called least.
struct ModelRun {
    std::string device;
    double plainMicroseconds = 0, fusedMicroseconds = 0;
    std::size_t graphs = 0, graphsWithFusions = 0;

    std::string text() const;
};

/// Throws ProcessError if the two runs do not have the same graphs.
ModelRun comparedRuns(const std::vector<MeasuredGraph>& plain,
                      const std::vector<MeasuredGraph>& fused);

/// The latest one. It is kept in the graph's `toolState`, without its command.
std::optional<ModelRun> modelRunOf(const OpenGraph& open);
void keepModelRun(OpenGraph& open, const ModelRun& run);

/// What to offer the user to complete: `lastTyped` if the graph's recording can have come from it,
/// or else the little that the recording holds of its command.
std::string commandToOffer(const OpenGraph& open, const std::string& lastTyped);

}  // namespace fxlens
