#include "core/readers/text/ReadableReader.h"

#include <fmt/format.h>

#include "core/base/Strings.h"
#include "core/ir/print/GraphLimits.h"
#include "core/readers/text/LineKinds.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxModuleDepth = 32;

struct Header {
    std::string name;
    std::size_t indent = 0;  ///< Of the `def`.
    std::vector<std::string_view> moduleTree;
};

/// What `print(module)` says above the code: each submodule's path, with its stack.
std::unordered_map<std::string, std::string> stacksOf(const std::vector<std::string_view>& tree,
                                                      MemoryBudget& memory) {
    struct Level {
        std::size_t indent;
        std::string path, stack;
    };
    std::unordered_map<std::string, std::string> stacks;
    std::vector<Level> open;
    for (const std::string_view line : tree) {
        const std::size_t indent = line.find('('), colon = line.find("): ");
        while (!open.empty() && open.back().indent >= indent) open.pop_back();
        if (open.size() >= kMaxModuleDepth) continue;
        const std::string_view type = line.substr(colon + 3);
        Level level =
            open.empty() ? Level{} : Level{0, open.back().path + ".", open.back().stack + "\n"};
        level.indent = indent;
        level.path += line.substr(indent + 1, colon - indent - 1);
        level.stack += fmt::format("{}\t{}", level.path, type.substr(0, type.find('(')));
        memory.take(3 * level.stack.size() + 200);
        stacks[level.path] = level.stack;
        open.push_back(std::move(level));
    }
    return stacks;
}

/// Moves to the next `def forward`.
std::optional<Header> findHeader(TextPosition& position) {
    std::string_view name = "GraphModule";
    std::vector<std::string_view> tree;
    for (; !position.rest.empty(); ++position.line) {
        std::string_view after = position.rest;
        const std::string_view line = takeLine(after);
        if (isForward(trimmed(line)))
            return Header{std::string(name), indentOf(line), std::move(tree)};
        if (isSubmodule(trimmed(line))) tree.push_back(line);
        position.rest = after;
        if (const auto found = className(trimmed(line)); !found.empty()) name = found;
    }
    return std::nullopt;
}

}  // namespace

bool isForward(std::string_view text) { return text.starts_with("def forward("); }

bool isSubmodule(std::string_view text) {
    const auto colon = text.starts_with('(') ? text.find("): ") : std::string_view::npos;
    return colon != std::string_view::npos && text.find('(', colon) != std::string_view::npos;
}

std::string_view className(std::string_view text) {
    const auto start = text.ends_with(':') ? text.rfind("class ") : std::string_view::npos;
    if (start == std::string_view::npos) return {};
    text.remove_prefix(start + 6);
    return trimmed(text.substr(0, text.find_first_of("(:")));
}

Graph readReadable(TextPosition position, const Progress& progress) {
    MemoryBudget memory;
    memory.at(position.line).take(position.rest.size());
    std::optional<Header> header = findHeader(position);
    if (!header) throw InputError(position.line, "expected `def forward(...)`");
    GraphBuilder builder(header->name);
    std::vector<std::pair<SubgraphId, std::size_t>> open;
    for (; header; header = findHeader(position)) {
        while (open.size() > 1 && open.back().second >= header->indent) open.pop_back();
        const SubgraphId id =
            open.empty() ? SubgraphId::Root : builder.addSubgraph(open.back().first, header->name);
        open.emplace_back(id, header->indent);
        requireShallow(open.size(), position.line);
        std::vector<Node> nodes = readFunction(position, builder, memory, progress);
        const auto stacks = stacksOf(header->moduleTree, memory);
        for (Node& node : nodes)
            if (node.call.op == Op::CallModule && stacks.contains(node.call.target.text()))
                node.origin.modules = stacks.at(node.call.target.text());
        builder.fill(id, std::move(nodes));
    }
    return std::move(builder).finish();
}

}  // namespace fxlens
