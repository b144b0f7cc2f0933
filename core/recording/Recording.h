#pragma once

#include "core/ir/History.h"
#include "core/recording/RunFindings.h"
#include "core/rewrite/driver/Pass.h"

/// What a `.fxlens` file holds; docs/format.md has the records. None of it changes once it is read.
namespace fxlens {

constexpr int kFormatVersion = 1;
/// In place of an index into `RecordedGraph::passes`.
constexpr std::size_t kNoPass = SIZE_MAX;

/// What one process wrote.
struct Section {
    /// Its records as they were, so that a workspace keeps those too which fxlens does not know.
    std::string text;
    std::vector<std::size_t> graphs;  ///< Their ids.
    std::string file;                 ///< In a folder or an archive, not the path that was opened.
    std::string interpreter;          ///< The path of its Python, if the file says.
    std::string cutOff;               ///< If steps may be missing, a clause on why.
    /// Whether the process ran with `--check`, and with `--check-tracing`.
    bool checked = false, checkedTracing = false;
};

struct RecordedRule {
    Name name;
    bool builtin = false;
    Pattern pattern;  ///< Null if the file has none.
    /// The search function or the handler, and the extra check: "passes.py:41", and its text.
    std::string source, code, checkSource, checkCode;

    /// Those two as they were written, then the pattern as it was traced, all as Python.
    std::string listing() const;
};

struct RecordedPass {
    Name name, slot, stage, source;
    bool builtin = false;
    std::size_t parent = kNoPass;
    std::size_t nth = 0;  ///< Among its process's runs of that name, from 1; or 0 if not known.
    Name subgraph;        ///< Empty for the top level.
    StepId start = StepId::Start, end = StepId::Start;
    std::optional<double> seconds;  ///< Empty if the process died in it.
    std::size_t omittedMisses = 0;  ///< Those past the recorder's limit for each rule.
    /// The user's rules, and those of PyTorch's that fired or came close.
    std::vector<std::shared_ptr<const RecordedRule>> rules;
    /// Those with a pattern, to try on the graph. They never fire, and refuse where PyTorch did.
    /// Null if there are none.
    std::shared_ptr<const Pass> toTry;

    bool hasUsersRules() const { return !rules.empty() && !rules.front()->builtin; }
    bool isUsers() const { return !builtin || hasUsersRules(); }
};

struct RecordedMiss {
    std::shared_ptr<const RecordedRule> rule;
    StepId after = StepId::Start;
    std::size_t pass = kNoPass;
    NodeId anchor = NodeId::None, node = NodeId::None;
    std::string anchorName, nodeName, message;
    Name reason, source;
    std::size_t fitted = 0, total = 0;
    std::vector<NodeId> culprits;
    /// The rule as it was traced again with the real inputs, if it was this that did not match.
    Pattern second;
    bool isMoot = false;  ///< Another rule of the pass then took the anchor.

    /// Whether over half of the pattern fits.
    bool isNear() const { return 2 * fitted > total || fitted == total; }
};

/// An exception, or a note of the recorder's.
struct Remark {
    bool isError = false;
    Name kind;  ///< The exception's class, or the note's kind.
    std::string text, traceback, source;
    std::string compile;
    StepId after = StepId::Start;
    std::size_t pass = kNoPass;

    /// "ValueError: bad shape", or the note.
    std::string headline() const;
};

/// What a graph is of. Each part may be empty; docs/format.md has their meanings.
struct GraphTitle {
    std::string compile, function, source, broke, recompiled, piece, variant;
};

/// One graph of a recording or a workspace.
struct RecordedGraph {
    History history;  ///< At the state in which it opens.
    /// How many steps PyTorch took. They are the states from 1 to this number, in a line.
    std::size_t steps = 0;

    std::shared_ptr<const Section> section;
    std::size_t id = 0;  ///< In its section.
    std::string name;
    GraphTitle title;
    /// A library made it to search other graphs with, so no result of the run depends on its
    /// values.
    bool isPattern = false;
    Bindings hints;  ///< The sizes that its symbols had in the run.

    struct Source {
        std::size_t graph;
        StepId after;
    };
    std::optional<Source> derivedFrom;
    std::unordered_map<NodeId, std::vector<NodeId>> cameFrom;  ///< Nodes of that graph.

    std::vector<RecordedPass> passes;     ///< In the order in which they began.
    std::vector<std::size_t> passOfStep;  ///< For each of `steps`, the innermost one.
    /// For each of `steps`; null for a change outside a rule.
    std::vector<std::shared_ptr<const RecordedRule>> ruleOfStep;
    /// For each of `steps`, which of its rule's firings in the process it is, from 1; or 0.
    std::vector<std::size_t> nthOfStep;
    std::vector<RecordedMiss> misses;  ///< Closest first.
    std::vector<Remark> remarks;
    RunFindings run;

    /// As JSON, the graph's `state` record and the file's `workspace` record; or else empty.
    std::string state;
    std::shared_ptr<const std::string> workspace;
    bool wasShown = false;

    bool isOfRun(StepId at) const { return indexOf(at) <= steps; }
    /// What counts as the result while the graph is at a state: the run's end, unless that state
    /// is on a branch of the user's.
    StepId outcomeAt(StepId at) const {
        return steps > 0 && isOfRun(at) ? static_cast<StepId>(steps) : at;
    }
    /// Whether a step of the run is the work of the user's own pass or rule.
    bool isUsersStep(StepId at) const;
    /// A firing of the run that changed nothing.
    bool isIdle(StepId at) const;
    /// The rules of the passes that ran on any state from `first` to `last`, the user's first.
    Pipeline rulesBetween(StepId first, StepId last) const;
    /// The outermost pass of the user's that runs at a state or next after it, or else the last
    /// one. Null if there is none.
    const RecordedPass* usersPassAround(StepId at) const;
    /// For a rule whose pattern fits at a node: what is not known about its firing, in sentences.
    /// Empty if it did fire there in the run.
    std::string doubtAbout(Name rule, NodeId anchor, StepId at) const;
    /// The place of a miss's rule in `guardedRulesOf(pipeline)`, if it is there.
    std::optional<std::size_t> ruleOf(const RecordedMiss& miss, const Pipeline& pipeline) const;
    /// The higher, the likelier that the user wants to see this graph first.
    int prominence() const;
};

/// The user's rules first. Then the near misses that are not moot; then the fewest calls left, and
/// the larger pattern.
bool isCloser(const RecordedMiss& a, const RecordedMiss& b);

/// Sorts the misses and fills in each pass's `toTry`.
void prepareRules(RecordedGraph& graph);

}  // namespace fxlens
