#include "views/profile/ProfileRunner.h"

#include <array>

#include "views/profile/TimedExperiments.h"

namespace fxlens {
namespace {

constexpr std::array<std::int64_t, 7> kSweptRows{1, 16, 64, 256, 1024, 4096, 16384};

/// These stand until a run replaces them, so that trying without a GPU loses no saved timing.
ProfileState timingsOf(const OpenGraph& open, NodeId node) {
    const auto known = open.profiles.find(node);
    if (known == open.profiles.end() || known->second->edited) return {};
    return {.report = known->second->report, .sweep = known->second->sweep};
}

}  // namespace

ProfileRunner::ProfileRunner() {
    idle_.setSingleShot(true);
    idle_.setInterval(std::chrono::minutes(1));
    connect(&idle_, &QTimer::timeout, this, [this] { client_.release(); });
    connect(&jobs_, &BackgroundJobs::busyChanged, this, [this](bool busy) {
        progress_ = {};
        busy ? idle_.stop() : idle_.start();
        emit changed();
    });
}

void ProfileRunner::profile(OpenGraph& open, NodeId node,
                            const std::optional<Experiment>& experiment, const Settings& settings) {
    const auto state =
        std::make_shared<ProfileState>(experiment ? ProfileState() : timingsOf(open, node));
    open.profiles[node] = state;
    state->edited = experiment.has_value();
    if (experiment) keepTimedExperiment(open, node, *experiment);
    state->hear(gpu::Stage{"Starting the worker"});
    jobs_.start([=, this, graph = open.stepper.graph()](const std::stop_token& stop) {
        run(
            [&] {
                return experiment ? graphOf(*experiment) : sizedGemm(graph, node, settings.sizes);
            },
            graph.pathOf(node), [state](const gpu::Event& event) { state->hear(event); }, settings,
            stop);
    });
}

void ProfileRunner::sweep(OpenGraph& open, NodeId node, const Experiment& experiment,
                          const Settings& settings) {
    // Equal GEMMs may share their state, and the sweep is of this one alone.
    const auto known = open.profiles.find(node);
    const auto state = std::make_shared<ProfileState>(
        known != open.profiles.end() ? *known->second : ProfileState());
    open.profiles[node] = state;
    state->sweep.clear();
    state->failure.reset();
    jobs_.start([=, this, name = open.stepper.graph().pathOf(node)](const std::stop_token& stop) {
        for (std::size_t i = 0; i < kSweptRows.size(); ++i) {
            setProgress(i, kSweptRows.size());
            Experiment resized = experiment;
            resized.m = kSweptRows.at(i);
            const auto hear = [state, m = resized.m](const gpu::Event& event) {
                state->hearOfSweep(m, event);
            };
            if (!run([&] { return graphOf(resized); }, name, hear, settings, stop)) return;
        }
    });
}

void ProfileRunner::profileAll(const Document& document, const Settings& settings) {
    const OpenGraph* asked = &document.shown();
    jobs_.start([=, this, &document, graph = document.graph()](const std::stop_token& stop) {
        try {
            const auto groups = equalGemms(graph, stop);
            std::vector<std::shared_ptr<ProfileState>> states(groups.size());
            for (auto& state : states) state = std::make_shared<ProfileState>();
            jobs_.post([=, this, &document] {
                if (document.isEmpty() || &document.shown() != asked) return cancel();
                for (std::size_t i = 0; i < groups.size(); ++i) {
                    *states[i] = timingsOf(document.shown(), groups[i].front());
                    for (const NodeId node : groups[i]) document.shown().profiles[node] = states[i];
                }
            });
            for (std::size_t i = 0; i < groups.size(); ++i) {
                setProgress(i, groups.size());
                const NodeId node = groups[i].front();
                const auto hear = [state = states[i]](const gpu::Event& event) {
                    state->hear(event);
                };
                if (!run([&] { return sizedGemm(graph, node, settings.sizes); }, graph.pathOf(node),
                         hear, settings, stop))
                    return;
            }
        } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the user asked for it
        }
    });
}

bool ProfileRunner::run(const std::function<Graph()>& makeGraph, const std::string& name,
                        const Hear& hear, const Settings& settings, const std::stop_token& stop) {
    using Kind = gpu::Failure::Kind;
    bool workerIsGone = false;
    const auto forward = [&](gpu::Event event) {
        if (auto* report = std::get_if<gpu::Report>(&event)) report->node = name;
        if (const auto* failure = std::get_if<gpu::Failure>(&event))
            workerIsGone = failure->kind == Kind::NoGpu || failure->kind == Kind::Lost;
        jobs_.post([this, hear, heard = std::move(event)] {
            hear(heard);
            emit changed();
        });
    };
    try {
        client_.profile(settings.worker, requestFor(makeGraph(), settings.tune), forward, stop);
    } catch (const InputError& error) {
        forward(gpu::Failure{Kind::BadInput,
                             "line " + std::to_string(error.line()) + ": " + error.what()});
    } catch (const std::exception& error) {
        forward(gpu::Failure{Kind::BadInput, error.what()});
    }
    return !workerIsGone && !stop.stop_requested();
}

void ProfileRunner::setProgress(std::size_t done, std::size_t total) {
    jobs_.post([=, this] {
        progress_ = {static_cast<int>(done), static_cast<int>(total)};
        emit changed();
    });
}

}  // namespace fxlens
