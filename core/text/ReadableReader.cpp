#include "core/text/ReadableReader.h"

#include "core/base/Strings.h"
#include "core/text/GraphLimits.h"

namespace fxlens {
namespace {

struct Header {
    std::string name;
    std::size_t indent = 0;  ///< Of the `def`.
};

/// Moves to the next `def forward`.
std::optional<Header> findHeader(TextPosition& position) {
    std::string_view name = "GraphModule";
    for (; !position.rest.empty(); ++position.line) {
        std::string_view after = position.rest;
        const std::string_view line = takeLine(after);
        if (isForward(trimmed(line))) return Header{std::string(name), line.find('d')};
        position.rest = after;
        if (const auto found = className(trimmed(line)); !found.empty()) name = found;
    }
    return std::nullopt;
}

}  // namespace

bool isForward(std::string_view text) { return text.starts_with("def forward("); }

std::string_view className(std::string_view text) {
    const auto start = text.ends_with(':') ? text.rfind("class ") : std::string_view::npos;
    if (start == std::string_view::npos) return {};
    text.remove_prefix(start + 6);
    return trimmed(text.substr(0, text.find_first_of("(:")));
}

Graph readReadable(TextPosition position, const Progress& progress) {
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
        builder.fill(id, readFunction(position, builder, progress));
    }
    return std::move(builder).finish();
}

}  // namespace fxlens
