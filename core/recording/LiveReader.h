#pragma once

#include <map>

#include "core/readers/files/GraphFile.h"
#include "core/recording/Recording.h"

namespace fxlens {

/// Where a live compile waits for the user.
struct LiveStop {
    enum class At : std::uint8_t { Firing, Pass, EndOfPass };

    At at = At::Firing;
    std::shared_ptr<const RecordedGraph> graph;  ///< Its last state is that of the compile.
    Step step;                                   ///< It has no edits, as it is yet to be taken.
    std::size_t nth = 0;                         ///< Among those of its name, from 1.
    bool canSkip = false;
    std::string warning;  ///< A sentence, if PyTorch cannot do without it.
    std::string hit;      ///< The name of the breakpoint, if one is the reason.

    /// "The compile waits before fuse:2 at relu_1."
    std::string text() const;
};

/// What a live compile has done since the last news.
struct LiveNews {
    /// Those that are new or have grown. A graph keeps its fingerprint.
    std::vector<GraphEntry> graphs;
    std::size_t latest = 0;  ///< The fingerprint of the one that was worked on last.
    std::optional<LiveStop> stop;
};

/// Takes the records of a command's processes while they are being written. What the check finds is
/// left for the whole recording.
class LiveReader {
public:
    LiveReader();
    ~LiveReader();

    /// False if the server's line is not about the live compile. Throws InputError past a limit,
    /// and std::exception for a stop that makes no sense.
    bool add(std::string_view line);
    bool hasStopped() const { return stop_.has_value(); }
    /// Empty if nothing has happened.
    std::optional<LiveNews> take();

private:
    struct State;

    std::unique_ptr<State> state_;
    std::optional<LiveStop> stop_;
};

}  // namespace fxlens
