#include "core/layout/BoxText.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Callee.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxNameBytes = 28, kMaxTitleBytes = 48, kMaxDetailBytes = 26;
constexpr std::size_t kMaxShapeBytes = 36;

bool continuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

/// In characters.
std::size_t lengthOf(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continuesCharacter));
}

/// As it would stand between brackets: ":, None, 1:".
std::string briefly(const Graph& graph, const Argument& argument) {
    const auto each = [&](const Argument& item) { return briefly(graph, item); };
    if (argument.asInteger() == INT64_MAX) return "end";
    if (argument.kind() == Argument::Kind::Verbatim && argument.name().text() == "Ellipsis")
        return "…";
    if (argument.kind() == Argument::Kind::Construct && argument.name().text() == "slice" &&
        argument.items().size() == 3) {
        const auto bounds = std::span(argument.items()).first(argument.items()[2].isNone() ? 2 : 3);
        return joined(bounds, ":",
                      [&](const Argument& bound) { return bound.isNone() ? "" : each(bound); });
    }
    if (argument.kind() == Argument::Kind::Tuple)
        return "(" + joined(argument.items(), ", ", each) + ")";
    std::string text = printArgument(graph, argument);
    if (const auto number = argument.asNumber();
        argument.kind() == Argument::Kind::Float && number && text.size() > 9)
        return fmt::format("≈{:.4g}", *number);
    return text;
}

/// "3 × f32[8]" for a list of equals.
std::string shapeOf(const Value& value) {
    const Value::List* items = value.list();
    if (!items || items->size() < 2) return summaryOf(value);
    const std::string first = summaryOf(items->front());
    const bool equal =
        std::ranges::all_of(*items, [&](const Value& item) { return summaryOf(item) == first; });
    return equal ? fmt::format("{} × {}", items->size(), first) : summaryOf(value);
}

/// The arguments that no wire and no shape shows.
std::string constantsOf(const Graph& graph, const Call& call, std::string_view title) {
    for (const std::string_view sized : {"view", "reshape", "expand", "_unsafe_view"})
        if (withoutPrefix(title, ".") == sized) return {};
    if (call.calls(target::kGetItem) || title == "convert_element_type") return {};
    std::string text;
    for (const Argument& argument : call.args) {
        bool mentionsNode = false;
        argument.forEachNode([&](NodeId) { mentionsNode = true; });
        if (mentionsNode || argument.isNone() || text.size() > kMaxDetailBytes) continue;
        text.append(text.empty() ? "" : ", ").append(briefly(graph, argument));
    }
    return abbreviated(text, kMaxDetailBytes);
}

}  // namespace

std::string operatorTitle(const Graph& graph, const Call& call) {
    if (call.op == Op::CallModule) return shortName("self." + call.target.text());
    if (call.op == Op::CallMethod) return abbreviated("." + call.target.text(), kMaxTitleBytes);
    if (call.calls(target::kGetItem) && call.args.size() == 2 && call.args[1].asInteger())
        return "getitem " + printArgument(graph, call.args[1]);
    if (const auto wrapped = wrappedOperator(call); !wrapped.empty())
        return abbreviated(wrapped.substr(0, wrapped.rfind('.')), kMaxTitleBytes) + " (functional)";
    // ExecuTorch's dialects name their operators as torch.ops does, under a module of their own.
    const std::size_t dialect = call.target.text().rfind("._ops.");
    const Callee& callee = calleeOf(call);
    const bool isRegistered = callee.home == Callee::Home::Registry;
    const std::string_view target = dialect != std::string::npos
                                        ? std::string_view(call.target.text()).substr(dialect + 6)
                                    : isRegistered ? callee.name
                                                   : call.shortTarget();
    const std::size_t dot = target.rfind('.');
    const bool isOperator = dialect != std::string::npos || isRegistered ||
                            call.target.text().starts_with("torch.ops.");
    if (!isOperator || std::ranges::count(target, '.') != 2)
        return abbreviated(target.substr(dot + 1), kMaxTitleBytes);
    const std::string_view op = target.substr(0, dot);
    return abbreviated(withoutPrefix(op, op.starts_with("aten.") ? "aten." : "prims."),
                       kMaxTitleBytes);
}

