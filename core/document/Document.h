#pragma once

#include "core/document/OpenFile.h"

namespace fxlens {

/// Everything that the window shows: the open graphs, their histories, and the one selection that
/// all panels share. Widgets call it and hear back through `notify`. Not thread-safe.
class Document {
public:
    enum class Event : std::uint8_t {
        Graph,      ///< Another graph is shown, or none. Implies all of the following.
        Subgraph,   ///< Another part of the same graph is shown.
        State,      ///< The history moved, the pending step is another, or a file was reloaded.
        Selection,  ///< Also the search's results.
        Focus,      ///< `focus()` should come into view.
    };
    enum class Direction : std::uint8_t { Input, User, PreviousSibling, NextSibling };

    Document() = default;
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;
    virtual ~Document() = default;

    const std::vector<OpenFile>& files() const { return files_; }
    /// Null if that path is not open.
    const OpenFile* fileAt(const std::string& path) const;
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

    bool isEmpty() const { return !shown_; }
    void show(const std::shared_ptr<OpenGraph>& graph, SubgraphId subgraph = SubgraphId::Root);

    // The rest needs a document that is not empty.

    OpenGraph& shown() const { return *shown_; }
    const OpenFile& shownFile() const;
    const GraphEntry& shownEntry() const;
    /// What the user should know of where the shown graph comes from; mostly empty.
    std::string shownCaveat() const;
    const Graph& graph() const { return shown_->stepper.graph(); }
    const History& history() const { return shown_->stepper.history(); }
    const Step* pending() const { return shown_->stepper.pending(); }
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

    void setPipeline(Pipeline pipeline);
    void revealPending();
    void apply();
    void skip();
    /// Takes a step from outside the pipeline, such as an edit by hand.
    void commit(Step step);
    void undo();
    void redo();
    void goTo(StepId state);
    /// Tells everyone of what was done to the stepper directly, such as a run.
    void finishRun();

protected:
    virtual void notify(Event /*event*/) {}

private:
    void showSubgraph(SubgraphId subgraph);
    void focusOn(NodeId node);
    void moved(NodeId whereToLook);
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
};

}  // namespace fxlens
