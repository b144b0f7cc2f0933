#include "core/document/inspect/CompareChoices.h"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/Strings.h"
#include "core/recording/Recording.h"

namespace fxlens {

using Kind = CompareChoice::Kind;

std::vector<CompareChoice> compareChoicesOf(const Document& document) {
    std::vector<CompareChoice> choices;
    const std::vector<OpenFile>& files = document.files();
    const auto nameOf = [&](std::size_t file) {
        return std::filesystem::path(files[file].path).filename().string();
    };
    choices.reserve(files.size());
    for (std::size_t file = 0; file < files.size(); ++file)
        choices.push_back({nameOf(file), Kind::WholeFile, file});
    for (std::size_t file = 0; file < files.size(); ++file) {
        for (std::size_t at = 0; at < files[file].entries.size(); ++at) {
            if (!files[file].graphs[at]) continue;
            const GraphEntry& entry = files[file].entries[at];
            const std::string title =
                fmt::format("{} › {}{}{}", nameOf(file), joined(entry.group, " › "),
                            entry.group.empty() ? "" : " › ", entry.name);
            choices.push_back({title + ", at its start", Kind::GraphAtStart, file, at});
            choices.push_back({title + ", at the current step", Kind::GraphNow, file, at});
        }
    }
    return choices;
}

std::array<std::size_t, 2> likeliestPair(const Document& document,
                                         const std::vector<CompareChoice>& choices) {
    const std::size_t files = document.files().size();
    if (files > 1) return {files - 2, files - 1};
    for (std::size_t at = files; at < choices.size(); ++at)
        if (document.files()[0].graphs[choices[at].entry].get() == &document.shown())
            return {at, at + 1};
    return {};
}

Comparand comparandOf(const Document& document, const CompareChoice& choice,
                      std::vector<GraphPlace>& places) {
    const OpenFile& file = document.files().at(choice.file);
    const bool whole = choice.kind == Kind::WholeFile;
    Comparand comparand;
    places.clear();
    for (std::size_t at = choice.entry; at < (whole ? file.entries.size() : choice.entry + 1);
         ++at) {
        const std::shared_ptr<OpenGraph>& graph = file.graphs[at];
        if (!graph) {
            comparand.add(file.entries[at]);
            places.emplace_back();
            continue;
        }
        const History& history = graph->history();
        const auto& recorded = graph->stepper().recorded();
        const StepId state = choice.kind == Kind::GraphAtStart ? StepId::Start
                             : whole && recorded ? recorded->outcomeAt(history.current())
                                                 : history.current();
        if (recorded && indexOf(state) < recorded->history.size())
            comparand.add(file.entries[at], recorded, state);
        else
            comparand.add(file.entries[at], history, state);
        places.push_back({graph, state});
    }
    return comparand;
}

}  // namespace fxlens
