#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

/// What a logger, a CI server, a diff or an editor has put before each line of a graph. It is
/// learnt from one line, and found again on others whose numbers and padding differ.
class Margin {
public:
    Margin() = default;
    explicit Margin(std::string_view sample);

    bool empty() const { return words_.empty(); }
    /// How many bytes of the line it takes, without the blanks after it; 0 if the line lacks it.
    std::size_t lengthIn(std::string_view line) const;
    /// Without the right edge, if the margin is the left edge of a box.
    std::string_view withoutEdge(std::string_view text) const;

private:
    std::vector<std::string> words_;  ///< Runs of letters and digits, and single other characters.
    std::size_t names_ = 0;           ///< How many of them are such runs.
};

/// A margin without its clock, so the same for all lines of one process.
std::string signatureOf(std::string_view margin);

}  // namespace fxlens
