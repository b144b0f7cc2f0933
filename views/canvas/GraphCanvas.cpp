#include "views/canvas/GraphCanvas.h"

#include <QTimer>
#include <algorithm>
#include <utility>

#include "core/document/inspect/Faults.h"
#include "core/document/inspect/Kernels.h"
#include "core/document/inspect/RunValues.h"
#include "core/ops/meta/Queries.h"
#include "core/ops/meta/Staleness.h"
#include "views/canvas/Minimap.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr const char* kFoldingState = "folding";
constexpr int kMotionMilliseconds = 180;
/// Where more nodes are concerned, their groups stay folded and show a count.
constexpr std::size_t kMaxUncovered = 120;

std::vector<NodeId> sorted(std::vector<NodeId> nodes) {
    std::ranges::sort(nodes);
    return nodes;
}

}  // namespace

GraphCanvas::GraphCanvas(LiveDocument& document, Command layoutWorker)
    : document_(document),
      minimap_(new Minimap(*this)),
      service_(std::move(layoutWorker)),
      jobs_([this](const QString& message) {
          service_.forgetGraph();
          layingOut_ = false;
          viewport()->update();
          emit layoutEnded("The graph was not drawn: " + message);
      }) {
    setAccessibleName("Graph");
    viewport()->setMouseTracking(true);
    connect(&document, &LiveDocument::changed, this, &GraphCanvas::hear);
    clock_.setStartValue(1.0);
    clock_.setEndValue(0.0);
    clock_.setDuration(kMotionMilliseconds);
    clock_.setEasingCurve(QEasingCurve::OutCubic);
    connect(&clock_, &QVariantAnimation::valueChanged, this, [this](const QVariant& left) {
        motion_.left = left.toDouble();
        viewport()->update();
    });
    connect(&clock_, &QVariantAnimation::finished, this, [this] { motion_ = {}; });
}

Picture GraphCanvas::picture() const {
    return {drawing_, Theme::of(palette()), marks_, coloring_, isSplit(), 2};
}

void GraphCanvas::cancelLayout() {
    if (layingOut_) requestLayout(DrawingService::LayoutMode::Hurried);
}

void GraphCanvas::tidyUp() { requestLayout(DrawingService::LayoutMode::Afresh); }

void GraphCanvas::colorBy(ColorBy by) {
    coloring_.by = by;
    updateMetadataMarks();
    updateMarks();
}

void GraphCanvas::highlightAliases() {
    aliased_ = marks_.aliases.empty() ? document_.selection() : NodeId::None;
    updateMarks();
}

void GraphCanvas::blame(std::map<NodeId, QString> labels) {
    if (labels == marks_.blamed) return;
    marks_.blamed = std::move(labels);
    std::vector<NodeId> nodes;
    nodes.reserve(marks_.blamed.size());
    for (const auto& [id, label] : marks_.blamed) nodes.push_back(id);
    if (uncover(nodes)) requestLayout();
    updateMarks();
    // Later, as the panel that explains it may yet take room from the canvas.
    QTimer::singleShot(0, this, [this] {
        if (!marks_.blamed.contains(document_.selection())) return;
        focus_ = document_.selection();
        if (!layingOut_) glideToFocus();
    });
}

void GraphCanvas::markKernel(const std::vector<NodeId>& nodes) {
    if (nodes.empty() && marks_.kernel.empty()) return;
    marks_.kernel = sorted(nodes);
    viewport()->update();
}

void GraphCanvas::offerNextMatch(bool offered) {
    offersNextMatch_ = offered;
    viewport()->update();
}

void GraphCanvas::markRegion(std::vector<NodeId> nodes) {
    marks_.region = sorted(std::move(nodes));
    if (drawing_) marks_.tally(*drawing_);
    viewport()->update();
}

void GraphCanvas::markMatches(std::vector<NodeId> anchors) {
    marks_.matches = sorted(std::move(anchors));
    matchesKnown_ = true;
    updateMarks();
}

