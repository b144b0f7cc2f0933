#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

namespace fxlens {

/// A process and its descendants, whatever their groups and sessions. One that has been seen stays
/// a member when its parent ends.
class ProcessTree {
public:
    explicit ProcessTree(pid_t root);

    /// Adds new descendants and drops those that have ended. Returns whether any member is left.
    bool refresh();
    void signal(int number) const;

private:
    /// With their start times, which tell a reused id.
    std::map<pid_t, std::uint64_t> members_;
};

}  // namespace fxlens
