#pragma once

#include "core/ir/Graph.h"
#include "core/ir/Rewriter.h"

namespace fxlens {

/// A graph and the tree of steps that it has been through. Stepping on from an earlier state adds
/// a branch; nothing is ever dropped. Memory grows with the edits, not with the graph.
class History {
public:
    explicit History(Graph graph);

    const Graph& graph() const { return graph_; }
    /// Tries out a change. The graph must not be moved while the Rewriter lives.
    Rewriter rewriter() { return Rewriter(graph_); }

    /// Applies a step made at the current state. Repeating a step that was undone is a redo.
    StepId commit(Step step);

    StepId current() const { return current_; }
    /// How many states there are, on all branches. A state's id is larger than its parent's.
    std::size_t size() const { return entries_.size(); }
    const Step& step(StepId id) const { return entry(id).step; }
    StepId parent(StepId id) const { return entry(id).parent; }
    const std::vector<StepId>& children(StepId id) const { return entry(id).children; }
    /// How many steps lead to a state.
    std::size_t depth(StepId id) const { return entry(id).depth; }

    bool canUndo() const { return current_ != StepId::Start; }
    bool canRedo() const { return redoTarget() != StepId::None; }
    /// The child that was last left or taken.
    StepId redoTarget() const { return entry(current_).latestChild; }
    void undo() { canUndo() ? goTo(parent(current_)) : void(); }
    void redo() { canRedo() ? goTo(redoTarget()) : void(); }
    void goTo(StepId target);

    /// The steps from the start through the current one to the last that can be redone.
    std::vector<StepId> line() const;
    /// The edits that move a replica between two states.
    Edits route(StepId from, StepId to) const;

private:
    struct Entry {
        Step step;
        StepId parent = StepId::None;
        std::size_t depth = 0;
        std::vector<StepId> children;
        StepId latestChild = StepId::None;
    };
    struct Path {
        std::vector<StepId> undone, redone;
    };

    const Entry& entry(StepId id) const { return entries_.at(indexOf(id)); }
    Path pathBetween(StepId from, StepId to) const;

    Graph graph_;
    std::vector<Entry> entries_;
    StepId current_ = StepId::Start;
};

}  // namespace fxlens
