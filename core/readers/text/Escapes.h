#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fxlens {

/// With the characters that HTML's entities and `<br>` stand for. Empty if the line has none.
std::optional<std::string> withoutHtml(std::string_view line);

/// Text that is held in string literals, with `\n` for its line breaks: the repr() of a dump, the
/// outputs in a notebook, or a log in JSON.
class QuotedText {
public:
    /// Whether the line before was of such text.
    bool isOpen() const { return open_; }
    /// A quick test that most other lines fail.
    static bool mayStartAt(std::string_view line);
    /// The whole lines that this line's literals complete. Empty if it is no line of such text.
    std::optional<std::string> read(std::string_view line);

private:
    std::optional<std::string> readField(std::string_view object);

    bool open_ = false;
    std::string key_;         ///< Of the message, in a log that has a JSON object for each line.
    std::string unfinished_;  ///< pprint spreads a long line over adjacent literals.
};

}  // namespace fxlens
