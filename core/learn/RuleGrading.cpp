#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/learn/Grading.h"
#include "core/learn/RuleGrading.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/driver/RuleCycles.h"
#include "core/rewrite/explain/NearMiss.h"
#include "core/verify/Verifier.h"

/// An answer is compared with the solution by what both do to the graph, never by their text.
namespace fxlens::learn {
namespace {

/// What a pattern file does to a graph.
class Run {
public:
    /// Unless it `rewrites`, it only looks for matches. Throws InputError for a line of the text.
    Run(const Graph& graph, const Setup& setup, const std::string& text,
        std::optional<bool> rewrites, const Progress& progress)
        : file(readPatternFile(text)), history(graph) {
        if (rewrites.value_or(file.hasRules()))
            rewrite(setup, graph.idLimit(), progress);
        else
            match(progress);
    }

    std::size_t operations() const {
        const Graph& graph = history.graph();
        std::size_t count = 0;
        for (const SubgraphId subgraph : graph.subgraphs())
            for (const NodeId id : graph.nodes(subgraph)) count += isOperation(id) ? 1 : 0;
        return count;
    }

    /// The first operation whose result nothing needs, or None.
    NodeId leftOver(const Graph& start) const {
        for (const NodeId id : start.nodes())
            if (history.graph().contains(id) && isOperation(id) &&
                history.graph().users(id).empty() && !start.users(id).empty())
                return id;
        return NodeId::None;
    }

    FilePasses file;
    History history;
    std::set<NodeId> sites;  ///< The anchors, as far as the graph had them at the start.
    std::string loop;        ///< Why the run would not end.

private:
    bool isOperation(NodeId id) const {
        const Op op = history.graph()[id].call.op;
        return op != Op::Placeholder && op != Op::GetAttr && op != Op::Output;
    }

    void match(const Progress& progress) {
        const Matches matches = findMatches(history.graph(), SubgraphId::Root,
                                            guardedRulesOf(file.pipeline()), progress);
        if (matches.error) throw InputError(matches.error->line, matches.error->message);
        for (const Found& found : matches.found) sites.insert(found.match.anchor);
    }

    void rewrite(const Setup& setup, std::size_t idLimit, const Progress& progress) {
        constexpr std::chrono::milliseconds kSlice{50};
        Pipeline pipeline = passesBefore(setup);
        std::ranges::copy(file.pipeline(), std::back_inserter(pipeline));
        std::ranges::copy(passesAfter(setup), std::back_inserter(pipeline));
        PassRun run(pipeline);
        while (!run.hasEnded()) {
            progress.throwIfCancelled();
            auto step = run.next(history, std::chrono::steady_clock::now() + kSlice);
            if (!step) continue;
            if (indexOf(step->cause.anchor) < idLimit) sites.insert(step->cause.anchor);
            history.commit(std::move(*step));
        }
        if (!run.error()) return;
        if (run.error()->isError()) throw InputError(run.error()->line, run.error()->message);
        loop = run.error()->message;
    }
};

class RuleGrader {
public:
    /// `graph` is the file of the page's graph, or of a hidden one.
    RuleGrader(const Lesson& lesson, std::size_t page, const std::string& graph,
               const Progress& progress)
        : exercise_(*lesson.pages[page].exercise),
          setup_(lesson.setupOf(page)),
          start_(lesson.graphs.at(graph).start),
          isHidden_(graph != setup_.graph),
          progress_(progress) {
        try {
            solution_.emplace(start_, setup_, lesson.files.at(exercise_.answer), std::nullopt,
                              progress);
            vetSolution();
        } catch (const InputError& error) {
            throw LessonError(error.in(lesson.pathOf(exercise_.answer)));
        }
    }

    Grade grade(const std::string& answer) {
        try {
            Run run(start_, setup_, answer, rewrites(), progress_);
            if (rewrites() && !run.file.hasRules())
                return {false, {{"The file registers no rule. A bare pattern changes nothing."}}};
            if (!run.loop.empty()) return {false, {{run.loop}}};
            const std::vector<Verdict> verdicts = judgeLine(run.history, {}, progress_);
            compareSteps(run, verdicts);
            if (!exercise_.anySites) compareSites(run);
            if (findings_.empty() && rewrites()) compareResults(run);
            if (!findings_.empty()) return {false, std::move(findings_)};
            return {true, {{praiseOf(run, verdicts)}}};
        } catch (const InputError& error) {
            const std::string text = fmt::format("Line {}: {}.", error.line(), error.what());
            return {false, {{.text = text, .line = error.line()}}};
        }
    }

private:
    bool rewrites() const { return solution_->file.hasRules(); }
    const char* verb() const { return rewrites() ? "fire" : "match"; }

    /// The exercise's notes are on the nodes of the graph that is shown.
    Finding noted(const std::string& node, std::string text) const {
        return isHidden_ ? Finding{std::move(text), node}
                         : findingAt(exercise_, node, std::move(text));
    }

    void vetSolution() {
        if (!solution_->loop.empty()) throw InputError(1, solution_->loop);
        if (solution_->sites.empty() && !isHidden_)
            throw InputError(1, fmt::format("the solution does not {} anywhere", verb()));
        for (const Verdict& verdict : judgeLine(solution_->history, {}, progress_)) {
            if (verdict.kind == Verdict::Kind::Caveat) caveatsPass_ = true;
            if (!passes(verdict))
                throw InputError(
                    1, "the verifier does not agree with the solution. " + verdict.message);
        }
    }

