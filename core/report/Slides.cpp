#include "core/report/Slides.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/document/OpenGraph.h"
#include "core/ir/GraphAt.h"
#include "core/ir/print/SourceLine.h"
#include "core/layout/LayoutEngine.h"
#include "core/report/Figure.h"
#include "core/report/Markup.h"

namespace fxlens::report {
namespace {

constexpr std::size_t kMostTouched = 28, kMostInFigure = 40, kMostInOverview = 400;
constexpr std::size_t kMostNodesAsCode = 40;

std::vector<NodeId> touchedBy(const Change& change) {
    std::vector<NodeId> nodes = change.added;
    for (const auto* more : {&change.removed, &change.changed})
        nodes.insert(nodes.end(), more->begin(), more->end());
    return nodes;
}

/// For a recorded step, which comes with no reason: "It removes a, b; adds c; changes d."
std::string sentenceOn(const Graph& graph, const Change& change) {
    constexpr std::size_t kMostNames = 6;
    std::vector<std::string> parts;
    for (const auto& [verb, nodes] : {std::pair{"removes ", &change.removed},
                                      {"adds ", &change.added},
                                      {"changes ", &change.changed}})
        if (!nodes->empty())
            parts.push_back(
                verb + (nodes->size() > kMostNames
                            ? counted(nodes->size(), "node")
                            : joined(*nodes, ", ", [&](NodeId id) { return graph[id].name; })));
    return parts.empty() ? "" : "It " + joined(parts, "; ") + ".";
}

/// The nodes to draw: what the step touched and matched, and then what feeds those. `place` is one
/// of them. Of a large step, those that are nearest to it in the program.
std::vector<NodeId> regionAround(const Graph& graph, NodeId place, const Step& step,
                                 const Change& change) {
    std::vector<NodeId> wanted = touchedBy(change);
    wanted.insert(wanted.end(), step.cause.matched.begin(), step.cause.matched.end());
    std::ranges::sort(wanted);
    std::vector<NodeId> region = programWithGhosts(graph, graph.subgraphOf(place), change);
    std::erase_if(
        region, [&](NodeId id) { return id != place && !std::ranges::binary_search(wanted, id); });
    const auto upToPlace = std::ranges::find(region, place) - region.begin() + 1;
    region.erase(region.begin(), region.begin() + std::max<std::ptrdiff_t>(
                                                      0, upToPlace - std::ptrdiff_t{kMostTouched}));
    region.resize(std::min(region.size(), kMostTouched));

    const std::vector<NodeId> core = region;
    const auto add = [&](NodeId id) {
        if (region.size() < kMostInFigure && graph.contains(id) &&
            std::ranges::count(region, id) == 0)
            region.push_back(id);
    };
    for (const NodeId id : core) {
        constexpr std::size_t kFewInputs = 4;
        if (!std::ranges::binary_search(change.changed, id) ||
            (change.added.empty() && change.removed.empty() &&
             graph.inputs(id).size() <= kFewInputs))
            std::ranges::for_each(graph.inputs(id), add);
    }
    return region;
}

/// Moves a replica along a run, and makes a slide of the step that it has just taken.
class SlideMaker {
public:
    SlideMaker(const Run& run, const Command& layoutWorker, const Progress& progress)
        : replica_(run.start), engine_(layoutWorker), progress_{progress.stop} {
        replica_.setPipeline({});
    }

    const Graph& graph() const { return replica_.graph(); }
    void take(const Step& step) { replica_.commit(step); }

    std::string overview() {
        const Drawing drawing =
            engine_.layOut(graph(), metadata_.of(replica_.history()), {}, {}, progress_);
        if (drawing.boxes.size() > kMostInOverview) return {};
        return figureOf(drawing, "before", "Before these steps");
    }

