#include "core/document/Document.h"

#include <algorithm>
#include <utility>

#include "core/document/Search.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

/// The neighbour of `node` in a ring; the first of the ring if `node` is not in it.
NodeId besides(const std::vector<NodeId>& ring, NodeId node, bool next) {
    if (ring.empty()) return NodeId::None;
    const auto at = static_cast<std::size_t>(std::ranges::find(ring, node) - ring.begin());
    return at == ring.size() ? ring[0] : ring[(at + (next ? 1 : ring.size() - 1)) % ring.size()];
}

/// A recorded change outside a rule has no anchor, so the first node that it touches stands in.
NodeId placeOf(const Step& step) {
    if (step.cause.anchor != NodeId::None || step.cause.source.empty()) return step.cause.anchor;
    const Change change = changeOf(step);
    for (const auto* nodes : {&change.added, &change.removed, &change.changed})
        if (!nodes->empty()) return nodes->front();
    return NodeId::None;
}

std::vector<NodeId> searchIn(OpenGraph* open, const std::string& query) {
    if (!open || query.empty()) return {};
    return searchNodes(open->stepper().graph(), open->metadata(), query);
}

}  // namespace

const OpenFile* Document::fileAt(const std::string& path) const {
    const auto file = std::ranges::find(files_, path, &OpenFile::path);
    return file == files_.end() ? nullptr : &*file;
}

bool Document::isOpen(const std::shared_ptr<OpenGraph>& graph) const {
    return graph && std::ranges::any_of(files_, [&](const OpenFile& file) {
               return std::ranges::count(file.graphs, graph) > 0;
           });
}

void Document::add(OpenFile file) {
    files_.push_back(std::move(file));
    show(files_.back().graphs[files_.back().first]);
}

std::size_t Document::reload(OpenFile file) {
    const auto open = std::ranges::find(files_, file.path, &OpenFile::path);
    if (open == files_.end()) return 0;
    // A live compile ends at whichever graph came last, so its recording opens like any other.
    const std::size_t counterpart = open->live ? file.first : file.counterpartOf(shownEntry());
    const std::size_t kept = file.inherit(*open);
    const bool stays = &shownFile() != &*open || std::ranges::count(file.graphs, shown_) > 0;
    *open = std::move(file);
    if (stays) {
        notify(Event::State);
        return kept;
    }
    const std::string selected = selection_ == NodeId::None ? "" : graph()[selection_].name;
    show(open->graphs[open->graphs[counterpart] ? counterpart : 0]);
    reveal(graph().find(selected));
    return kept;
}

void Document::adopt(std::uint64_t fileId, std::size_t entry, std::shared_ptr<OpenGraph> graph,
                     bool andShow) {
    const auto file = std::ranges::find(files_, fileId, &OpenFile::id);
    if (file == files_.end()) return;
    if (!file->graphs[entry]) file->graphs[entry] = std::move(graph);
    if (andShow) show(file->graphs[entry]);
}

void Document::closeShownFile() {
    if (isEmpty()) return;
    files_.erase(files_.begin() + (&shownFile() - files_.data()));
    show(files_.empty() ? nullptr : files_.back().graphs[files_.back().first]);
}

void Document::noteWritten(const std::string& path, DiskState disk) {
    const auto file = std::ranges::find(files_, path, &OpenFile::path);
    if (file != files_.end()) file->disk = disk;
}

void Document::show(const std::shared_ptr<OpenGraph>& graph, SubgraphId subgraph) {
    if (graph == shown_) return showSubgraph(subgraph);
    shown_ = graph;
    if (shown_ && searchLimit_) shown_->stepper_.limitSearches(*searchLimit_);
    running_ = false;
    subgraph_ = subgraph;
    selection_ = focus_ = NodeId::None;
    siblings_.clear();
    found_ = searchIn(shown_.get(), query_);
    notify(Event::Graph);
}

void Document::showAt(const std::shared_ptr<OpenGraph>& graph, StepId state) {
    if (graph == shown_) return goTo(state);
    graph->stepper_.goTo(state);
    show(graph);
}

const OpenFile& Document::shownFile() const {
    return *std::ranges::find_if(files_, [this](const OpenFile& file) {
        return std::ranges::count(file.graphs, shown_) > 0;
    });
}

const GraphEntry& Document::shownEntry() const {
    const OpenFile& file = shownFile();
    return file.entries[static_cast<std::size_t>(std::ranges::find(file.graphs, shown_) -
                                                 file.graphs.begin())];
}

std::string Document::shownCaveat() const {
    const GraphEntry& entry = shownEntry();
    for (const MissingGraph& gap : shownFile().gaps)
        if (entry.caveat.empty() && gap.cause == MissingGraph::Cause::CacheHit &&
            gap.group == entry.group)
            return gap.text;
    return entry.caveat;
}

bool Document::enter(NodeId node) {
    if (!graph().contains(node)) return false;
    SubgraphId body = graph().subgraphNamedBy(node);
    for (const NodeId input : graph().inputs(node))
        if (body == SubgraphId::None && graph()[input].call.op == Op::GetAttr)
            body = graph().subgraphNamedBy(input);
    if (body != SubgraphId::None) showSubgraph(body);
    return body != SubgraphId::None;
}

void Document::leaveSubgraph() {
    if (subgraph_ == SubgraphId::Root) return;
    const NodeId caller = callerOf(subgraph_);
    showSubgraph(graph().parent(subgraph_));
    reveal(caller);
}

