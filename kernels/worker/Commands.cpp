#include "kernels/worker/Commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <utility>

#include "core/base/Files.h"
#include "core/base/Json.h"
#include "core/base/OutputFile.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/gemm/problem/Routing.h"
#include "core/gemm/protocol/KernelTimeline.h"
#include "core/ir/SymParser.h"
#include "core/ir/Targets.h"
#include "core/ops/FlexGemm.h"
#include "core/readers/files/GraphFile.h"
#include "kernels/generate/HostSource.h"
#include "kernels/runtime/MachineCode.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxTensorFileBytes = std::size_t{32} << 30;

Graph openGraph(const WorkerOptions& options) {
    GraphFile file = openGraphFile(options.path);
    Graph graph = takeGraph(file, options.graph);
    if (const GraphEntry& entry = file.graphs[options.graph]; !entry.caveat.empty())
        std::cerr << Diagnostic{entry.file, entry.line, "note: " + entry.caveat}.text() << '\n';
    return graph;
}

HostTensors readTensors(const std::string& path) {
    try {
        return parseSafetensors(readFile(path, kMaxTensorFileBytes));
    } catch (const InputError& error) {
        throw std::invalid_argument(error.in(path).text());
    }
}

GivenMemory givenMemory(const Graph& graph, const GemmProblem& problem,
                        const HostTensors& tensors) {
    GivenMemory memory;
    for (const StridedView& view : problem.viewsRead()) {
        const Node& root = graph[view.root];
        const auto refuse = [&](std::string_view why) {
            return InputError(root.origin.line, fmt::format("--inputs: '{}' {}", root.name, why));
        };
        if (root.call.op != Op::Placeholder && root.call.op != Op::GetAttr)
            throw refuse("is computed, and only inputs and their views can be supplied");
        auto found = tensors.find(root.name);
        if (found == tensors.end()) found = tensors.find(root.call.target.text());
        const StridedView whole = wholeOf(graph, view.root);
        if (found == tensors.end() || found->second.dtype != whole.dtype ||
            found->second.shape != whole.shape)
            throw refuse(fmt::format("must be in the file as {}{}",
                                     infoOf(whole.dtype).abbreviation,
                                     sizesText({whole.shape.begin(), whole.shape.end()})));
        if (!memory.contains(view.root)) memory[view.root] = scattered(found->second, whole);
    }
    return memory;
}

struct ResultSource {
    std::size_t problem, output;
};

/// Which kernel's output each of the graph's results is.
std::vector<ResultSource> resultSources(const Graph& graph,
                                        const std::vector<GemmProblem>& problems) {
    std::vector<ResultSource> sources;
    graph[graph.last()].call.forEachNode([&](NodeId result) {
        const Call& call = graph[result].call;
        const bool indexed = call.calls(target::kGetItem) && call.args.size() == 2;
        const auto found =
            std::ranges::find(problems, indexed ? call.args[0].node() : result, &GemmProblem::node);
        const auto output =
            static_cast<std::size_t>(indexed ? call.args[1].asInteger().value_or(-1) : 0);
        if (found == problems.end() || output >= found->results().size() ||
            (indexed && graph[found->node].stated.tensor()))
            throw InputError(graph[result].origin.line,
                             fmt::format("--outputs: '{}' is not a result of a profiled flex_gemm",
                                         graph[result].name));
        sources.push_back({static_cast<std::size_t>(found - problems.begin()), output});
    });
    return sources;
}

std::string reportText(const gpu::Report& report) {
    std::string text = fmt::format("{}: {} on {}\n", report.node, report.problem, report.device);
    std::string flaw = gpu::flawNote(report.flaw);  // of the first time
    for (const auto& [what, timing] : report.timings())
        text += fmt::format("  {:<32}{:10.1f} us  ({:.1f} to {:.1f}){}\n", what, timing.median,
                            timing.fastest, timing.slowest, std::exchange(flaw, ""));
    std::string details = report.details();
    if (report.timeline)
        details += "\n" + report.timeline->bound() + "\n" + report.timeline->details();
    for (const std::string_view line : split(trimmed(details), '\n'))
        text += fmt::format("  {}\n", line);
    for (const gpu::TuningResult& trial : report.trials)
        text += fmt::format(
            "    {:<68} {}{}\n", trial.config,
            trial.rejected.empty() ? fmt::format("{:.1f} us", trial.microseconds) : trial.rejected,
            gpu::flawNote(trial.flaw));
    return text;
}

}  // namespace

