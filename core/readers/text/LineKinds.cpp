#include "core/readers/text/LineKinds.h"

#include <algorithm>
#include <array>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t kMaxMarginBytes = 400;
/// A `def` line that stops short of its colon was wrapped only if it is about this long.
constexpr std::size_t kShortestWrappedLine = 40;

bool isOfName(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::size_t startOfNameBefore(std::string_view line, std::size_t end) {
    while (end > 0 && isOfName(line[end - 1])) --end;
    return end;
}

std::size_t findWord(std::string_view line, std::string_view word) {
    const std::size_t at = line.substr(0, kMaxMarginBytes).find(word);
    return at != npos && at > 0 && isOfName(line[at - 1]) && line[at - 1] > '9' ? npos : at;
}

std::size_t findHeading(std::string_view line) {
    if (const auto at = findWord(line, "class "); at != npos && contains(line, "Module):"))
        return at;
    if (const auto at = findWord(line, "graph():"); at != npos)
        return contains(line, kDelegateHeader) ? npos : at;
    if (const auto at = findWord(line, "opcode "); at != npos && contains(line, " kwargs"))
        return at;
    if (line.ends_with("from torch.nn import *")) return line.rfind("from ");
    return line.ends_with('{') ? findWord(line, "digraph ") : npos;
}

/// Where the name ends in `name: f32[2] = ...`, with or without quotes or an annotation.
std::size_t endOfTarget(std::string_view line, std::size_t equals) {
    if (const auto quoted = line.find(": \""); quoted < equals) return quoted;
    const std::size_t colon = line.rfind(": ", equals), open = line.find('[', colon);
    const bool annotated =
        open < equals && line[open - 1] <= '9' && startOfNameBefore(line, open) == colon + 2;
    return annotated ? colon : line.find_last_not_of(' ', equals) + 1;
}

std::size_t findNode(std::string_view line) {
    if (line.ends_with('}'))
        for (const std::string_view op : {"placeholder  ", "get_attr  ", "call_", "output  "})
            if (const auto at = findWord(line, op); at != npos && isTableRow(line.substr(at)))
                return at;
    const std::size_t equals = line.find(" = ");
    if (equals == npos) return npos;
    if (const auto colon = line.find(" : "); colon < equals && contains(line, "users=")) {
        const std::size_t name = startOfNameBefore(line, colon);
        if (name == 0 || !isListedNode(line.substr(name - 1))) return npos;
        return std::min(line.substr(0, name).rfind("--> "), name - 1);
    }
    const std::size_t name = startOfNameBefore(line, endOfTarget(line, equals));
    return isPrintedNode(line.substr(name)) && line.find(';') > name ? name : npos;
}

}  // namespace

bool isReturn(std::string_view text) {
    return text.starts_with("return ") || text.starts_with("return(") || text == "return";
}

bool isListedNode(std::string_view text) {
    return text.starts_with('%') && contains(text, "users=") && contains(text, "] =");
}

bool isTableHeader(std::string_view text) {
    return text.starts_with("opcode ") && text.ends_with(" kwargs") && contains(text, " target ");
}

bool isTableRow(std::string_view text) {
    const std::string_view op = text.substr(0, text.find(' '));
    return (op == "placeholder" || op == "get_attr" || op == "output" || op == "call_function" ||
            op == "call_method" || op == "call_module") &&
           text.substr(op.size()).starts_with("  ");
}

bool isAssignment(std::string_view text) {
    std::string_view rest(std::ranges::find_if_not(text, isOfName), text.end());
    if (rest.size() == text.size() || text[0] <= '9') return false;
    while (rest.starts_with("  ")) rest.remove_prefix(1);
    if (rest.starts_with(" = "))
        return rest.find_first_of("0123456789'\"") != 3 || contains(rest, ";");
    if (rest.starts_with(": \"")) return true;
    if (rest.starts_with(": ")) return contains(rest, "] = ") || contains(rest, " = torch.");
    return (rest.starts_with(',') || rest.starts_with(" ,") || contains(rest, ";  ")) &&
           contains(rest, " = ");
}

bool isPrintedNode(std::string_view text) {
    // A paste may start in the middle of a line, and leave only the values that it frees.
    return isAssignment(text) && text.find(" = ") < text.find(';') &&
           (contains(text, "\" = ") || contains(text, " = torch.ops.") ||
            (contains(text, "; ") && contains(text, " = None")));
}

