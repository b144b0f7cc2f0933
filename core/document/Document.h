#pragma once

#include "core/document/OpenFile.h"

namespace fxlens {

struct LiveNews;

/// Everything that the window shows: the open graphs, their histories, and the one selection that
/// all panels share. Widgets call it and hear back through `notify`. Not thread-safe.
class Document {
public:
    enum class Event : std::uint8_t {
        Graph,        ///< Another graph is shown, or none. Implies all of the following.
        Subgraph,     ///< Another part of the same graph is shown.
        State,        ///< The history moved, the pending step is another, or a file was reloaded.
        Selection,    ///< Also the search's results.
        Breakpoints,  ///< In a recording, the pending step may be another too.
        Focus,        ///< `focus()` should come into view.
    };
    enum class Direction : std::uint8_t { Input, User, PreviousSibling, NextSibling };

    Document() = default;
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;
    virtual ~Document() = default;

    const std::vector<OpenFile>& files() const { return files_; }
    /// Null if that path is not open.
    const OpenFile* fileAt(const std::string& path) const;
    /// A job may keep a graph alive that has been closed.
    bool isOpen(const std::shared_ptr<OpenGraph>& graph) const;
    void add(OpenFile file);
    /// Replaces the open file of the same path. No step is lost: returns how many graphs are kept
    /// only for theirs.
    std::size_t reload(OpenFile file);
    /// Takes in a graph that was packed, unless its file has been closed or reloaded since.
    void adopt(std::uint64_t fileId, std::size_t entry, std::shared_ptr<OpenGraph> graph,
               bool andShow);
    void closeShownFile();
    /// An open file was written from here, and so needs no reload.
    void noteWritten(const std::string& path, DiskState disk);
    /// Of the whole workspace; each graph has its own too.
    ToolState& toolState() { return toolState_; }

    /// Takes in what a live compile has done, and shows where it waits. The first news opens it as
    /// a file, in place of any that has its path.
    void follow(const std::shared_ptr<LiveCompile>& compile, LiveNews news);
    /// Null before the first news, and once that file has been closed or replaced.
    const OpenFile* fileOf(const LiveCompile& compile) const;
    void showStop(const LiveCompile& compile);
    void noteEnded(LiveCompile& compile);

    bool isEmpty() const { return !shown_; }
    void show(const std::shared_ptr<OpenGraph>& graph, SubgraphId subgraph = SubgraphId::Root);
    void showAt(const std::shared_ptr<OpenGraph>& graph, StepId state);
    /// Null if the document is empty.
    const std::shared_ptr<OpenGraph>& shownGraph() const { return shown_; }
    /// See Stepper. It holds for each graph that is shown from now on.
    void limitSearches(std::chrono::milliseconds limit) { searchLimit_ = limit; }

    // The rest needs a document that is not empty.

    OpenGraph& shown() const { return *shown_; }
    const OpenFile& shownFile() const;
    const GraphEntry& shownEntry() const;
    /// What the user should know of where the shown graph comes from; mostly empty.
    std::string shownCaveat() const;
    const Stepper& stepper() const { return shown_->stepper(); }
    const Graph& graph() const { return stepper().graph(); }
    const History& history() const { return stepper().history(); }
    const Step* pending() const { return stepper().pending(); }
    SubgraphId subgraph() const { return subgraph_; }
    /// Shows the body that a node calls or names. False if it has none.
    bool enter(NodeId node);
    void leaveSubgraph();

    /// It survives a step, so it may be a node that is removed for now.
    NodeId selection() const { return selection_; }
    NodeId focus() const { return focus_; }
    void select(NodeId node);
    /// Selects a node and brings it into view, in whichever subgraph.
    void reveal(NodeId node);
    void walk(Direction direction);

    const std::vector<NodeId>& found() const { return found_; }
    void search(std::string query);
    void revealFound(bool next);

    /// Each starts at the current state.
    void setSource(std::unique_ptr<StepSource> source);
    void setPipeline(Pipeline pipeline) { setSource(stepsOf(std::move(pipeline))); }
    void replay();
    /// Goes on with a paused search. Returns whether it has paused again.
    bool resumeSearch(std::chrono::milliseconds budget);
    /// Returns whether it is set now. In a live compile, all but a node's hold in all graphs.
    bool toggle(const Breakpoint& breakpoint);
    void revealPending();
    void apply();
    void skip();
    /// Takes a step from outside the pipeline, such as an edit by hand.
    void commit(Step step);
    /// See Stepper. The graph is then shown.
    void commitRun(const std::shared_ptr<OpenGraph>& graph, StepId start, const RecordedGraph& run);
    void undo();
    void redo();
    void goTo(StepId state);
    /// One slice of a run; see Stepper. The run is announced once: when this returns false, or at
    /// `stopRun`.
    bool run(Name pass, std::chrono::milliseconds budget);
    void stopRun();

protected:
    virtual void notify(Event /*event*/) {}

private:
    static void grow(OpenFile& file, GraphEntry entry);
    void shareBreakpoint(const Breakpoint& breakpoint, bool set);
    void showSubgraph(SubgraphId subgraph);
    void focusOn(NodeId node);
    void moved(NodeId whereToLook);
    void stepped();
    NodeId callerOf(SubgraphId body) const;

    std::vector<OpenFile> files_;
    ToolState toolState_;
    std::shared_ptr<OpenGraph> shown_;
    SubgraphId subgraph_ = SubgraphId::Root;
    NodeId selection_ = NodeId::None, focus_ = NodeId::None;
    /// The other inputs or users of the node that the last walk left.
    std::vector<NodeId> siblings_;
    std::string query_;
    std::vector<NodeId> found_;
    std::optional<std::chrono::milliseconds> searchLimit_;
    bool running_ = false;  ///< Slices have been run that nobody has heard of.
};

}  // namespace fxlens
