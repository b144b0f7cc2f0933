#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

/// What a reader had to pass over or make up, to open a text that is not one whole graph.
struct Repairs {
    std::vector<int> strays;   ///< Lines of other output.
    std::vector<int> removed;  ///< Lines on the old side of a diff.
    std::vector<int> gaps;     ///< Lines that stand for others that were left out.
    std::vector<std::string> inputs;
    bool lacksStart = false;
    int cutOffAfter = 0;
    std::size_t wrappedAt = 0;  ///< The column.
    bool seemsWrapped = false;  ///< A line that cannot be read has a stray one after it.

    /// What follows the graph's last line is not inside it.
    void endAfter(int line);
    /// A sentence for each kind. Empty if there was nothing to repair.
    std::string text() const;
};

/// With the lines joined that a terminal or a mail program has wrapped, and blank ones to keep the
/// numbers. Empty if the text is not wrapped.
std::optional<std::string> unwrapped(std::string_view text, Repairs& repairs);

/// Without the quotes, dashes and dots that a word processor puts in, and without Markdown's
/// backslashes.
std::string inPlainPunctuation(std::string_view text);

}  // namespace fxlens
