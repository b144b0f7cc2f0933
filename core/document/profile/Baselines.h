#pragma once

#include "core/document/OpenGraph.h"

/// The other ways to compute a region, and how its fused kernel compares with them.
namespace fxlens {

/// What the user's PyTorch took for a region, on the card that ran its kernel.
struct PyTorchTimes {
    std::string version;
    std::optional<gpu::Timing> compiled;
    double rest = 0;  ///< Has been taken off `compiled`; see BaselineGraphs.
    std::string backend;
    std::optional<gpu::Timing> ownBackend;
    std::string failure;  ///< A clause on why one of the two is missing.
};

/// What is known of a region besides the worker's report.
struct Baselines {
    bool isFused = true, isBare = false;  ///< As in ModelGemm.
    /// From a recording on the report's device.
    std::optional<double> recorded;
    bool recordedInPart = false;
    PyTorchTimes pyTorch;
};

/// They are kept in the graph's `toolState`, and hold for as long as the node's report does.
std::map<NodeId, Baselines> baselinesOf(const OpenGraph& open);
void keepBaselines(OpenGraph& open, const std::map<NodeId, Baselines>& changed);

struct Way {
    enum class Source : std::uint8_t { Recording, PyTorch, Own };

    Source source;
    std::string name;
    gpu::Timing timing;
};

/// Those that were measured on the report's device and compute the whole region.
std::vector<Way> otherWays(const gpu::Report& report, const Baselines& baselines);
/// The measurement that comes closest to what the user runs.
Way todaysWay(const gpu::Report& report, const Baselines& baselines);
/// On a card of its own, the median is within a few percent or microseconds of the fastest call.
bool isDisturbed(const gpu::Timing& timing);
/// What counts for a saving: the median, or if that is disturbed, the fastest call.
double microsecondsOf(const gpu::Timing& timing);
/// Sentences that compare the kernel with the fastest other way.
std::string headlineOf(const gpu::Report& report, const Baselines& baselines);
/// Lines on how the times that are not the worker's were taken.
std::string methodOf(const Baselines& baselines);

/// In microseconds, for each fused region that was timed as it stands in the graph.
std::map<NodeId, double> savingsByNode(const OpenGraph& open);

}  // namespace fxlens
