#include "core/document/OpenFile.h"

#include <atomic>

#include "core/document/Workspace.h"
#include "core/document/inspect/Kernels.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

constexpr std::string_view kKeptMark = " (before reload)";

std::atomic<std::uint64_t> readings = 0;

bool isWorkedOn(const OpenGraph& graph) {
    const auto& recorded = graph.stepper().recorded();
    return graph.history().size() > (recorded ? recorded->history.size() : 1) ||
           !graph.profiles.empty();
}

}  // namespace

std::shared_ptr<OpenGraph> openEntry(GraphEntry& entry, const Progress& progress) {
    if (entry.recorded) return restoredGraph(entry.recorded);
    auto open = std::make_shared<OpenGraph>(Stepper(entry.take(progress)));
    if (entry.kernels)
        open->run =
            std::make_shared<RunFindings>(findingsOf(*entry.kernels, open->stepper().graph()));
    return open;
}

OpenFile::OpenFile(GraphFile file)
    : path(std::move(file.path)),
      problems(std::move(file.problems)),
      gaps(std::move(file.gaps)),
      entries(std::move(file.graphs)),
      id(++readings) {
    int most = 0;
    for (GraphEntry& entry : entries) {
        if (const int prominence = entry.recorded ? entry.recorded->prominence() : 0;
            prominence > most) {
            most = prominence;
            first = graphs.size();
        }
        graphs.push_back(entry.ready || entry.recorded ? openEntry(entry) : nullptr);
    }
}

std::size_t OpenFile::counterpartOf(const GraphEntry& former) const {
    const auto distance = [&](std::size_t at) { return std::abs(entries[at].line - former.line); };
    std::optional<std::size_t> best;
    for (std::size_t at = 0; at < entries.size(); ++at)
        if (entries[at].group == former.group && entries[at].name == former.name &&
            (!best || distance(at) < distance(*best)))
            best = at;
    return best.value_or(0);
}

std::size_t OpenFile::inherit(const OpenFile& earlier) {
    std::multimap<std::size_t, std::size_t> unclaimed;
    for (std::size_t at = 0; at < entries.size(); ++at)
        unclaimed.emplace(entries[at].fingerprint, at);
    const std::size_t count = entries.size();
    for (std::size_t at = 0; at < earlier.entries.size(); ++at) {
        const GraphEntry& former = earlier.entries[at];
        const std::shared_ptr<OpenGraph>& graph = earlier.graphs[at];
        const bool workedOn = graph && isWorkedOn(*graph);
        const auto same = unclaimed.lower_bound(former.fingerprint);
        if (same != unclaimed.end() && same->first == former.fingerprint) {
            // A log that is still being written gets a graph's code after the graph.
            if (const auto& fresh = graphs[same->second]; graph && fresh && !graph->run)
                graph->run = fresh->run;
            // A graph that has moved is read afresh for its line numbers, unless that loses work.
            if (workedOn || (graph && entries[same->second].line == former.line))
                graphs[same->second] = graph;
            unclaimed.erase(same);
        } else if (workedOn) {
            entries.push_back(former);
            if (!former.name.ends_with(kKeptMark)) entries.back().name += kKeptMark;
            entries.back().caveat =
                "The file no longer has this graph. It is kept for the steps that you took.";
            graphs.push_back(graph);
        }
    }
    return entries.size() - count;
}

}  // namespace fxlens
