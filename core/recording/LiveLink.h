#pragma once

#include <mutex>

#include "core/recording/LiveReader.h"
#include "core/recording/PythonServer.h"

namespace fxlens {

/// The line to a command that is being debugged. One thread runs it, and any may give orders.
class LiveLink {
public:
    enum class Until : std::uint8_t { Step, EndOfPass, Breakpoint };

    /// As `recordRun`. With no breakpoint, the compile stops before its first pass.
    std::string run(const RecordRequest& request, const OutputListener& listener,
                    const std::function<void(LiveNews)>& tell, const std::stop_token& finish,
                    const std::stop_token& stop);

    /// Lets the compile go on from its stop, on all ranks.
    void resume(Until until, bool skip);
    void pause();
    /// Adds a breakpoint or takes it away, by a name of those in docs/format.md.
    void setBreakpoint(const std::string& name, bool set);

private:
    std::mutex mutex_;
    std::vector<std::string> breakpoints_, orders_;
};

}  // namespace fxlens
