#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "app/commands/Subcommand.h"
#include "app/window/ShowWindow.h"
#include "core/base/Diagnostic.h"
#include "core/base/ExitStatus.h"
#include "core/base/ManPage.h"
#include "core/base/Overloaded.h"
#include "core/layout/DotWorker.h"

namespace {

using namespace fxlens;

void declare(CLI::App& app, const Subcommand& subcommand, Options& options) {
    CLI::App& command = *app.add_subcommand(subcommand.name, subcommand.summary);
    for (const Flag& flag : subcommand.flags) {
        const Overloaded add{
            [&](bool Options::* field) {
                return command.add_flag(flag.spelling, options.*field, flag.help);
            },
            [&](std::string Options::* field) {
                return command.add_option(flag.spelling, options.*field, flag.help);
            },
            [&](std::vector<std::string> Options::* field) {
                // One value each time, with no meaning for its commas and brackets.
                return command.add_option(flag.spelling, options.*field, flag.help)
                    ->allow_extra_args(false);
            },
            [&](auto field) {
                return command.add_option(flag.spelling, options.*field, flag.help)
                    ->check(CLI::NonNegativeNumber.description(""));
            }};
        std::visit(add, flag.field)->required(flag.required);
    }
    command.footer(subcommand.footer);
    command.callback([run = subcommand.run, &options] { run(options); });
}

int run(int argc, char** argv, Options& options) {
    CLI::App app("A debugger for PyTorch FX graph rewrites. With no subcommand, opens the window.",
                 "fxlens");
    std::vector<std::string> paths;
    std::string rules, lessons;
    app.set_version_flag("--version", "fxlens " FXLENS_VERSION);
    app.add_option("PATH", paths, "Files or folders to open in the window");
    app.add_option("--patterns", rules, "A pattern file to open in the window's rule editor");
    app.add_option("--lessons", lessons, "A folder of lessons to open in the Learn panel");
    app.require_subcommand(0, 1);
    for (const Subcommand& subcommand : allSubcommands()) declare(app, subcommand, options);
    app.add_subcommand("layout-worker")->group("")->callback([] {
        serveLayouts(std::cin, std::cout);
    });
    app.add_subcommand("man-page")->group("")->callback([&] {
        std::cout << man::pageOf(app, "fxlens-gpu");
    });
    // The parser would take a command's words apart, such as "[1,2]".
    if (argc > 1 && std::string_view(argv[1]) == "record") {
        char** const mark = std::find(argv, argv + argc, std::string_view("--"));
        if (mark != argv + argc) options.command.assign(mark + 1, argv + argc);
        argc = static_cast<int>(mark - argv);
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_status::kDone : exit_status::kBadInput;
    }
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return app.get_subcommands().empty() ? showWindow(paths, rules, lessons, FXLENS_VERSION)
                                         : exit_status::kDone;
}

}  // namespace

int main(int argc, char** argv) {
    Options options;
    try {
        return run(argc, argv, options);
    } catch (const ExitWith& exit) {
        if (std::cout.flush()) return exit.status;
        std::cerr << "fxlens: cannot write to standard output\n";
    } catch (const InputError& error) {
        std::cerr << error.in(options.path).text() << '\n';
    } catch (const OtherFileError& error) {
        std::cerr << error.what() << '\n';
    } catch (const std::exception& error) {
        std::cerr << "fxlens: " << error.what() << '\n';
    }
    return exit_status::kBadInput;
}