std::string shortName(std::string_view name) {
    constexpr std::string_view module = "_modules_";
    for (const std::string_view mark : {"_parameters_", "_buffers_"}) {
        const std::size_t end = name.rfind(mark), start = name.rfind(module, end);
        if (end == std::string_view::npos || start == std::string_view::npos ||
            start + module.size() > end)
            continue;
        std::string_view own = name.substr(end + mark.size());
        if (own.ends_with('_')) own.remove_suffix(1);
        const std::string_view owner = name.substr(0, end).substr(start + module.size());
        return abbreviated(std::string(owner) + "." + std::string(own), kMaxTitleBytes);
    }
    if (name.size() <= kMaxNameBytes) return std::string(name);
    std::size_t start = name.size() - kMaxNameBytes + 3;
    while (start < name.size() && continuesCharacter(name[start])) ++start;
    if (const std::size_t word = name.find('_', start - 1); word < name.size() - kMaxNameBytes / 3)
        start = word + 1;
    return "…" + std::string(name.substr(start));
}

std::string parameterLabel(const Node& node) {
    const std::string_view path = node.origin.input.text();
    // Dynamo's own names spell the path.
    if (path.empty() || node.name.starts_with("l_") || node.name.starts_with("p_")) return {};
    const std::vector<std::string_view> parts = split(path, '.');
    std::size_t owner = std::max<std::size_t>(parts.size(), 2) - 2;
    while (owner > 0 && toInteger(parts[owner])) --owner;  // a place in a list says nothing
    return abbreviated(joined(std::span(parts).subspan(owner), "."), kMaxNameBytes);
}

Drawing::Text textOf(const Graph& graph, const std::string& name, const Call& call,
                     const Value& value) {
    Drawing::Text text{.shape = abbreviated(shapeOf(value), kMaxShapeBytes)};
    if (call.op == Op::Placeholder || call.op == Op::GetAttr || call.op == Op::Output) {
        text.title = shortName(name);
        return text;
    }
    text.title = operatorTitle(graph, call);
    text.detail = constantsOf(graph, call, text.title);
    if (call.calls(target::kGetItem) && withoutNumber(name) == "getitem" && call.args.size() == 2) {
        text.title = name;
        const Argument& index = call.args[1];
        const std::string inside =
            index.kind() == Argument::Kind::Tuple
                ? joined(index.items(), ", ",
                         [&](const Argument& item) { return briefly(graph, item); })
                : briefly(graph, index);
        text.detail = "[" + abbreviated(inside, kMaxDetailBytes) + "]";
    } else if (withoutNumber(name) == withoutPrefix(text.title, ".")) {
        text.title += name.substr(withoutNumber(name).size(), kMaxNameBytes);
    } else {
        text.detail = shortName(name);
    }
    return text;
}

std::string_view withoutNumber(std::string_view name) {
    std::size_t end = name.size();
    while (end > 0 && name[end - 1] >= '0' && name[end - 1] <= '9') --end;
    return end > 1 && end < name.size() && name[end - 1] == '_' ? name.substr(0, end - 1) : name;
}

double Ruler::nameWidth(std::string_view name, double charWidth) const {
    const std::size_t padded = lengthOf(withoutNumber(name)) + 1 + digits_;
    return static_cast<double>(std::max(padded, lengthOf(name))) * charWidth;
}

double Ruler::width(std::string_view text, double charWidth) {
    return static_cast<double>(lengthOf(text)) * charWidth;
}

double Ruler::boxWidth(double textWidth) {
    return std::ceil((textWidth + 2 * kBoxPadding) / 4) * 4;
}

}  // namespace fxlens
