#pragma once

#include <memory>
#include <unordered_map>

#include "core/base/ChildProcess.h"
#include "core/layout/Level.h"

namespace fxlens {

/// Places one level at a time, in the first of these ways that applies:
/// - as an equal level was placed;
/// - as the same group was placed last, if it is nearly the same;
/// - in the order of a quick layered layout or in dot's, whichever has fewer crossings.
///
/// Graphviz can crash and cannot be interrupted, so dot runs in a child process.
class LevelPlacer {
public:
    /// What the items of a level, and the sources of its links, are from one drawing to the next.
    struct Identities {
        std::uint64_t group = 0;
        std::vector<std::uint64_t> items, links;
    };

    /// `worker` is a command that runs `serveLayouts`.
    LevelPlacer(Command worker, std::chrono::milliseconds timeout)
        : worker_(std::move(worker)), timeout_(timeout) {}

    /// Call it before the levels of each drawing.
    void begin(bool withDot);
    /// Throws Cancelled.
    std::shared_ptr<const LevelLayout> place(const Level& level, Identities identities,
                                             const std::stop_token& stop);
    /// Starts the child process ahead of need.
    void prepare();
    /// Why dot has failed since `begin`, if it has.
    const std::string& problem() const { return problem_; }
    void forget();

private:
    struct Placed {
        LevelLayout layout;
        std::vector<int> widths;                                     ///< Of the items.
        std::vector<std::pair<std::uint32_t, std::uint32_t>> lanes;  ///< Their link and step.
    };
    struct Memory {
        std::shared_ptr<const Placed> placed;
        Identities identities;
    };

    LevelLayout placeAnew(const Level& level, const Rows& rows, const Identities& identities,
                          const std::stop_token& stop);
    std::optional<RowOrder> askDot(const Rows& rows, const std::stop_token& stop);

    Command worker_;
    std::chrono::milliseconds timeout_;
    std::unique_ptr<ChildProcess> child_;
    std::size_t dotBudget_ = 0;
    std::string problem_;
    std::unordered_map<std::string, std::shared_ptr<const Placed>> cache_;
    std::unordered_map<std::uint64_t, Memory> memories_;
};

}  // namespace fxlens
