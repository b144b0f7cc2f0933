#pragma once

#include "core/rewrite/pattern/Rule.h"

namespace fxlens {

constexpr std::size_t kMaxPatternFileBytes = std::size_t{8} << 20;

/// The rules of one PatternMatcherPass, in the order in which it tries them.
struct RuleSet {
    Name name;
    std::vector<Rule> rules;
};

struct PatternFile {
    /// The top-level pattern variables that are no part of another pattern.
    std::vector<Rule> patterns;
    std::vector<RuleSet> sets;
};

/// Reads the Python that Inductor's users write, without executing it; see docs/patterns.md. A text
/// of printed graphs gives one pattern for each. Throws InputError.
PatternFile readPatternFile(std::string text);

namespace embedded {
/// The text of resources/patterns/examples.py.
std::string_view exampleRules();
}  // namespace embedded

}  // namespace fxlens
