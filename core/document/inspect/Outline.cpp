#include "core/document/inspect/Outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>

#include "core/base/Strings.h"
#include "core/recording/GraphTitles.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

using Kind = OutlineRow::Kind;

/// A graph or a gap, on its way into the tree.
struct Leaf {
    std::span<const std::string> group;
    const MissingGraph* gap = nullptr;
    std::size_t entry = 0;
};

class Outliner {
public:
    void addFile(const OpenFile& file, std::size_t index) {
        file_ = &file;
        fileIndex_ = index;
        std::vector<Leaf> leaves;
        leaves.reserve(file.gaps.size() + file.entries.size());
        for (const MissingGraph& gap : file.gaps) leaves.push_back({gap.group, &gap});
        std::vector<GroupPath> ways;
        ways.reserve(file.entries.size());
        for (std::size_t at = 0; at < file.entries.size(); ++at)
            leaves.push_back({ways.emplace_back(wayTo(file.entries[at])), nullptr, at});
        addLeaves(
            add(0, {.label = std::filesystem::path(file.path).filename(), .detail = file.path}),
            leaves);
    }

    std::vector<OutlineRow> rows{1};

private:
    struct ByNumber {
        bool operator()(const std::string& a, const std::string& b) const {
            return strverscmp(a.c_str(), b.c_str()) < 0;
        }
    };

    std::size_t add(std::size_t parent, OutlineRow row) {
        row.parent = parent;
        row.position = rows[parent].children.size();
        row.file = fileIndex_;
        rows[parent].children.push_back(rows.size());
        rows.push_back(std::move(row));
        return rows.size() - 1;
    }

    void addLeaves(std::size_t parent, const std::vector<Leaf>& leaves) {
        std::map<std::string, std::vector<Leaf>, ByNumber> groups;
        for (const Leaf& leaf : leaves) {
            if (!leaf.group.empty())
                groups[leaf.group[0]].push_back({leaf.group.subspan(1), leaf.gap, leaf.entry});
            else if (leaf.gap)
                add(parent, {Kind::Gap, leaf.gap->title, leaf.gap->text});
            else
                addGraph(parent, leaf.entry, labelOf(file_->entries[leaf.entry]));
        }
        for (auto& [name, members] : groups) addGroup(parent, name, members);
    }

    void addGroup(std::size_t parent, std::string label, std::vector<Leaf>& members) {
        const Leaf& first = members[0];
        const auto goesOnAsFirst = [&](const Leaf& leaf) {
            return !leaf.group.empty() && leaf.group[0] == first.group[0];
        };
        while (!first.group.empty() && !isInLog(first.group[0]) &&
               std::ranges::all_of(members, goesOnAsFirst)) {
            label += "/" + first.group[0];
            for (Leaf& leaf : members) leaf.group = leaf.group.subspan(1);
        }
        if (members.size() == 1 && first.group.empty() && !first.gap && !isInLog(label))
            return addGraph(parent, first.entry, std::string(withoutPrefix(label, "fx_graph_")));
        OutlineRow row{.label = label, .detail = label, .isAside = label == kPatternGraphs};
        std::vector<std::string> causes;
        if (const Leaf& last = members.back(); !last.gap) {
            const GraphEntry& entry = file_->entries[last.entry];
            row.label = labelOfGroup(entry, label);
            if (row.label != label) {
                causes = causesOf(entry);
                row.detail = fmt::format("{}\n{}\n{}", label, entry.recorded->title.function,
                                         entry.recorded->title.source);
            }
        }
        const std::size_t group = add(parent, std::move(row));
        for (const std::string& cause : causes) add(group, {Kind::Note, cause, cause});
        addLeaves(group, members);
    }

    static bool isInLog(std::string_view group) {
        return group.starts_with("rank ") || group.starts_with("process ") ||
               group.starts_with("compilation ") || group.starts_with("piece ") ||
               group == kPatternGraphs;
    }

    void addGraph(std::size_t parent, std::size_t index, const std::string& label) {
        const GraphEntry& entry = file_->entries[index];
        const std::string detail =
            fmt::format("{}\n{}:{}{}{}", labelOf(entry), entry.file, entry.line,
                        entry.caveat.empty() ? "" : "\n", entry.caveat);
        const std::size_t row = add(parent, {.kind = Kind::Graph,
                                             .label = label,
                                             .detail = detail,
                                             .entry = index,
                                             .nodes = entry.nodes});
        if (file_->graphs[index]) addSubgraphs(row, file_->graphs[index]->stepper().graph());
    }

    void addSubgraphs(std::size_t parent, const Graph& graph) {
        for (const SubgraphId child : graph.children(rows[parent].subgraph))
            addSubgraphs(add(parent, {.kind = Kind::Graph,
                                      .label = graph.name(child),
                                      .detail = graph.name(child),
                                      .entry = rows[parent].entry,
                                      .subgraph = child}),
                         graph);
    }

    const OpenFile* file_ = nullptr;
    std::size_t fileIndex_ = 0;
};

}  // namespace

std::vector<OutlineRow> outlineOf(const std::vector<OpenFile>& files) {
    Outliner outliner;
    for (std::size_t at = 0; at < files.size(); ++at) outliner.addFile(files[at], at);
    return std::move(outliner.rows);
}

}  // namespace fxlens