void Document::select(NodeId node) {
    if (std::exchange(selection_, node) != node) notify(Event::Selection);
}

void Document::reveal(NodeId node) {
    if (node == NodeId::None) return;
    focusOn(node);
    select(node);
}

void Document::walk(Direction direction) {
    if (selection_ == NodeId::None || graph().subgraphOf(selection_) != subgraph_)
        return reveal(graph().first(subgraph_));
    if (direction == Direction::PreviousSibling || direction == Direction::NextSibling) {
        if (std::ranges::count(siblings_, selection_) > 0)
            reveal(besides(siblings_, selection_, direction == Direction::NextSibling));
        return;
    }
    const bool up = direction == Direction::Input;
    const auto& ends = up ? graph().inputs(selection_) : graph().users(selection_);
    if (ends.empty()) return;
    siblings_ = ends;
    // Going up, the main line is an input that is computed rather than a parameter.
    const auto computed =
        std::ranges::find_if(siblings_, [this](NodeId id) { return !graph().inputs(id).empty(); });
    reveal(up && computed != siblings_.end() ? *computed : siblings_.front());
}

void Document::search(std::string query) {
    query_ = std::move(query);
    found_ = searchIn(shown_.get(), query_);
    if (!found_.empty()) focusOn(selection_ = found_.front());
    notify(Event::Selection);
}

void Document::revealFound(bool next) { reveal(besides(found_, selection_, next)); }

void Document::setSource(std::unique_ptr<StepSource> source) {
    shown_->stepper_.setSource(std::move(source));
    moved(NodeId::None);
}

void Document::replay() {
    shown_->stepper_.replay();
    moved(NodeId::None);
}

bool Document::resumeSearch(std::chrono::milliseconds budget) {
    shown_->stepper_.resumeSearch(budget);
    if (stepper().pausedSearch()) return true;
    moved(NodeId::None);
    return false;
}

bool Document::toggle(const Breakpoint& breakpoint) {
    const bool set = shown_->stepper_.toggle(breakpoint);
    shareBreakpoint(breakpoint, set);
    notify(Event::Breakpoints);
    return set;
}

void Document::revealPending() {
    if (const NodeId place = pending() ? placeOf(*pending()) : NodeId::None; place != NodeId::None)
        focusOn(place);
}

void Document::apply() {
    if (!pending()) return;
    const bool comesLater = stepper().source().awaitsChoice();
    shown_->stepper_.apply();
    comesLater ? moved(NodeId::None) : stepped();
}

void Document::skip() {
    shown_->stepper_.skip();
    moved(pending() ? pending()->cause.anchor : NodeId::None);
}

void Document::commit(Step step) {
    shown_->stepper_.commit(std::move(step));
    stepped();
}

void Document::commitRun(const std::shared_ptr<OpenGraph>& graph, StepId start,
                         const RecordedGraph& run) {
    graph->stepper_.commitRun(start, run);
    if (graph != shown_) show(graph);
    stepped();
}

void Document::undo() {
    if (!history().canUndo()) return;
    // As a step forward does, this passes over recorded firings that changed nothing.
    const auto& recorded = stepper().recorded();
    const auto lastChangeUpTo = [&](StepId state) {
        while (recorded && recorded->isIdle(state)) state = history().parent(state);
        return state;
    };
    const StepId undone = lastChangeUpTo(history().current());
    const NodeId anchor = history().step(undone).cause.anchor;
    shown_->stepper_.goTo(undone == StepId::Start ? undone
                                                  : lastChangeUpTo(history().parent(undone)));
    moved(anchor);
}

void Document::redo() {
    if (!history().canRedo()) return;
    const auto& recorded = stepper().recorded();
    StepId target = history().redoTarget();
    while (recorded && recorded->isIdle(target) && history().children(target).size() == 1)
        target = history().children(target).front();
    goTo(target);
}

void Document::goTo(StepId state) {
    shown_->stepper_.goTo(state);
    stepped();
}

bool Document::run(Name pass, std::chrono::milliseconds budget) {
    const bool comesLater = stepper().source().awaitsChoice();
    running_ = shown_->stepper_.run(pass, budget);
    if (running_) return true;
    comesLater ? moved(NodeId::None) : stepped();
    return false;
}

void Document::stopRun() {
    if (running_) stepped();
}

void Document::stepped() { moved(placeOf(history().step(history().current()))); }

void Document::showSubgraph(SubgraphId subgraph) {
    if (std::exchange(subgraph_, subgraph) != subgraph) notify(Event::Subgraph);
}

void Document::focusOn(NodeId node) {
    if (graph().contains(graph().subgraphOf(node))) showSubgraph(graph().subgraphOf(node));
    focus_ = node;
    notify(Event::Focus);
}

void Document::moved(NodeId whereToLook) {
    running_ = false;
    found_ = searchIn(shown_.get(), query_);
    if (!graph().contains(subgraph_)) showSubgraph(SubgraphId::Root);
    notify(Event::State);
    if (whereToLook != NodeId::None) focusOn(whereToLook);
}

NodeId Document::callerOf(SubgraphId body) const {
    if (body == SubgraphId::Root) return NodeId::None;
    for (const NodeId id : graph().nodes(graph().parent(body))) {
        if (graph().subgraphNamedBy(id) != body) continue;
        const bool passedOn = graph()[id].call.op == Op::GetAttr && !graph().users(id).empty();
        return passedOn ? graph().users(id).front() : id;
    }
    return NodeId::None;
}

}  // namespace fxlens