void GraphCanvas::setOpen(const std::string& group, bool open) {
    if (document_.isEmpty()) return;
    view_.folding.open[group] = open;
    toggled_ = group;
    openedBySearch_.clear();
    saveFolding();
    requestLayout();
}

void GraphCanvas::foldHere() {
    if (!drawing_) return;
    const Box* box = drawing_->standIn(document_.selection());
    if (box) box = drawing_->parentOf(*box);
    while (box && !box->isGroup()) box = drawing_->parentOf(*box);
    if (!box)
        if (const auto frames = drawing_->framesIn({center().x(), center().y(), 1, 1});
            !frames.empty())
            box = frames.back();
    if (box) setOpen(box->name, false);
}

void GraphCanvas::unfoldHere() {
    if (!drawing_) return;
    if (const Box* box = drawing_->standIn(document_.selection()); box && box->isGroup())
        return setOpen(box->name, true);
    std::vector<const Box*> boxes = drawing_->boxesIn(toRect(visibleScene()));
    std::erase_if(boxes, [](const Box* box) { return !box->isGroup(); });
    const auto distance = [this](const Box* box) {
        return (toQt(box->rect).center() - center()).manhattanLength();
    };
    if (!boxes.empty()) setOpen(std::ranges::min(boxes, {}, distance)->name, true);
}

void GraphCanvas::setFolding(Folding::Start start) {
    if (document_.isEmpty()) return;
    view_.folding = {start};
    openedBySearch_.clear();
    startOver_ = start != Folding::Start::Unfolded;
    saveFolding();
    requestLayout();
}

bool GraphCanvas::filter(Filter::Kind kind) {
    using enum Filter::Kind;
    if (document_.isEmpty()) return false;
    const Filter before = view_.filter;
    if (kind == None && before.kind == None) return true;
    const auto isHere = [this](NodeId id) {
        return document_.graph().contains(id) && document_.graph().subgraphOf(id) == view_.subgraph;
    };
    Filter next{kind, document_.selection(), selectedBefore_};
    if (kind != None && (!isHere(next.node) || (kind == Paths && !isHere(next.other))))
        return false;
    if (kind == Neighbours && before.kind == kind && before.node == next.node)
        next.reach = before.reach + 1;
    if (before.kind == None) unfiltered_ = view_.folding;
    view_.folding = kind == None ? unfiltered_ : Folding();
    view_.filter = next;
    view_.kept.clear();
    openedBySearch_.clear();
    startOver_ = kind != None;
    focus_ = next.node;
    view_.revealed = {focus_};
    if (kind == Paths) view_.revealed.push_back(next.other);
    requestLayout();
    return true;
}

void GraphCanvas::setParametersInlined(bool inlined) {
    view_.inlineParameters = inlined;
    if (!document_.isEmpty()) requestLayout(DrawingService::LayoutMode::Afresh);
}

void GraphCanvas::setBookkeepingHidden(bool hidden) {
    view_.hideBookkeeping = hidden;
    view_.kept.clear();
    if (!document_.isEmpty()) requestLayout(DrawingService::LayoutMode::Afresh);
}

void GraphCanvas::setGroupedByKernel(bool on) {
    groupedByKernel_ = on;
    const bool was = view_.kernels != nullptr;
    findKernelGroups();
    if (was == (view_.kernels != nullptr)) return;
    startOver_ = true;
    focus_ = document_.selection();
    if (focus_ != NodeId::None) view_.revealed = {focus_};
    requestLayout(DrawingService::LayoutMode::Afresh);
}

void GraphCanvas::findKernelGroups() {
    const bool possible = groupedByKernel_ && !document_.isEmpty() && document_.shown().run;
    view_.kernels = possible ? kernelGroupsOf(*document_.shown().run) : nullptr;
}

void GraphCanvas::setSideBySide(bool on) {
    if (on == isSplit()) return;
    setSplit(on);
    if (!document_.isEmpty() && !layingOut_) {
        focus_ = document_.history().step(document_.history().current()).cause.anchor;
        bringFocusIntoView();
    }
    emit sideBySideChanged(on);
}

