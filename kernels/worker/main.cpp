#include <malloc.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>

#include "core/base/Diagnostic.h"
#include "core/base/ExitStatus.h"
#include "core/base/ManPage.h"
#include "kernels/backend/KernelStore.h"
#include "kernels/worker/Commands.h"
#include "kernels/worker/Serve.h"

namespace {

using namespace fxlens;

CLI::App* addGraphCommand(CLI::App& app, WorkerOptions& options, const std::string& name,
                          const std::string& description) {
    CLI::App* command = app.add_subcommand(name, description);
    command->add_option("PATH", options.path, "A graph with flex_gemm nodes")->required();
    command->add_option("--graph", options.graph, "Which graph of the file, from 0")
        ->check(CLI::NonNegativeNumber.description(""));
    command->add_option("--node", options.node, "Only this flex_gemm node");
    command->add_option("--sizes", options.sizes, "Values of symbolic sizes: s0=4096,s1=128");
    command->add_option(
        "--routing", options.routing,
        "How tokens spread over experts: uneven, even, skewed, sparse, or weights such as 3,1,0");
    command->add_flag("--json", options.json, "Print JSON");
    return command;
}

int run(int argc, char** argv, WorkerOptions& options) {
    CLI::App app("Compiles, checks and times FlexGEMM kernels for fxlens.", "fxlens-gpu");
    app.set_version_flag("--version", "fxlens-gpu " FXLENS_VERSION);
    app.require_subcommand(1);

    CLI::App* profile =
        addGraphCommand(app, options, "profile", "Compile, check and time each flex_gemm node");
    profile->add_flag("--tune", options.tune, "Time several configurations and take the fastest");
    profile->add_flag("--portable", options.portable, "Take the mma.sync kernel even on Hopper");
    profile->add_flag("--timeline", options.timeline, "Also look inside the kernel, with timers");
    profile->add_option("--inputs", options.inputs, "A .safetensors file with the graph's inputs");
    profile->add_option("--outputs", options.outputs, "Save the results as out0, out1, ...");

    CLI::App* compile =
        addGraphCommand(app, options, "compile", "Compile each node's kernel; needs no GPU");
    compile->add_option("--arch", options.architecture, "sm_90a, or from sm_80 on for mma.sync");
    compile->add_flag("--source", options.source, "Print the generated CUDA");

    CLI::App* fuse =
        app.add_subcommand("fuse", "Choose and tune the fusions of a graph, for fxlens.backend");
    fuse->add_option("PATH", options.path, "A post-grad graph, or - for standard input")
        ->required();
    fuse->add_option("--sizes", options.sizes, "The values of symbolic sizes to tune for");
    fuse->add_option("--device", options.device, "What the graph calls the first visible card");
    fuse->add_option("--skip", options.skip, "The fusions whose trials were lost: mm,mm_3:norm");
    fuse->add_option("--store", options.store, "The folder in which the kernels are kept")
        ->required()
        ->check(CLI::ExistingDirectory.description(""));

    app.add_subcommand("serve", "Answer the window's requests on standard input");
    const CLI::App* manPage = app.add_subcommand("man-page")->group("");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_status::kDone : exit_status::kBadInput;
    }
    KernelStore store(options.store);
    std::vector<InputError> refusals;
    if (*fuse)
        std::cout << fuseCommand(options, std::bind_front(&KernelStore::measure, &store));
    else if (*profile)
        std::cout << profileCommand(options, refusals);
    else if (*compile)
        std::cout << compileCommand(options, refusals);
    else if (*manPage)
        std::cout << man::pageOf(app, "fxlens");
    else
        serveProfiles(std::cin, std::cout);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    for (const InputError& refusal : refusals) std::cerr << refusal.in(options.path).text() << '\n';
    return refusals.empty() ? exit_status::kDone : exit_status::kBadInput;
}

int fail(int status, const std::string& message) {
    std::cerr << message << '\n';
    return status;
}

}  // namespace

int main(int argc, char** argv) {
    // Compilers that run side by side would wait for each other to map and unmap memory.
    mallopt(M_TOP_PAD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    WorkerOptions options;
    try {
        return run(argc, argv, options);
    } catch (const InputError& error) {
        return fail(exit_status::kBadInput, error.in(options.path).text());
    } catch (const NoGpu& error) {
        return fail(exit_status::kNoGpu, std::string("fxlens-gpu: ") + error.what());
    } catch (const GpuError& error) {
        return fail(exit_status::kCheckFailed, std::string("fxlens-gpu: ") + error.what());
    } catch (const std::exception& error) {
        return fail(exit_status::kBadInput, error.what());
    }
}
