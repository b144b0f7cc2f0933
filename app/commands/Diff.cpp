#include <fmt/format.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/ExitStatus.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/recording/compare/FileDiff.h"

namespace fxlens {
namespace {

using Kind = NodeDiff::Kind;

/// A file with a broken graph is refused: the rest of it might look the same.
Comparand comparandAt(const std::string& path) {
    const GraphFile file = blaming(path, [&] {
        GraphFile read = openAnyFile(path);
        if (read.graphs.size() == 1 && read.graphs[0].ready) requireRunnable(*read.graphs[0].ready);
        return read;
    });
    if (!file.problems.empty()) throw OtherFileError(file.problems.front().text());
    Comparand comparand;
    for (const GraphEntry& entry : file.graphs) comparand.add(entry);
    return comparand;
}

std::string firingsText(const Firings& firings) {
    return firings.all == firings.effective ? std::to_string(firings.all)
                                            : fmt::format("{} ({} changed nothing)", firings.all,
                                                          firings.all - firings.effective);
}

void printText(const FileDiff& diff) {
    for (const FileDiff::OfGraph& graph : diff.graphs) {
        std::cout << graph.title << ": " << graph.summary() << '\n';
        for (const FileDiff::Line& line : graph.lines) {
            const bool added = line.node.kind == Kind::Added;
            const std::string& path = added ? line.rightName : line.leftName;
            const std::string_view within = std::string_view(path).substr(0, path.rfind('/') + 1);
            if (line.node.kind == Kind::Changed)
                std::cout << fmt::format("~ {}: {}\n    - {}\n    + {}\n", path,
                                         joined(line.node.aspects, ", "), line.leftCode,
                                         line.rightCode);
            else
                std::cout << (added ? "+ " : "- ") << within
                          << (added ? line.rightCode : line.leftCode) << '\n';
        }
    }
    if (!diff.rules.empty()) std::cout << "\nFirings, first -> second:\n";
    for (const FileDiff::OfRule& rule : diff.rules)
        std::cout << fmt::format("{} {}: {} -> {}\n", rule.left == rule.right ? ' ' : '~',
                                 rule.name, firingsText(rule.left), firingsText(rule.right));
}

void printJson(const FileDiff& diff) {
    Json all{{"differs", diff.differs()}, {"graphs", Json::array()}, {"rules", Json::array()}};
    for (const FileDiff::OfGraph& graph : diff.graphs) {
        Json pair{{"name", graph.title},
                  {"first", graph.left ? Json(*graph.left) : Json()},
                  {"second", graph.right ? Json(*graph.right) : Json()},
                  {"added", Json::array()},
                  {"removed", Json::array()},
                  {"changed", Json::array()}};
        for (const FileDiff::Line& line : graph.lines) {
            if (line.node.kind == Kind::Added) pair["added"].push_back(line.rightName);
            if (line.node.kind == Kind::Removed) pair["removed"].push_back(line.leftName);
            if (line.node.kind == Kind::Changed)
                pair["changed"].push_back({{"first", line.leftName},
                                           {"second", line.rightName},
                                           {"in", line.node.aspects}});
        }
        all["graphs"].push_back(std::move(pair));
    }
    for (const FileDiff::OfRule& rule : diff.rules)
        all["rules"].push_back({{"pattern", rule.name},
                                {"first", rule.left.all},
                                {"second", rule.right.all},
                                {"first_effective", rule.left.effective},
                                {"second_effective", rule.right.effective}});
    std::cout << jsonLine(all) << '\n';
}

void compare(const Options& options) {
    const Comparand first = comparandAt(options.path);
    const FileDiff diff = diffFiles(first, comparandAt(options.otherPath), DiffLines::Differing);
    options.json ? printJson(diff) : printText(diff);
    if (diff.differs()) throw ExitWith{exit_status::kCheckFailed};
}

}  // namespace

Subcommand diffCommand() {
    return {
        "diff",
        "Compare two graphs or two recordings by structure; exit 1 if they differ",
        {pathFlag(), {"OTHER", "What to compare it with", &Options::otherPath, true}, jsonFlag()},
        compare};
}

}  // namespace fxlens