void GraphCanvas::hear(Document::Event event) {
    using Event = Document::Event;
    if (event == Event::Graph || event == Event::Subgraph) {
        if (view_.filter.kind != Filter::Kind::None) view_.folding = unfiltered_;
        view_.filter = {};
        view_.kept = view_.revealed = {};
        view_.subgraph = document_.subgraph();
        drawing_.reset();
        motion_ = {};
        toggled_.clear();
        openedBySearch_.clear();
        focus_ = selectedBefore_ = NodeId::None;
    }
    if (event == Event::Graph) {
        service_.forgetGraph();
        aliased_ = NodeId::None;
        marks_ = {};
        view_.folding = {};
        findKernelGroups();
        if (!document_.isEmpty() && document_.shown().toolState.contains(kFoldingState))
            view_.folding = Folding::fromJson(document_.shown().toolState[kFoldingState]);
    }
    if (event == Event::State) {
        const Step& last = document_.history().step(document_.history().current());
        const Change change = changeOf(last);
        view_.revealed.clear();  // of states that a run has passed through
        layingOut_ = true;       // so that `uncover` notes all that the focus may go to next
        for (const auto* nodes : {&change.added, &change.removed, &change.changed}) uncover(*nodes);
        uncover({last.cause.anchor});
        if (const Step* pending = document_.pending()) uncover(pending->cause.matched);
    }
    if (event == Event::Focus) {
        followFocus();
    } else if (event != Event::Selection && event != Event::Breakpoints) {
        matchesKnown_ = false;
        if (!document_.isEmpty())
            if (auto anchors = document_.stepper().source().firingsToCome(document_.graph()))
                markMatches(std::move(*anchors));
        requestLayout();
        updateMetadataMarks();
    }
    updateMarks();
}

void GraphCanvas::followFocus() {
    focus_ = document_.focus();
    searching_ = !document_.found().empty() && focus_ == document_.found().front();
    bool changed = uncover({focus_});
    if (const Step* pending = document_.pending(); pending && focus_ == pending->cause.anchor)
        changed = uncover(pending->cause.matched) || changed;
    if (!searching_) openedBySearch_.clear();
    if (!changed) {
        searching_ = searching_ && layingOut_;
        return layingOut_ ? void() : glideToFocus();
    }
    for (const std::string& group : std::exchange(openedBySearch_, {}))
        view_.folding.open[group] = false;
    if (searching_) view_.revealed = {focus_};
    requestLayout();
}

bool GraphCanvas::uncover(const std::vector<NodeId>& nodes) {
    if (document_.isEmpty() || nodes.size() > kMaxUncovered) return false;
    const Graph& graph = document_.graph();
    std::vector<NodeId> here;
    bool covered = false;
    for (const NodeId id : nodes) {
        if (indexOf(id) >= graph.idLimit() || graph.subgraphOf(id) != view_.subgraph) continue;
        if (layingOut_ && std::ranges::count(view_.revealed, id) > 0) continue;
        const Box* box = drawing_ ? drawing_->standIn(id) : nullptr;
        covered = covered || layingOut_ || (box ? box->isGroup() : graph.contains(id));
        here.push_back(id);
    }
    if (covered) view_.revealed.insert(view_.revealed.end(), here.begin(), here.end());
    return covered;
}

void GraphCanvas::requestLayout(DrawingService::LayoutMode mode) {
    jobs_.discard();
    layingOut_ = !document_.isEmpty();
    if (!layingOut_) return emit layoutEnded({});
    service_.request(document_.history(), document_.shown().metadata(), view_, mode);
    jobs_.start([this, known = matchesKnown_,
                 pipeline = document_.stepper().pipeline()](const Job& job) {
        job.post([this, drawing = service_.draw(job.reporting([this](double done) {
            emit layoutProgressed(done);
        }))] { adopt(drawing); });
        job.post([this, known, anchors = service_.firingsOf(known ? Pipeline() : pipeline, job)] {
            if (!known) markMatches(anchors);
        });
    });
}

