#include "core/document/services/GemmRuns.h"

#include <array>

#include "core/document/profile/KeptJson.h"
#include "core/gemm/fusion/FlexGemmCall.h"

namespace fxlens {
namespace {

constexpr std::array<std::int64_t, 7> kSweptRows{1, 16, 64, 256, 1024, 4096, 16384};
constexpr const char* kTool = "experiments";

/// These stand until a run replaces them, so that trying without a GPU loses no saved timing.
ProfileState timingsOf(const OpenGraph& open, NodeId node) {
    const auto known = open.profiles.find(node);
    if (known == open.profiles.end() || known->second->edited) return {};
    return {.report = known->second->report, .sweep = known->second->sweep};
}

Json experimentJson(const Experiment& experiment) {
    return {{"batch", experiment.batch},
            {"m", experiment.m},
            {"n", experiment.n},
            {"k", experiment.k},
            {"dtype", infoOf(experiment.dtype).name},
            {"fast_math", experiment.fastMath},
            {"epilogue", experiment.epilogue}};
}

/// A run that fills `state`, which all the nodes of `known` get. Their recorded times count only
/// if the kernel runs on `recordedOn`.
GemmRun runInto(const std::shared_ptr<OpenGraph>& open, const std::shared_ptr<ProfileState>& state,
                std::map<NodeId, Baselines> known, const std::string& recordedOn) {
    for (const auto& [node, baselines] : known) open->profiles[node] = state;
    const auto keep = [graph = std::weak_ptr(open), state, recordedOn,
                       nodes = std::move(known)](const PyTorchTimes& times) {
        const auto kept = graph.lock();
        if (!kept || !state->report) return;
        std::map<NodeId, Baselines> all = nodes;
        for (auto& [node, baselines] : all) {
            baselines.pyTorch = times;
            if (state->report->device != recordedOn) baselines.recorded.reset();
        }
        keepBaselines(*kept, all);
    };
    return {.record =
                [state, keep](const gpu::Event& event) {
                    state->hear(event);
                    if (std::holds_alternative<gpu::Report>(event)) keep({});
                },
            .recordPyTorch = keep};
}

}  // namespace

GemmRun planProfile(const std::shared_ptr<OpenGraph>& open,
                    const std::shared_ptr<const ModelGemms>& model, const ModelGemm& gemm) {
    std::map<NodeId, Baselines> known;
    for (const ModelGemm& equal : model->gemms) {
        if (equal.firstEqual != gemm.firstEqual) continue;
        Baselines& baselines = known[equal.node] = {equal.isFused(), equal.isBare};
        if (!equal.recorded) continue;
        baselines.recorded = equal.recorded->microseconds;
        baselines.recordedInPart = !equal.recorded->isWhole;
    }
    GemmRun run = runInto(open, std::make_shared<ProfileState>(timingsOf(*open, gemm.node)),
                          std::move(known), model->recordedOn);
    run.name = model->graph.pathOf(gemm.node);
    run.isUsersFlexGemm = gemm.kernels == std::vector{gemm.node};
    for (const auto* parts : {&gemm.kernels, &gemm.plainProducts})
        for (const NodeId id : *parts)
            run.parts.push_back({[model, id] { return isolatedGemm(model->fused, id); },
                                 gemm.isFused() && parts == &gemm.plainProducts});
    run.baseline = [model, own = &gemm] { return baselineGraphsOf(*model, *own); };
    return run;
}

std::vector<GemmRun> planAll(const std::shared_ptr<OpenGraph>& open,
                             const std::shared_ptr<const ModelGemms>& model) {
    std::vector<GemmRun> runs;
    for (const ModelGemm& gemm : model->gemms)
        if (gemm.canBeTimed() && &model->gemms[gemm.firstEqual] == &gemm &&
            !hasInlineAssembly(model->graph, gemm.node))
            runs.push_back(planProfile(open, model, gemm));
    return runs;
}

GemmRun planExperiment(const std::shared_ptr<OpenGraph>& open, NodeId node,
                       const Experiment& experiment) {
    Json all = keptJson(*open, kTool);
    all[std::to_string(indexOf(node))] = experimentJson(experiment);
    open->toolState[kTool] = jsonLine(all);
    GemmRun run = runInto(open, std::make_shared<ProfileState>(ProfileState{.edited = true}),
                          {{node, {}}}, "");
    run.name = open->stepper().graph().pathOf(node);
    run.parts.push_back({[experiment] { return graphOf(experiment); }});
    run.baseline = [experiment] { return BaselineGraphs{graphOf(experiment)}; };
    return run;
}

std::vector<GemmRun> planSweep(OpenGraph& open, NodeId node, const Experiment& experiment) {
    // Equal GEMMs may share their state, and the sweep is of this one alone.
    std::shared_ptr<ProfileState>& state = open.profiles[node];
    state = std::make_shared<ProfileState>(state ? *state : ProfileState());
    state->sweep.clear();
    state->failure.reset();
    std::vector<GemmRun> runs;
    for (const std::int64_t m : kSweptRows) {
        Experiment resized = experiment;
        resized.m = m;
        runs.push_back(
            {.name = open.stepper().graph().pathOf(node),
             .parts = {{[resized] { return graphOf(resized); }}},
             .record = [state, m](const gpu::Event& event) { state->hearOfSweep(m, event); }});
    }
    return runs;
}

Experiment experimentOf(const ModelGemms& model, const ModelGemm& gemm) {
    return experimentOf(
        isolatedGemm(model.fused, (gemm.isFused() ? gemm.kernels : gemm.plainProducts).at(0)));
}

Experiment timedExperiment(const OpenGraph& open, NodeId node, Experiment original) {
    const auto state = open.profiles.find(node);
    if (state == open.profiles.end() || !state->second->edited) return original;
    const Json kept = keptJson(open, kTool).value(std::to_string(indexOf(node)), Json());
    // A field that is missing or of another type keeps its original value.
    Json all = experimentJson(original);
    for (const auto& field : all.items())
        if (kept.contains(field.key()) &&
            std::string_view(kept[field.key()].type_name()) == field.value().type_name() &&
            !kept[field.key()].is_number_float())
            field.value() = kept[field.key()];
    all["batch"].get_to(original.batch);
    all["m"].get_to(original.m);
    all["n"].get_to(original.n);
    all["k"].get_to(original.k);
    all["fast_math"].get_to(original.fastMath);
    all["epilogue"].get_to(original.epilogue);
    original.dtype = dtypeNamed(all["dtype"].get<std::string>()).value_or(original.dtype);
    return original;
}

}  // namespace fxlens
