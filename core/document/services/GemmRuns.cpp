#include "core/document/services/GemmRuns.h"

#include <array>

#include "core/base/Json.h"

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

Json experimentsOf(const OpenGraph& open) {
    const auto kept = open.toolState.find(kTool);
    Json all = kept == open.toolState.end() ? Json() : Json::parse(kept->second, nullptr, false);
    return all.is_object() ? all : Json::object();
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

}  // namespace

bool GemmRun::perform(GpuClient& client, const ProfileSettings& settings, const Listener& listener,
                      const std::stop_token& stop) const {
    using Kind = gpu::Failure::Kind;
    bool workerIsGone = false;
    const auto forward = [&](gpu::Event event) {
        if (auto* report = std::get_if<gpu::Report>(&event)) report->node = name;
        if (const auto* failure = std::get_if<gpu::Failure>(&event))
            workerIsGone = failure->kind == Kind::NoGpu || failure->kind == Kind::Lost;
        listener(event);
    };
    try {
        client.profile(settings.worker, requestFor(graph(), settings.tune), forward, stop);
    } catch (const InputError& error) {
        forward(gpu::Failure{Kind::BadInput,
                             "line " + std::to_string(error.line()) + ": " + error.what()});
    } catch (const std::exception& error) {
        forward(gpu::Failure{Kind::BadInput, error.what()});
    }
    return !workerIsGone && !stop.stop_requested();
}

GemmRun planProfile(OpenGraph& open, NodeId node, const std::optional<Experiment>& experiment,
                    const Bindings& sizes) {
    const auto state = std::make_shared<ProfileState>(experiment ? ProfileState{.edited = true}
                                                                 : timingsOf(open, node));
    open.profiles[node] = state;
    state->hear(gpu::Stage{"Starting the worker"});
    if (experiment) {
        Json all = experimentsOf(open);
        all[std::to_string(indexOf(node))] = experimentJson(*experiment);
        open.toolState[kTool] = jsonLine(all);
    }
    return {open.stepper().graph().pathOf(node),
            [=, graph = open.stepper().graph()] {
                return experiment ? graphOf(*experiment) : sizedGemm(graph, node, sizes);
            },
            [state](const gpu::Event& event) { state->hear(event); }};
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
        runs.push_back({open.stepper().graph().pathOf(node), [resized] { return graphOf(resized); },
                        [state, m](const gpu::Event& event) { state->hearOfSweep(m, event); }});
    }
    return runs;
}

std::vector<GemmRun> planAll(OpenGraph& open, const std::shared_ptr<const Graph>& graph,
                             const std::vector<std::vector<NodeId>>& groups,
                             const Bindings& sizes) {
    std::vector<GemmRun> runs;
    for (const std::vector<NodeId>& group : groups) {
        const NodeId first = group.front();
        const auto state = std::make_shared<ProfileState>(timingsOf(open, first));
        for (const NodeId node : group) open.profiles[node] = state;
        runs.push_back({graph->pathOf(first), [=] { return sizedGemm(*graph, first, sizes); },
                        [state](const gpu::Event& event) { state->hear(event); }});
    }
    return runs;
}

Experiment timedExperiment(const OpenGraph& open, NodeId node, Experiment original) {
    const auto state = open.profiles.find(node);
    if (state == open.profiles.end() || !state->second->edited) return original;
    const Json kept = experimentsOf(open).value(std::to_string(indexOf(node)), Json());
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
