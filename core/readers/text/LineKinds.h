#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

/// What a line is, by its looks alone. `text` is a line without its indent.
namespace fxlens {

bool isReturn(std::string_view text);
/// `%y : [num_users=1] = call_function[target=f](...)`
bool isListedNode(std::string_view text);
bool isTableHeader(std::string_view text);
bool isTableRow(std::string_view text);
/// ExecuTorch lists a delegate's graph under this line.
constexpr std::string_view kDelegateHeader = "lowered graph():";

/// `name = ...`, which a person may have written too.
bool isAssignment(std::string_view text);
/// An assignment that only FX writes: annotated, of an ATen call, or with the values that it frees.
bool isPrintedNode(std::string_view text);
/// "...", "# ... 40 lines omitted" and the like.
bool isGap(std::string_view text);

/// Without what points at a node, such as ExecuTorch's `-->`, or the `+` of a diff.
std::string_view unmarked(std::string_view text);
/// Without what a person has written after a node, such as `<-- wrong`.
std::string_view withoutRemark(std::string_view text);
/// Without the fence, quotes or tag that close a paste on its last line.
std::string_view withoutCloser(std::string_view text);

/// A `return` line without whatever follows its value.
std::string_view upToEndOfValue(std::string_view text);

/// In columns, with four for a tab.
std::size_t indentOf(std::string_view line);
/// How many more brackets open than close.
int bracketBalance(std::string_view text);

/// Words that only a graph has, wherever in a line they stand.
struct Landmark {
    enum class Kind : std::uint8_t { Heading, Function, Node };
    std::size_t column;
    Kind kind;
};
std::optional<Landmark> landmarkIn(std::string_view line);

}  // namespace fxlens
