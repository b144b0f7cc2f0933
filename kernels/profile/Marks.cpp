#include "kernels/profile/Marks.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "kernels/generate/Launch.h"

namespace fxlens {
namespace {

using gpu::WarpPhase;
using Span = gpu::KernelTimeline::Span;
using Shares = std::array<double, gpu::kPhaseCount>;

constexpr int kPhaseBits = 4;

/// What holds a block up is the first of these that any of its consumers is in.
constexpr std::array kPrecedence{
    WarpPhase::Multiplying, WarpPhase::WaitOperands, WarpPhase::Loading, WarpPhase::Trading,
    WarpPhase::Epilogue,    WarpPhase::WaitTurn,     WarpPhase::StartUp};

/// One warpgroup's run.
struct Track {
    std::vector<Span> spans;    ///< In cycles.
    double start = 0, end = 0;  ///< In nanoseconds.
};

/// The clocks have 32 bits, and go round.
double since(std::uint32_t origin, std::uint32_t time) {
    return static_cast<std::int32_t>(time - origin);
}

/// It has no spans if its marks stop short. Cycles count from the start of the block's first.
Track trackOf(std::span<const Mark> log, std::size_t columns, std::size_t column,
              std::size_t first) {
    const std::uint32_t origin = log[columns + first].time;
    Track track{.start = since(log[0].time, log[column].time)};
    for (std::size_t at = columns + column; at + columns < log.size(); at += columns) {
        const Mark mark = log[at], next = log[at + columns];
        const std::uint32_t code = mark.state % (1U << kPhaseBits);
        if (code == 0 || code > gpu::kPhaseCount) break;
        const auto phase = static_cast<WarpPhase>(code - 1);
        if (phase == WarpPhase::Idle) {
            track.end = since(log[0].time, next.time);
            return track;
        }
        const std::uint32_t waited = (next.state >> kPhaseBits << kPhaseBits) - (mark.state - code);
        track.spans.push_back({phase, since(origin, mark.time), since(origin, next.time),
                               static_cast<double>(waited >> kPhaseBits)});
    }
    return {};
}

double waitedShareOf(const Span& span) {
    return std::min(1.0, span.waited / (span.end - span.start));
}

/// Adds the block's cycles, each to the phase that holds the block up at that moment.
void addCycles(std::span<const Track> consumers, Shares& cycles) {
    const auto rankOf = [](const Span& span) {
        return std::pair(std::ranges::find(kPrecedence, span.phase), waitedShareOf(span));
    };
    std::vector<double> edges;
    for (const Track& track : consumers)
        for (const Span& span : track.spans) edges.insert(edges.end(), {span.start, span.end});
    std::ranges::sort(edges);
    for (std::size_t i = 1; i < edges.size(); ++i) {
        const double from = edges[i - 1], length = edges[i] - from;
        const Span* first = nullptr;
        for (const Track& track : consumers) {
            const auto span = std::ranges::upper_bound(track.spans, from, {}, &Span::end);
            if (span == track.spans.end() || span->start > from) continue;
            if (!first || rankOf(*span) < rankOf(*first)) first = &*span;
        }
        if (!first) continue;
        const double waited = length * waitedShareOf(*first);
        cycles.at(static_cast<std::size_t>(first->phase)) += length - waited;
        cycles.at(static_cast<std::size_t>(gpu::waitWithin(first->phase))) += waited;
    }
}

std::vector<gpu::KernelTimeline::Lane> lanesOf(std::vector<Track> tracks, double megahertz) {
    double origin = 0;
    for (const Track& track : tracks) origin = std::min(origin, track.spans.front().start);
    std::vector<gpu::KernelTimeline::Lane> lanes;
    for (Track& track : tracks) {
        for (Span& span : track.spans)
            span = {span.phase, (span.start - origin) / megahertz, (span.end - origin) / megahertz,
                    span.waited / megahertz};
        lanes.push_back({tracks.size() == 1 ? "All warps"
                         : lanes.empty()    ? "Producer"
                                            : fmt::format("Consumer {}", lanes.size()),
                         std::move(track.spans)});
    }
    return lanes;
}

}  // namespace

std::size_t logSizeOf(const GemmProblem& problem, const TimedGrid& grid) {
    constexpr std::int64_t kAroundTiles = 4, kOfTile = 7;
    const std::int64_t tiles =
        ceilDiv(mostJobsOf(problem, grid.config) * grid.config.cluster(), grid.blocks);
    return static_cast<std::size_t>(kAroundTiles + kOfTile * tiles) * grid.warpgroups();
}

gpu::KernelTimeline timelineOf(std::span<const Mark> log, const TimedGrid& grid) {
    const std::size_t columns = grid.warpgroups(), width = columns / grid.blocks;
    const bool hasProducer = grid.config.isHopper();
    gpu::KernelTimeline timeline{
        .tiles = 0, .resident = grid.resident, .blocksTogether = grid.blocksTogether};
    std::vector<Track> longest;
    double start = std::numeric_limits<double>::max(), end = -start;
    double cycles = 0, nanoseconds = 0, most = 0;
    for (std::size_t first = 0; first < columns; first += width) {
        std::vector<Track> tracks;
        double length = 0;
        for (std::size_t column = first; column < first + width; ++column) {
            const Track& track = tracks.emplace_back(trackOf(log, columns, column, first));
            if (track.spans.empty())
                return {.failure = fmt::format("the marks of block {} stop short", first / width)};
            start = std::min(start, track.start);
            end = std::max(end, track.end);
            cycles += track.spans.back().end - track.spans.front().start;
            nanoseconds += track.end - track.start;
            length = std::max(length, track.spans.back().end);
        }
        // Without a producer a block has one tile at most, which it may load twice.
        const std::int64_t loads =
            std::ranges::count(tracks[0].spans, WarpPhase::Loading, &Span::phase);
        timeline.tiles += hasProducer ? loads : std::min<std::int64_t>(loads, 1);
        addCycles(std::span(tracks).subspan(hasProducer ? 1 : 0), timeline.shares);
        if (length <= most) continue;
        most = length;
        longest = std::move(tracks);
        timeline.block = static_cast<std::int64_t>(first / width);
    }
    if (nanoseconds <= 0 || cycles <= 0 || timeline.tiles == 0)
        return {.failure = "the kernel is too short for the card's clock"};
    timeline.megahertz = 1e3 * cycles / nanoseconds;
    timeline.kernel = (end - start) / 1e3;
    timeline.lanes = lanesOf(std::move(longest), timeline.megahertz);

    double busy = 0;
    for (const double part : timeline.shares) busy += part;
    const double all =
        std::max(busy, timeline.kernel * timeline.megahertz * static_cast<double>(grid.resident));
    timeline.shareOf(WarpPhase::Idle) = all - busy;
    for (double& share : timeline.shares) share /= all;
    return timeline;
}

}  // namespace fxlens
