#include "core/document/stepping/LiveCompile.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace fxlens {

LiveCompile::LiveCompile(std::string recordingPath, const std::vector<std::string>& stopAt)
    : path(std::move(recordingPath)) {
    for (const std::string& name : stopAt)
        if (const Breakpoint named{Breakpoint::Kind::Named, name};
            std::ranges::count(breakpoints, named) == 0)
            setBreakpoint(named, true);
}

void LiveCompile::resume(LiveLink::Until until, bool skip) {
    if (std::exchange(stop, {})) link.resume(until, skip);
}

void LiveCompile::setBreakpoint(const Breakpoint& breakpoint, bool set, std::size_t graph) {
    if (breakpoint.kind == Breakpoint::Kind::Node)
        return link.setBreakpoint(fmt::format("#{}/{}", graph, indexOf(breakpoint.node)), set);
    link.setBreakpoint(breakpoint.name.text(), set);
    std::erase(breakpoints, breakpoint);
    if (set) breakpoints.push_back(breakpoint);
}

}  // namespace fxlens