void GraphCanvas::adopt(std::shared_ptr<const DrawingIndex> drawing) {
    const std::optional<QPointF> shift = drawing_ && !startOver_ ? shiftTo(*drawing) : std::nullopt;
    std::shared_ptr<const DrawingIndex> before = std::exchange(drawing_, std::move(drawing));
    const QPointF centerBefore = center();
    const double zoomBefore = zoom();
    layingOut_ = startOver_ = false;
    toggled_.clear();
    const std::vector<std::string>& opened = drawing_->drawing().opened;
    for (const std::string& group : opened) view_.folding.open[group] = true;
    if (std::exchange(searching_, false)) openedBySearch_ = opened;
    if (!opened.empty()) saveFolding();
    if (view_.filter.kind != Filter::Kind::None || view_.hideBookkeeping)
        view_.kept.insert(view_.kept.end(), view_.revealed.begin(), view_.revealed.end());
    view_.revealed.clear();

    setScene(toQt(drawing_->drawing().bounds));
    if (shift)
        lookAt(center() + *shift, zoom());
    else
        lookAtStart();
    bringFocusIntoView();
    motion_ = {};
    if (shift && zoom() == zoomBefore) animateFrom(std::move(before), centerBefore, *shift);
    updateMarks();
    emit layoutEnded(toQt(drawing_->drawing().problem));
}

void GraphCanvas::saveFolding() {
    if (view_.filter.kind == Filter::Kind::None)
        document_.shown().toolState[kFoldingState] = view_.folding.toJson();
}

void GraphCanvas::updateMetadataMarks() {
    marks_.failing.clear();
    marks_.stale.clear();
    marks_.flags.clear();
    if (document_.isEmpty()) return;
    const Graph& graph = document_.graph();
    const Metadata& metadata = document_.shown().metadata();
    marks_.flags = flagsOf(document_.shown());
    coloring_ = coloring_.by == ColorBy::Saving ? savingsOf(document_.shown())
                : coloring_.by == ColorBy::Error
                    ? errorsOf(document_.shown())
                    : coloringOf(graph, metadata, document_.subgraph(), coloring_.by);
    for (const NodeId id : graph.nodes(document_.subgraph())) {
        if (!metadata[id].error.empty()) marks_.failing.push_back(id);
        if (!disagreement(graph, metadata, id).empty()) marks_.stale.push_back(id);
    }
    std::ranges::sort(marks_.failing);
    std::ranges::sort(marks_.stale);
}

void GraphCanvas::updateMarks() {
    const NodeId selected = marks_.selection;
    marks_ = {.failing = std::move(marks_.failing),
              .stale = std::move(marks_.stale),
              .kernel = std::move(marks_.kernel),
              .region = std::move(marks_.region),
              .matches = std::move(marks_.matches),
              .blamed = std::move(marks_.blamed),
              .flags = std::move(marks_.flags),
              .coloring = &coloring_};
    if (!document_.isEmpty()) {
        marks_.selection = document_.selection();
        if (selected != marks_.selection && selected != NodeId::None) selectedBefore_ = selected;
        marks_.found = sorted(document_.found());
        marks_.aliases =
            sorted(aliasesOf(document_.graph(), document_.shown().metadata(), aliased_));
        if (!std::ranges::binary_search(marks_.aliases, marks_.selection)) {
            aliased_ = NodeId::None;
            marks_.aliases.clear();
        }
        marks_.change = changeOf(document_.history().step(document_.history().current()));
        if (const Step* pending = document_.pending()) {
            marks_.pending = sorted(pending->cause.matched);
            marks_.pendingAnchor = pending->cause.anchor;
            marks_.pendingRule = toQt(pending->cause.rule.text());
        }
    }
    if (drawing_) marks_.tally(*drawing_);
    minimap_->refresh();
    viewport()->update();
}

}  // namespace fxlens