bool isGap(std::string_view text) {
    static constexpr std::array<std::string_view, 6> words{"omitted",    "truncated", "snip",
                                                           "more lines", "\u2026",    "\u22EE"};
    text.remove_prefix(std::min(text.find_first_not_of("#/[(< "), text.size()));
    if (text.starts_with("..") || text.starts_with(". . .") || text.starts_with("@@ ")) return true;
    return text.size() < 80 && !contains(text, "=") && !contains(text, "File:") &&
           !isReturn(text) &&
           std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
}

std::string_view unmarked(std::string_view text) {
    if (text.starts_with("+ ") || text == "+") return trimmed(text.substr(1));
    const auto isOfMark = [](char c) { return (c & 0x80) != 0 || contains("->=*!~ ", {&c, 1}); };
    const std::string_view rest(std::ranges::find_if_not(text, isOfMark), text.end());
    if (rest.size() == text.size() || text.starts_with("- ")) return text;
    return isAssignment(rest) || isListedNode(rest) || isReturn(rest) ? rest : text;
}

std::string_view withoutRemark(std::string_view text) {
    if (text.ends_with("**")) text.remove_suffix(2);
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        depth += bracketBalance(text.substr(at, 1));
        if (depth != 0 || text[at] != ' ') continue;
        const std::string_view node = text.substr(0, at);
        const bool isOver = node.ends_with(" = None") || (text[0] == '%' && node.ends_with("})"));
        if (!isOver && !node.ends_with(')') && !node.ends_with(']')) continue;
        const std::string_view rest = trimmed(text.substr(at));
        if (contains(rest, " = ")) continue;  // a node may follow, whose line break is lost
        if ((isOver && !rest.starts_with(';')) || rest.starts_with("<-") ||
            rest.starts_with("<==") || rest.starts_with("<<<") || rest.starts_with("\u2190"))
            return node;
    }
    return text;
}

std::string_view withoutCloser(std::string_view text) {
    for (const std::string_view closer : {"```", R"(""")", "'''", "</", "<br"})
        text = text.substr(0, text.find(closer));
    for (const char quote : {'"', '\'', '`'})
        if (text.ends_with(quote) && std::ranges::count(text, quote) % 2 == 1)
            text.remove_suffix(1);
    return trimmed(text);
}

std::string_view upToEndOfValue(std::string_view text) {
    const std::size_t start = std::min(text.find_first_not_of(' ', 6), text.size());
    int depth = 0;
    for (std::size_t at = start; at < text.size(); ++at) {
        const char c = text[at];
        const bool goesOn = isOfName(c) || c == '.' || c == ',' || c == '%' || c == '(' ||
                            c == '[' || (c == ' ' && text[at - 1] == ',') || at == start;
        if (depth == 0 && (!goesOn || (at > start && bracketBalance(text.substr(at - 1, 1)) < 0)))
            return text.substr(0, at);
        depth += bracketBalance(text.substr(at, 1));
    }
    return text;
}

std::size_t indentOf(std::string_view line) {
    std::size_t columns = 0;
    for (const char c : line) {
        if (c != ' ' && c != '\t') break;
        columns += c == ' ' ? 1 : 4;
    }
    return columns;
}

int bracketBalance(std::string_view text) {
    int balance = 0;
    for (const char c : text)
        balance += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    return balance;
}

std::optional<Landmark> landmarkIn(std::string_view line) {
    using Kind = Landmark::Kind;
    Landmark found{findWord(line, "def forward("), Kind::Function};
    if (found.column == npos) found = {findHeading(line), Kind::Heading};
    if (found.column == npos) found = {findNode(line), Kind::Node};
    // FX's comments quote the user's source.
    if (found.column > kMaxMarginBytes || contains(line.substr(0, found.column), ", code:"))
        return std::nullopt;
    const std::string_view text = trimmed(line.substr(found.column));
    const bool inProse = found.kind == Kind::Function && text.size() < kShortestWrappedLine &&
                         std::string_view(":,(").find(text.back()) == npos &&
                         !contains(text, "):<") && !contains(text, "):  ");
    return inProse ? std::nullopt : std::optional(found);
}

}  // namespace fxlens
