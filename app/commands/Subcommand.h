#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace fxlens {

/// What the command line said. Each subcommand reads the fields that its flags fill.
struct Options {
    std::string path;
    std::size_t graph = 0;
    std::string passes;
    std::string output;
    bool json = false;
    bool flat = false;
    bool infer = false;
};

struct Flag {
    std::string spelling, help;
    std::variant<bool Options::*, std::string Options::*, std::size_t Options::*> field;
    bool required = false;
};

struct Subcommand {
    std::string name, summary;
    std::vector<Flag> flags;
    /// Prints its result. Throws InputError for the file at `path`, and std::exception for
    /// anything else that the user got wrong.
    std::function<void(const Options&)> run;
    std::string footer;
};

std::vector<Subcommand> allSubcommands();

Subcommand listCommand();
Subcommand printCommand();
Subcommand applyCommand();
Subcommand renderCommand();

}  // namespace fxlens
