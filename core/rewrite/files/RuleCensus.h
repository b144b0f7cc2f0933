#pragma once

#include <set>

#include "core/rewrite/files/UnreadRules.h"
#include "core/tracer/Reach.h"

namespace fxlens::python {

/// Keeps count of the places where a file registers rules, so that none is left out in silence.
class RuleCensus {
public:
    explicit RuleCensus(const std::vector<Clause>& module) : definitions_(module) {}

    const Definitions& definitions() const { return definitions_; }
    void noteRegistration(int line) { accountedFor_.insert(line); }
    /// Returns whether the statement would have registered a rule.
    bool noteSkipped(const Clause& clause, const Reach& reach, const InputError& error);
    UnreadRules unread() const;

private:
    Definitions definitions_;
    std::set<int> accountedFor_;              ///< Lines.
    std::set<std::pair<int, int>> reported_;  ///< The lines of a statement and of its error.
    std::set<int> causesOfRules_;
    std::vector<Diagnostic> rules_, others_;
};

}  // namespace fxlens::python
