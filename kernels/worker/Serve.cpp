#include "kernels/worker/Serve.h"

#include <istream>
#include <ostream>

#include "core/readers/files/GraphFile.h"
#include "kernels/generate/HostSource.h"
#include "kernels/worker/Commands.h"

namespace fxlens {
namespace {

using Kind = gpu::Failure::Kind;

gpu::Event answer(const std::string& line, std::optional<Profiler>& profiler,
                  const std::function<void(const gpu::Event&)>& send) {
    send(gpu::Stage{"Reading the graph"});  // the window's deadline starts with this
    try {
        const gpu::Request request = gpu::decodeRequest(line);
        GraphFile file = openGraphBytes("the request", request.graph);
        Graph graph = takeGraph(file, 0);
        const GemmProblem problem =
            readProblems(graph, request.sizes, request.node, request.routing).front();
        const KernelConfig likely = candidateConfigs(problem, {})[0];
        send(gpu::Source{fusedSource(problem, likely, mathModeFor(problem)) +
                         hostSource(problem, likely)});
        send(gpu::Stage{"Starting the GPU"});
        if (!profiler) profiler.emplace();
        return profiler
            ->profile(problem,
                      {.tune = request.tune, .timeline = request.timeline, .listener = send})
            .report;
    } catch (const NoGpu& error) {
        return gpu::Failure{Kind::NoGpu, error.what()};
    } catch (const GpuError& error) {
        return gpu::Failure{Kind::Failed, error.what()};
    } catch (const std::exception& error) {
        return gpu::Failure{Kind::BadInput, error.what()};
    }
}

}  // namespace

void serveProfiles(std::istream& requests, std::ostream& events) {
    const auto send = [&](const gpu::Event& event) {
        events << gpu::encode(event) << '\n' << std::flush;
    };
    std::optional<Profiler> profiler;
    for (std::string line; std::getline(requests, line);) send(answer(line, profiler, send));
}

}  // namespace fxlens
