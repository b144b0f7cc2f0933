#pragma once

#include "core/recording/Decoder.h"
#include "core/recording/HistoryFromEdits.h"
#include "core/recording/Recording.h"

namespace fxlens::records {

/// A graph as far as it has been read.
struct GraphInFile {
    std::shared_ptr<RecordedGraph> graph;
    int line = 1;
    std::string compile;
    /// A step did not fit, so nothing that follows of this graph can.
    bool stuck = false;
    Graph facts = Graph();     ///< It has no nodes, and holds the declarations so far.
    bool hasNewFacts = false;  ///< The history lacks some of those.

    // From a workspace.
    std::optional<std::vector<std::string>> group;
    std::string file, caveat;
    bool closed = false;
    StepId current = StepId::Start, tip = StepId::None;
};

/// Takes the records of one section in turn.
class SectionReader {
public:
    /// Throws std::invalid_argument for a newer version.
    SectionReader(const Record& header, std::string_view line, IdBudget& budget,
                  MemoryBudget& memory);

    /// Makes the section one about this graph, as its graph 0.
    void assume(Graph graph);
    /// Throws std::invalid_argument with the cause, and then has taken nothing of the record.
    void add(const Record& record, std::string_view line, int lineNumber);
    /// Steps may be missing. The first cause is kept, and an empty one is none.
    void noteCutOff(const std::string& cause);
    const std::string& cutOff() const { return section_->cutOff; }
    /// Call it once, after the last record.
    void finish(const std::string& file);
    /// A copy of a graph that is still being read, at its last state.
    static RecordedGraph soFar(GraphInFile& read);

    std::string rank, process;
    std::vector<GraphInFile> graphs;
    std::vector<Remark> remarks;  ///< Those about no graph.

private:
    struct PassPlace {
        std::size_t graph, pass;
    };

    void dispatch(const std::string& type, const Record& record, int lineNumber);
    void addNodes(const Record& record);
    void addGraph(const Record& record, int lineNumber);
    void addStep(const Record& record, GraphInFile& target);
    void addPass(const Record& record, GraphInFile& target);
    void endPass(const Record& record);
    void addRule(const Record& record);
    void addMiss(const Record& record, RecordedGraph& graph);
    void addRemark(const Record& record, bool isError, GraphInFile* target);
    void addExit(const Record& record);
    static void addState(const Record& record, GraphInFile& target);

    void start(RecordedGraph graph, int lineNumber, std::string compile);
    /// An index into the graph's passes, or kNoPass if the record has no such key.
    std::size_t passAt(const Record& record, const char* key, const RecordedGraph& graph) const;
    std::shared_ptr<const RecordedRule> ruleNumbered(const Record& id) const;

    std::shared_ptr<Section> section_ = std::make_shared<Section>();
    bool ofRun_, awaitsClose_;
    IdBudget& budget_;
    Decoder decoder_;
    /// From `nodes` records, for the next graph.
    std::map<SubgraphId, Edits> earlyNodes_;
    std::unordered_map<std::size_t, std::size_t> graphPlaces_;
    std::unordered_map<std::size_t, PassPlace> passPlaces_;
    std::unordered_map<std::size_t, std::shared_ptr<const RecordedRule>> rules_;
};

}  // namespace fxlens::records
