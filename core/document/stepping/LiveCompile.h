#pragma once

#include "core/document/stepping/Breakpoint.h"
#include "core/recording/LiveLink.h"

namespace fxlens {

/// A real compile that the user controls. All but `link` belongs to the document's thread.
struct LiveCompile {
    /// `recordingPath` is where its recording goes in the end. The names are breakpoints.
    LiveCompile(std::string recordingPath, const std::vector<std::string>& stopAt);

    /// Does nothing unless it has stopped.
    void resume(LiveLink::Until until, bool skip = false);
    /// One on a node holds in `graph` alone.
    void setBreakpoint(const Breakpoint& breakpoint, bool set, std::size_t graph = 0);

    std::string path;
    std::vector<Breakpoint> breakpoints;  ///< Those that hold in all its graphs.
    std::optional<LiveStop> stop;         ///< Empty while it runs.
    std::size_t latest = 0;               ///< The fingerprint of the graph that it is at.
    bool hasEnded = false;
    LiveLink link;
};

}  // namespace fxlens