    /// What could not be evaluated does not pass, and a caveat only if the solution has one too.
    bool passes(const Verdict& verdict) const {
        return verdict.kind <= Verdict::Kind::Rounding || verdict.byDesign ||
               (verdict.kind == Verdict::Kind::Caveat && caveatsPass_);
    }

    void compareSteps(const Run& run, const std::vector<Verdict>& verdicts) {
        const std::vector<StepId> line = run.history.line();
        for (std::size_t i = 0; i < line.size(); ++i) {
            if (passes(verdicts[i])) continue;
            const NodeId anchor = run.history.step(line[i]).cause.anchor;
            const std::string& name = run.history.graph()[anchor].name;
            const char* verdict = verdicts[i].fails() ? "changes the results"
                                  : verdicts[i].kind == Verdict::Kind::Caveat
                                      ? "is not safe"
                                      : "cannot be verified";
            const std::string text = fmt::format("The step at {} {}.", name, verdict);
            // A note on a right site is about leaving it out, not about a wrong replacement.
            findings_.push_back(solution_->sites.contains(anchor) ? Finding{text, name}
                                                                  : noted(name, text));
            findings_.back().evidence = verdicts[i].message;
            if (!start_.contains(anchor)) findings_.back().node.clear();
            refuted_.insert(anchor);
        }
    }

    void compareSites(Run& run) {
        for (const NodeId id : run.sites)
            if (!solution_->sites.contains(id) && !refuted_.contains(id))
                findings_.push_back(noted(start_[id].name, fmt::format("It should not {} at {}.",
                                                                       verb(), start_[id].name)));
        for (const NodeId id : solution_->sites) {
            if (run.sites.contains(id)) continue;
            const std::string& name = start_[id].name;
            findings_.push_back(noted(name, fmt::format("It should {} at {}.", verb(), name)));
            findings_.back().evidence = whyNot(run, id);
        }
    }

    static std::string whyNot(Run& run, NodeId id) {
        if (!run.history.graph().contains(id)) return "Another firing has removed that node.";
        const auto misses = missesAt(run.history, id, guardedRulesOf(run.file.pipeline()), 1);
        return misses.empty() ? "" : misses[0].miss.message;
    }

    void compareResults(const Run& run) {
        if (!run.sites.empty() && fingerprintOf(run.history.graph()) == fingerprintOf(start_))
            return findings_.push_back({"The graph ends as it began."});
        if (run.operations() <= solution_->operations()) return;
        findings_.push_back(
            {fmt::format("The results are right, but {} are left, where {} will do.",
                         counted(run.operations(), "operation"), solution_->operations())});
        if (const NodeId id = run.leftOver(start_); id != NodeId::None)
            findings_.push_back(
                {start_[id].name + " has no user left, but was not erased.", start_[id].name});
    }

    std::string praiseOf(const Run& run, const std::vector<Verdict>& verdicts) const {
        const std::string sites =
            joined(run.sites, ", ", [this](NodeId id) { return start_[id].name; });
        if (!rewrites()) return fmt::format("It matches at {}, and nowhere else.", sites);
        const std::string done =
            exercise_.anySites
                ? fmt::format("It ends with {}.", counted(run.operations(), "operation"))
                : fmt::format("It fires at {}, and nowhere else.", sites);
        return done + " The verifier agrees with its " + tallyOf(verdicts);
    }

    const Exercise& exercise_;
    const Setup& setup_;
    const Graph& start_;
    bool isHidden_;
    const Progress& progress_;
    std::optional<Run> solution_;
    bool caveatsPass_ = false;
    std::set<NodeId> refuted_;
    std::vector<Finding> findings_;
};

/// The few statements that lead to a node, as the student cannot look at its graph.
std::string statementsUpTo(const Graph& graph, NodeId last) {
    constexpr std::size_t kMostNodes = 4;
    std::vector<NodeId> nodes{last};
    for (std::size_t i = 0; i < nodes.size(); ++i)
        for (const NodeId input : graph.inputs(nodes[i]))
            if (nodes.size() < kMostNodes && std::ranges::count(nodes, input) == 0)
                nodes.push_back(input);
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    return joined(nodes, "\n", [&](NodeId id) {
        return graph[id].call.op == Op::Placeholder
                   ? fmt::format("{}: {}", graph[id].name, annotationOf(graph[id].stated))
                   : printStatement(graph, id);
    });
}

}  // namespace

Grade gradeRules(const Lesson& lesson, std::size_t page, const std::string& answer,
                 const Progress& progress) {
    Grade shown = RuleGrader(lesson, page, lesson.setupOf(page).graph, progress).grade(answer);
    if (!shown.right) return shown;
    const std::vector<std::string>& hiddenGraphs = lesson.pages[page].exercise->hiddenGraphs;
    for (const std::string& file : hiddenGraphs) {
        Grade hidden = RuleGrader(lesson, page, file, progress).grade(answer);
        if (hidden.right) continue;
        Finding first = std::move(hidden.findings[0]);
        const Graph& graph = lesson.graphs.at(file).start;
        if (const NodeId id = graph.find(std::exchange(first.node, {})); id != NodeId::None)
            first.code = statementsUpTo(graph, id);
        first.text = "It is right on this graph, but not on a hidden one. " + first.text;
        return {false, {std::move(first)}};
    }
    if (!hiddenGraphs.empty())
        shown.findings[0].text +=
            fmt::format(" It is right on {} too.", counted(hiddenGraphs.size(), "hidden graph"));
    return shown;
}

}  // namespace fxlens::learn