    Slide slideOf(const Step& step, bool detailed) {
        const Change change = changeOf(step);
        Slide slide{.cause = step.cause,
                    .added = change.added.size(),
                    .removed = change.removed.size(),
                    .changed = change.changed.size()};
        if (indexOf(step.cause.anchor) < graph().idLimit())
            slide.anchor = graph()[step.cause.anchor].name;
        if (slide.cause.reason.empty()) slide.cause.reason = sentenceOn(graph(), change);
        const NodeId place = placeOf(step, change);
        if (place != NodeId::None)
            if (const auto source = ownFrameOf(graph()[place].origin))
                slide.modelLine =
                    fmt::format("{}:{}: {}", fileNameIn(source->file), source->line, source->code);
        if (!detailed) {
            slide.omission = fmt::format("Only the first {} steps have a picture and code.",
                                         kMostDetailedSlides);
            return slide;
        }
        slide.code = diffOf(replica_, step, kMostNodesAsCode);
        if (place != NodeId::None) draw(slide, step, change, place);
        return slide;
    }

private:
    /// The anchor, or else a node that the step touched; one that a drawing of the step has.
    NodeId placeOf(const Step& step, const Change& change) const {
        const auto isDrawn = [&](NodeId id) {
            return graph().contains(id) || (std::ranges::binary_search(change.removed, id) &&
                                            graph().contains(graph().subgraphOf(id)));
        };
        if (isDrawn(step.cause.anchor)) return step.cause.anchor;
        const std::vector<NodeId> touched = touchedBy(change);
        const auto first = std::ranges::find_if(touched, isDrawn);
        return first == touched.end() ? NodeId::None : *first;
    }

    /// Of those nodes of the region that the graph has now; empty if it has none.
    std::string figureNow(std::vector<NodeId> region, const Change& change, std::string_view side,
                          std::string caption) {
        std::erase_if(region, [this](NodeId id) { return !graph().contains(id); });
        if (region.empty()) return {};
        View view;
        view.subgraph = graph().subgraphOf(region[0]);
        view.filter = {.kind = Filter::Kind::Neighbours, .node = region[0], .reach = 0};
        view.inlineParameters = false;
        view.kept = std::move(region);
        if (view.subgraph != SubgraphId::Root) caption += ", in " + graph().name(view.subgraph);
        return figureOf(
            engine_.layOut(graph(), metadata_.of(replica_.history()), view, {}, progress_), side,
            caption, change);
    }

    /// Each state is laid out apart: one picture of both is too wide to read.
    void draw(Slide& slide, const Step& step, const Change& change, NodeId place) {
        const std::vector<NodeId> region = regionAround(graph(), place, step, change);

        const StepId after = replica_.history().current();
        replica_.goTo(replica_.history().parent(after));
        slide.figures =
            figureNow(region, change, "before", step.edits.empty() ? "The match" : "Before");
        replica_.goTo(after);
        if (!step.edits.empty()) slide.figures += figureNow(region, change, "after", "After");
        const std::vector<NodeId> touched = touchedBy(change);
        const auto drawn = static_cast<std::size_t>(std::ranges::count_if(
            touched, [&](NodeId id) { return std::ranges::count(region, id) > 0; }));
        if (drawn < touched.size())
            slide.omission = fmt::format(
                "The step touches {} nodes. The pictures have {} of them, and the code {}.",
                touched.size(), drawn,
                touched.size() <= kMostNodesAsCode ? "all" : std::to_string(kMostNodesAsCode));
    }

    Stepper replica_;
    MetadataCache metadata_;
    LayoutEngine engine_;
    Progress progress_;
};

}  // namespace

Run::Run(std::string graphName, const History& history, Bindings sizeHints)
    : name(std::move(graphName)),
      start(graphAt(history, StepId::Start)),
      hints(std::move(sizeHints)) {
    for (const StepId id : history.line()) steps.push_back(history.step(id));
}

Chapter chapterOf(const Run& run, StepRange range, const Command& layoutWorker, std::size_t& room,
                  const Progress& progress) {
    SlideMaker maker(run, layoutWorker, progress);
    Verifier verifier(run.start, run.hints);
    const std::size_t end = std::min(range.last, run.steps.size());
    std::size_t done = 0;
    for (; done < end && done + 1 < range.first; ++done) {
        progress.report(done, end);
        maker.take(run.steps[done]);
        verifier.moveBy(run.steps[done].edits);
    }
    Chapter chapter{.name = run.name, .nodesBefore = maker.graph().size()};
    if (done < end && room > 0) chapter.overview = maker.overview();
    for (; done < end; ++done) {
        progress.report(done, end);
        const Step& step = run.steps[done];
        if (step.edits.empty() && !step.cause.skipped) {
            ++chapter.idle;
            continue;
        }
        maker.take(step);
        Verdict verdict = verifier.judge(step, {progress.stop});
        Slide slide = maker.slideOf(step, room > 0 || verdict.kind >= Verdict::Kind::Caveat);
        if (room > 0) --room;
        slide.number = done + 1;
        slide.verdict = std::move(verdict);
        chapter.slides.push_back(std::move(slide));
    }
    chapter.nodesAfter = maker.graph().size();
    return chapter;
}

}  // namespace fxlens::report
