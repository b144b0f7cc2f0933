#include "core/text/ReadableReader.h"

#include <fmt/core.h>

#include "core/base/Strings.h"
#include "core/text/FunctionReader.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxSubgraphDepth = 64;

struct Header {
    std::string name;
    std::size_t indent = 0;  ///< Of the `def`: a log may put other text in front of the `class`.
    bool followsGraph = false;
};

/// The X of "class X(torch.nn.Module):".
std::string_view className(std::string_view line) {
    const auto start = line.rfind("class ");
    if (start == std::string_view::npos || !line.ends_with(':')) return {};
    line.remove_prefix(start + 6);
    return trimmed(line.substr(0, line.find_first_of("(:")));
}

/// Moves to the next `def forward`.
std::optional<Header> findHeader(TextPosition& position, const Progress& progress) {
    std::string_view name;
    bool onlyBlanks = true;
    for (; !position.rest.empty(); ++position.line) {
        if (position.line % 4096 == 0) progress.throwIfCancelled();
        std::string_view after = position.rest;
        const std::string_view line = takeLine(after);
        const std::string_view text = trimmed(line);
        if (text.starts_with("def forward("))
            return Header{std::string(name.empty() ? "GraphModule" : name), line.find('d'),
                          onlyBlanks && !name.empty()};
        position.rest = after;
        if (text.empty() || text.starts_with('#') || text.starts_with("torch.fx._symbolic_trace."))
            continue;
        const std::string_view found = className(text);
        onlyBlanks = onlyBlanks && name.empty() && !found.empty();
        name = found;
    }
    return std::nullopt;
}

class ReadableReader {
public:
    ReadableReader(std::string_view text, const Progress& progress)
        : size_(text.size()), position_{text}, progress_(progress) {}

    ReadGraphs read() && {
        while (const auto header = findHeader(position_, progress_)) {
            while (!open_.empty() &&
                   (!header->followsGraph || open_.back().indent >= header->indent))
                open_.pop_back();
            if (open_.empty()) {
                finishGraph();
                builder_.emplace(header->name);
            }
            const TextPosition start = position_;
            try {
                readBody(*header);
            } catch (const InputError& error) {
                result_.errors.push_back(error);
                builder_.reset();
                position_ = start;
            }
            if (!builder_) skipFunction(*header);
        }
        finishGraph();
        return std::move(result_);
    }

private:
    struct OpenClass {
        SubgraphId id;
        std::size_t indent;
    };

    void readBody(const Header& header) {
        if (!builder_) return;
        const SubgraphId id =
            open_.empty() ? SubgraphId::Root : builder_->addSubgraph(open_.back().id, header.name);
        open_.push_back({id, header.indent});
        if (open_.size() > kMaxSubgraphDepth)
            throw InputError(position_.line, fmt::format("subgraphs nest deeper than {} levels",
                                                         kMaxSubgraphDepth));
        readFunction(position_, *builder_, id, [this](const TextPosition& at) {
            progress_.report(size_ - at.rest.size(), size_);
        });
    }

    /// Passes over a function of a broken graph, so that its subgraphs do not open on their own.
    void skipFunction(const Header& header) {
        do {
            takeLine(position_.rest);
            ++position_.line;
            std::string_view after = position_.rest;
            const std::string_view line = takeLine(after);
            if (line.find_first_not_of(" \t") <= header.indent && !trimmed(line).starts_with(')'))
                break;
        } while (!position_.rest.empty());
    }

    void finishGraph() {
        if (builder_) result_.graphs.push_back(std::move(*builder_).finish());
        builder_.reset();
    }

    std::size_t size_;
    TextPosition position_;
    const Progress& progress_;
    std::optional<GraphBuilder> builder_;  ///< Empty inside a broken graph.
    std::vector<OpenClass> open_;
    ReadGraphs result_;
};

}  // namespace

ReadGraphs readReadable(std::string_view text, const Progress& progress) {
    return ReadableReader(text, progress).read();
}

}  // namespace fxlens
