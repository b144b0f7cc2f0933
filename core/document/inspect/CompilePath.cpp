#include "core/document/inspect/CompilePath.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/Strings.h"
#include "core/document/services/StepChecks.h"
#include "core/recording/RunVerdicts.h"

namespace fxlens {
namespace {

using Kind = Verdict::Kind;
using Graphs = std::vector<std::shared_ptr<OpenGraph>>;

constexpr const char* kNotLookedAt = "not looked at";
constexpr std::size_t kMaxSentences = 6;

const RecordedGraph& recordedOf(const OpenGraph& open) { return *open.stepper().recorded(); }

StepId lastStateOf(const OpenGraph& open) { return static_cast<StepId>(recordedOf(open).steps); }

/// The graphs of the shown compilation that have one of these names.
Graphs graphsNamed(const Document& document, const std::vector<std::string_view>& names) {
    const OpenFile& file = document.shownFile();
    const GraphEntry& shown = document.shownEntry();
    Graphs graphs;
    for (std::size_t at = 0; at < file.entries.size(); ++at)
        if (const GraphEntry& entry = file.entries[at];
            entry.recorded && entry.recorded->section == shown.recorded->section &&
            entry.group == shown.group && std::ranges::count(names, entry.recorded->name) > 0)
            graphs.push_back(file.graphs[at]);
    return graphs;
}

/// What the run says of one stage of one graph.
PathStage fromRun(const std::shared_ptr<OpenGraph>& open, Stage stage) {
    const RecordedGraph& recorded = recordedOf(*open);
    PathStage found{.standing = kNotLookedAt,
                    .place = {open, stage < Stage::Pass ? StepId::Start : lastStateOf(*open)}};
    for (const StageVerdict& judged : stageVerdictsOf(recorded)) {
        if (judged.stage != stage || !judged.check) continue;
        found.verdict = judged.verdict;
        found.isPartial = !judged.omitted.empty();
        found.detail = trimmed(judged.verdict.message + " " + judged.omitted);
        if (!judged.verdict.fails(true)) return found;
        found.place.check = judged.check;
        if (stage == Stage::Pass && judged.check->lastStep != StepId::Start)
            found.place.state = judged.check->lastStep;
        return found;
    }
    if (recorded.section->text.empty())
        found.detail = "What the check finds in a live compile comes once the command has ended.";
    else if (stage == Stage::Dynamo && !recorded.section->checkedTracing)
        found.detail = "Record with the check of tracing on, which calls your function again.";
    else if (!wasChecked(recorded))
        found.detail = "Record with the check on, to have the run itself judge it.";
    else
        found.detail = recorded.run.checks.empty() ? "The run did not call this graph."
                                                   : "The check of the run did not reach it.";
    return found;
}

/// The run's verdict on a graph's steps, unless the reference evaluator has more to say.
PathStage fromSteps(const std::shared_ptr<OpenGraph>& open) {
    PathStage found = fromRun(open, Stage::Pass);
    const std::size_t steps = recordedOf(*open).steps;
    if (!found.place.check)
        found.place.state = static_cast<StepId>(std::min<std::size_t>(steps, 1));
    if (steps == 0 && !found.verdict)
        return {
            .standing = "no steps", .detail = "No pass changed the graph.", .place = found.place};
    const bool runHasJudged = found.verdict && found.verdict->kind != Kind::NotChecked;
    const Verdict* worst = nullptr;
    StepId worstStep = StepId::Start;
    std::vector<Verdict> known;
    const auto rank = [](const Verdict& each) {
        return each.byDesign ? Kind::Rounding : each.kind;
    };
    for (std::size_t at = 1; at <= steps; ++at) {
        const Verdict* verdict = verdictsOf(*open)->find(static_cast<StepId>(at));
        if (!verdict) break;
        if (!runHasJudged) known.push_back({verdict->kind});
        if (worst && rank(*verdict) <= rank(*worst)) continue;
        worst = verdict;
        worstStep = static_cast<StepId>(at);
    }
    const bool isAlarming = worst && rank(*worst) >= Kind::Caveat;
    if (isAlarming && (!runHasJudged || worst->kind > found.verdict->kind))
        return {.verdict = *worst,
                .detail = titleOf(open->history(), worstStep) + ": " + worst->message,
                .place = {open, worstStep}};
    if (runHasJudged || steps == 0) return found;
    if (known.size() < steps)
        return {.standing = "verifying",
                .detail = "The reference evaluator has not judged all steps yet.",
                .place = found.place};
    return {.verdict = *worst,
            .detail = tallyOf(known) + (found.verdict ? " " + found.detail : ""),
            .place = {open, worstStep}};
}

/// A stage is as alarming as the worst of its graphs, and covers no more than they all do.
PathStage across(const Document& document, const Graphs& graphs, Stage stage) {
    std::vector<PathStage> parts;
    for (const auto& open : graphs)
        parts.push_back(stage == Stage::Pass ? fromSteps(open) : fromRun(open, stage));
    const auto isUnjudged = [](const PathStage& part) {
        return !part.verdict && part.standing != "no steps";
    };
    PathStage worst = *std::ranges::max_element(parts, {}, [&](const PathStage& part) {
        return std::tuple(part.verdict && part.verdict->fails(true), part.standing == "verifying",
                          part.verdict ? indexOf(part.verdict->kind) + 1 : 0, isUnjudged(part),
                          part.place.graph == document.shownGraph());
    });
    worst.stage = stage;
    if (parts.size() == 1) return worst;
    std::vector<std::string> sentences;
    for (const PathStage& part : parts) {
        worst.isPartial = worst.isPartial || part.isPartial || isUnjudged(part);
        const RecordedGraph& graph = recordedOf(*part.place.graph);
        std::vector<std::string> name{graph.title.piece, graph.name, graph.title.variant};
        if (!name[0].empty()) name[0].insert(0, "piece ");
        std::erase(name, "");
        const std::string sentence = joined(name, ", ") + ": " + part.detail;
        if (std::ranges::count(sentences, sentence) > 0) continue;
        if (part.place.graph == worst.place.graph && worst.verdict && worst.verdict->fails(true))
            sentences.insert(sentences.begin(), sentence);
        else
            sentences.push_back(sentence);
    }
    sentences.resize(std::min(sentences.size(), kMaxSentences));
    worst.detail = joined(sentences, "\n");
    return worst;
}

/// The stage that made the state which a graph is in, or that starts from its last.
Stage stageShownBy(const OpenGraph& open) {
    if (const auto faults = faultsHere(open); !faults.empty()) return faults.front()->stage;
    const std::string& name = recordedOf(open).name;
    const StepId now = open.history().current();
    if (now == StepId::Start && name != "forward" && name != "backward")
        return name == "pre_grad" ? Stage::Dynamo : Stage::Aot;
    if (now != lastStateOf(open) || name == "pre_grad") return Stage::Pass;
    return name == "joint" ? Stage::Partition : Stage::Codegen;
}

}  // namespace

std::vector<PathStage> compilePathOf(const Document& document) {
    if (document.isEmpty() || !document.shownEntry().recorded) return {};
    const Graphs all =
        graphsNamed(document, {"pre_grad", "joint", "inference", "forward", "backward"});
    if (std::ranges::count(all, document.shownGraph()) == 0) return {};
    const Graphs traced = graphsNamed(document, {"pre_grad"}),
                 joint = graphsNamed(document, {"joint"}),
                 lowered = graphsNamed(document, {"inference", "forward", "backward"});
    const Stage shown = stageShownBy(document.shown());

    std::vector<PathStage> path{{.title = "Python",
                                 .subject = "Your function",
                                 .standing = "eager",
                                 .detail = "What eager PyTorch makes of it counts as right.",
                                 .place = {all.front()}}};
    const auto add = [&](const char* title, const char* subject, const Graphs& graphs,
                         Stage stage) {
        if (graphs.empty()) return;
        PathStage& added = path.emplace_back(across(document, graphs, stage));
        added.title = title;
        added.subject = subject;
        added.isShown = stage == shown && std::ranges::count(graphs, document.shownGraph()) > 0;
    };
    const auto isJudged = [](const Graphs& graphs, Stage stage) {
        return std::ranges::any_of(graphs, [&](const auto& open) {
            return std::ranges::count(recordedOf(*open).run.checks, stage, &RecordedCheck::stage) >
                   0;
        });
    };
    add("Dynamo", "Dynamo's tracing", traced, Stage::Dynamo);
    if (std::ranges::any_of(traced, [](const auto& open) { return recordedOf(*open).steps > 0; }) ||
        (all == traced && isJudged(traced, Stage::Pass)))
        add("Passes", "Passes on Dynamo's graph", traced, Stage::Pass);
    add("AOT", "AOTAutograd: decompositions and the backward",
        graphsNamed(document, {"joint", "inference"}), Stage::Aot);
    add("Passes", "Passes on the joint graph", joint, Stage::Pass);
    add("Partition", "The split of forward from backward", joint, Stage::Partition);
    add("Passes", joint.empty() ? "Inductor's passes" : "Post-grad passes", lowered, Stage::Pass);
    // Another backend than Inductor is judged on Dynamo's graph.
    add("Kernels", "Lowering and kernels",
        lowered.empty() && isJudged(traced, Stage::Codegen) ? traced : lowered, Stage::Codegen);
    if (!joint.empty() && !lowered.empty() && graphsNamed(document, {"backward"}).empty()) {
        path.back().isPartial = true;
        path.back().detail += " The run did not compile the backward.";
    }
    return path;
}

}  // namespace fxlens
