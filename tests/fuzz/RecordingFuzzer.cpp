// Recordings and workspaces: what opens can be walked through, saved, and opened again.
#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/document/inspect/Timeline.h"
#include "core/layout/View.h"
#include "tests/fuzz/Fuzzing.h"

void fxlens::fuzz::tryInput(std::string_view bytes) {
    GraphFile read;
    if (!isAccepted([&] { read = openAnyBytes("input", bytes); }) || !read.graphs[0].recorded)
        return;
    Document document;
    document.add(OpenFile(std::move(read)));
    restorePlace(document);
    workspaceStateOf(document.shownFile());
    for (const auto& graph : document.shownFile().graphs) {
        document.show(graph);
        for (const auto& [tool, state] : graph->toolState) Folding::fromJson(state);
        const Timeline timeline(document);
        for (const TimelineRow& row : timeline.rows()) timeline.labelOf(row);
        document.goTo(static_cast<StepId>(document.history().size() - 1));
        exercise(document.graph());
    }
    const GraphFile again = openAnyBytes("saved", WorkspaceCopy(document).text());
    require(again.graphs.size() == document.shownFile().graphs.size(), "a save keeps every graph");
}
