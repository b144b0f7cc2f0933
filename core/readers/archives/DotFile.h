#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

struct DotNode {
    std::string name, label;
    std::vector<std::size_t> inputs;  ///< Positions in the list of nodes.
};

/// Parses DOT with cgraph. The nodes come in the order of their first mention. `line` is the number
/// of the text's first line. Thread-safe. Throws InputError.
std::vector<DotNode> parseDot(const std::string& text, int line);

/// An estimate of the memory that `parseDot` would take.
std::size_t memoryOfDot(std::string_view text);

}  // namespace fxlens
