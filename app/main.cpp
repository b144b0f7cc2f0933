#include <CLI/CLI.hpp>
#include <iostream>

#include "app/Subcommands.h"
#include "core/base/Diagnostic.h"
#include "core/base/ExitStatus.h"
#include "core/base/Strings.h"
#include "core/layout/DotWorker.h"
#include "core/passes/Passes.h"

namespace {

using namespace fxlens;

void declareCommands(CLI::App& app, Options& options) {
    const auto add = [&](const char* name, const char* description, void (*run)(const Options&)) {
        CLI::App* command = app.add_subcommand(name, description);
        command->add_option("PATH", options.path, "A file with graphs, or - for standard input")
            ->required();
        if (run != listCommand)
            command->add_option("--graph", options.graph, "Which graph of the file, from 0")
                ->check(CLI::NonNegativeNumber.description(""));
        if (run != renderCommand) command->add_flag("--json", options.json, "Print JSON");
        command->callback([run, &options] { run(options); });
        return command;
    };
    add("list", "List the graphs in a file", listCommand);
    add("print", "Print a graph as print_readable does", printCommand);

    CLI::App* apply = add("apply", "Run passes on a graph and print the result", applyCommand);
    apply->add_option("--pass", options.passes, "Passes in order, with commas between")->required();
    apply->footer("Passes:\n" + joined(allPasses(), "\n", [](const Pass& pass) {
                      return "  " + pass.name.text() + "\n      " + pass.summary;
                  }));

    CLI::App* render = add("render", "Draw a graph", renderCommand);
    render->add_option("-o,--output", options.output, "A .png, .svg, .pdf, .dot or .json file")
        ->required();
    render->add_flag("--flat")->description("Draw every node, with no group folded");

    app.add_subcommand("layout-worker")->group("")->callback([] {
        serveLayouts(std::cin, std::cout);
    });
}

int run(int argc, char** argv, Options& options) {
    CLI::App app("A debugger for PyTorch FX graph rewrites. With no subcommand, opens the window.",
                 "fxlens");
    app.set_version_flag("--version", "fxlens " FXLENS_VERSION);
    app.add_option("PATH", options.windowPaths, "Files to open in the window");
    app.require_subcommand(0, 1);
    declareCommands(app, options);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_status::kDone : exit_status::kBadInput;
    }
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return app.get_subcommands().empty() ? showWindow(options) : exit_status::kDone;
}

}  // namespace

int main(int argc, char** argv) {
    Options options;
    try {
        return run(argc, argv, options);
    } catch (const InputError& error) {
        std::cerr << error.in(options.path).text() << '\n';
    } catch (const std::exception& error) {
        std::cerr << "fxlens: " << error.what() << '\n';
    }
    return exit_status::kBadInput;
}
