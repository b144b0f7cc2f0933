#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "core/recording/RecordOptions.h"

namespace fxlens {

/// What the command line said. Each subcommand reads the fields that its flags fill.
struct Options : RecordOptions {
    std::string path;
    std::string otherPath;
    std::vector<std::string> command;  ///< What follows `--`.
    std::size_t graph = 0;
    std::optional<std::size_t> step;
    std::string passes;
    std::string patterns, python, registering;
    std::string why, rule;
    std::size_t misses = 0;
    std::string output;
    std::string reproducer;
    std::optional<std::size_t> onlyGraph, firstStep, lastStep;
    std::string exercise, answer;
    std::string sizes, asPyTorch;
    bool json = false;
    bool all = false;
    bool flat = false;
    bool infer = false;
    bool repeat = false;
    bool source = false;
    bool verify = false;
    bool strict = false;
    bool allowUnchecked = false;
};

/// Bad input in another file than the one at `path`. Its text is "FILE:LINE: cause".
struct OtherFileError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Ends a subcommand, whose output is complete, with another status than 0.
struct ExitWith {
    int status;
};

struct Flag {
    std::string spelling, help;
    std::variant<bool Options::*, std::string Options::*, std::size_t Options::*,
                 std::optional<std::size_t> Options::*, std::vector<std::string> Options::*>
        field;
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
Subcommand matchCommand();
Subcommand applyCommand();
Subcommand renderCommand();
Subcommand operatorsCommand();
Subcommand recordCommand();
Subcommand stepsCommand();
Subcommand missesCommand();
Subcommand kernelsCommand();
Subcommand diffCommand();
Subcommand verifyCommand();
Subcommand exportCommand();
Subcommand gemmsCommand();
Subcommand lessonsCommand();

}  // namespace fxlens
