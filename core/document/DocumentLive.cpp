#include <algorithm>
#include <utility>

#include "core/document/Document.h"
#include "core/document/stepping/LiveCompile.h"

/// The part of Document that follows a live compile.
namespace fxlens {
namespace {

constexpr std::size_t kNoFingerprint = SIZE_MAX;

StepId lastStateOf(const OpenGraph& graph) {
    return static_cast<StepId>(graph.stepper().recorded()->steps);
}

/// Past the end if the file has no such graph.
std::size_t placeOf(const OpenFile& file, std::size_t fingerprint) {
    return static_cast<std::size_t>(
        std::ranges::find(file.entries, fingerprint, &GraphEntry::fingerprint) -
        file.entries.begin());
}

/// The graph that the file's compile is at, or null.
std::shared_ptr<OpenGraph> latestIn(const OpenFile& file) {
    const std::size_t at = placeOf(file, file.live->latest);
    return at < file.graphs.size() ? file.graphs[at] : nullptr;
}

}  // namespace

const OpenFile* Document::fileOf(const LiveCompile& compile) const {
    const OpenFile* file = fileAt(compile.path);
    return file && file->live.get() == &compile ? file : nullptr;
}

void Document::follow(const std::shared_ptr<LiveCompile>& compile, LiveNews news) {
    const OpenFile* open = fileOf(*compile);
    // The view keeps up with a running compile, unless the user has gone elsewhere.
    const bool keepsUp = !open || (!compile->stop && shown_ == latestIn(*open) &&
                                   history().current() == lastStateOf(*shown_));
    if (!compile->stop) compile->latest = news.latest;
    if (news.stop) compile->stop = news.stop;
    if (!open) {
        OpenFile fresh(GraphFile{compile->path, {news.graphs.at(0)}});
        fresh.live = compile;
        if (fileAt(compile->path))
            reload(std::move(fresh));
        else
            files_.push_back(std::move(fresh));
    }
    OpenFile& file = *std::ranges::find(files_, compile, &OpenFile::live);
    for (GraphEntry& entry : news.graphs) grow(file, std::move(entry));

    if (news.stop) return showStop(*compile);
    const auto latest = latestIn(file);
    if (keepsUp && latest) return showAt(latest, lastStateOf(*latest));
    isEmpty() ? show(file.graphs[0]) : moved(NodeId::None);
}

void Document::showStop(const LiveCompile& compile) {
    const OpenFile* file = fileOf(compile);
    const auto graph = file ? latestIn(*file) : nullptr;
    if (!graph) return;
    graph->stepper_.replay();
    showAt(graph, lastStateOf(*graph));
    revealPending();
}

void Document::noteEnded(LiveCompile& compile) {
    compile.stop.reset();
    compile.hasEnded = true;
    if (!isEmpty()) moved(NodeId::None);
}

void Document::grow(OpenFile& file, GraphEntry entry) {
    const std::size_t at = placeOf(file, entry.fingerprint);
    if (file.live->stop && entry.fingerprint == file.live->latest)
        file.live->stop->graph = entry.recorded;
    if (at == file.entries.size()) {
        file.entries.emplace_back();
        file.graphs.emplace_back();
    } else if (file.graphs[at]->history().size() > file.entries[at].recorded->history.size()) {
        // The user's own steps have taken the numbers of the compile's next ones.
        GraphEntry kept = file.entries[at];
        kept.name += " (your steps)";
        kept.fingerprint = kNoFingerprint;
        file.entries.push_back(std::move(kept));
        file.graphs.push_back(std::exchange(file.graphs[at], nullptr));
    }
    if (!file.graphs[at]) file.graphs[at] = openEntry(entry);
    Stepper& stepper = file.graphs[at]->stepper_;
    stepper.follow(entry.recorded, file.live);
    for (const Breakpoint& breakpoint : file.live->breakpoints) stepper.set(breakpoint, true);
    file.entries[at] = std::move(entry);
}

void Document::shareBreakpoint(const Breakpoint& breakpoint, bool set) {
    const OpenFile& file = shownFile();
    if (!file.live || !stepper().recorded()) return;
    file.live->setBreakpoint(breakpoint, set, stepper().recorded()->id);
    if (breakpoint.kind != Breakpoint::Kind::Node)
        for (const auto& graph : file.graphs) graph->stepper_.set(breakpoint, set);
}

}  // namespace fxlens