std::vector<GemmProblem> readProblems(Graph& graph, const Bindings& sizes, const std::string& node,
                                      std::string_view routing, std::vector<InputError>* refusals) {
    requireRunnable(graph);
    lowerFlexGemms(graph);
    for (const auto& [symbol, value] : sizes) replay(graph, {edit::BindSymbol{symbol, value}});
    std::vector<GemmProblem> problems;
    for (const NodeId id : flexGemmNodes(graph)) {
        try {
            if (node.empty() || graph.pathOf(id) == node)
                problems.push_back(readFlexGemm(graph, id));
        } catch (const InputError& error) {
            if (!refusals) throw;
            refusals->push_back(error);
        }
    }
    if (problems.empty() && refusals && !refusals->empty()) throw InputError(refusals->front());
    if (problems.empty())
        throw InputError(1, fmt::format("the graph has no flex_gemm node{}",
                                        node.empty() ? "" : " named " + node));
    for (GemmProblem& problem : problems)
        if (problem.groups)
            problem.groups->rows = routedRows(routing, problem.m, std::ssize(problem.groups->rows));
    return problems;
}

std::string profileCommand(const WorkerOptions& options, std::vector<InputError>& refusals) {
    Graph graph = openGraph(options);
    const bool saving = !options.outputs.empty();
    const auto problems = readProblems(graph, parseBindings(options.sizes), options.node,
                                       options.routing, saving ? nullptr : &refusals);
    const OutputFile results(options.outputs, OutputFile::Kind::Tensors,
                             {options.path, options.inputs});
    const auto sources = saving ? resultSources(graph, problems) : std::vector<ResultSource>();
    const std::shared_future given = std::async(std::launch::async, [&] {
                                         std::vector<GivenMemory> memory(problems.size());
                                         if (options.inputs.empty()) return memory;
                                         const HostTensors inputs = readTensors(options.inputs);
                                         for (std::size_t i = 0; i < problems.size(); ++i)
                                             memory[i] = givenMemory(graph, problems[i], inputs);
                                         return memory;
                                     }).share();

    std::optional<Profiler> profiler;
    try {
        profiler.emplace();
    } catch (const NoGpu&) {
        given.get();  // bad input is the first thing to say
        if (!refusals.empty()) throw InputError(refusals.front());
        throw;
    }
    std::vector<gpu::Report> reports;
    HostTensors outputs;
    for (std::size_t i = 0; i < problems.size(); ++i) {
        const Profile profile = profiler->profile(
            problems[i], {.tune = options.tune,
                          .portable = options.portable,
                          .timeline = options.timeline,
                          .given = [&]() -> const GivenMemory& { return given.get()[i]; },
                          .wantResults = saving});
        reports.push_back(profile.report);
        for (std::size_t out = 0; out < sources.size(); ++out)
            if (sources[out].problem == i)
                outputs[fmt::format("out{}", out)] = profile.results[sources[out].output];
    }
    if (saving) results.write(printSafetensors(outputs));
    return options.json ? gpu::reportsJson(reports) + "\n" : joined(reports, "", reportText);
}

std::string fuseCommand(const WorkerOptions& options, const MeasureKernels& measure) {
    Graph graph = openGraph(options);
    requireRunnable(graph);
    for (const auto& [symbol, value] : parseBindings(options.sizes))
        replay(graph, {edit::BindSymbol{symbol, value}});
    BackendOptions backend{options.device, {}};
    for (const std::string_view skipped : split(options.skip, ','))
        backend.skipped.emplace(skipped);
    return jsonLine(planForBackend(std::move(graph), std::move(backend), measure)) + "\n";
}

std::string compileCommand(const WorkerOptions& options, std::vector<InputError>& refusals) {
    const Target target = Target::named(options.architecture);
    Graph graph = openGraph(options);
    std::string text;
    Json kernels = Json::array();
    for (const GemmProblem& problem : readProblems(graph, parseBindings(options.sizes),
                                                   options.node, options.routing, &refusals)) {
        const CompiledKernel kernel = compileDefault(problem, target, mathModeFor(problem));
        const bool hasConsumers = kernel.config.isHopper();
        const int used = hasConsumers ? registersInCode(kernel.cubin.image) : 0;
        const int limit = hasConsumers ? kernel.config.registers() : 0;
        kernels.push_back({{"node", problem.name},
                           {"registers", kernel.cubin.registers},
                           {"consumer_registers", used},
                           {"consumer_register_limit", limit},
                           {"spill_bytes", kernel.cubin.spillBytes},
                           {"flaw", kernel.cubin.flaw},
                           {"nvrtc", nvrtcVersionFor(target)},
                           {"config", kernel.config.text()}});
        const std::string source = kernel.source + hostSource(problem, kernel.config);
        if (options.source) kernels.back()["source"] = source;
        text += options.source
                    ? source
                    : fmt::format("{}: {}; {}; {}, {} bytes spilled{}\n", problem.name,
                                  problem.summary(), kernel.config.text(),
                                  gpu::registersText(kernel.cubin.registers, used, limit),
                                  kernel.cubin.spillBytes, gpu::flawNote(kernel.cubin.flaw));
    }
    return options.json ? jsonLine({{"kernels", std::move(kernels)}}) + "\n" : text;
}

}  // namespace fxlens
