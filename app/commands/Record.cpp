#include <unistd.h>

#include <system_error>

#include "app/commands/Subcommand.h"
#include "core/recording/PythonPackage.h"

namespace fxlens {
namespace {

/// The recorder takes this process's place, so that signals and the exit status need no passing on.
void record(const Options& options) {
    if (options.command.empty())
        throw std::invalid_argument(
            "record needs a command after --, as in: fxlens record -o run.fxlens -- python "
            "train.py");
    Command words{pythonFor(options.command),
                  unpackedPackage(),
                  "record",
                  "--output=" + options.output,
                  "--options=" + jsonOf(options),
                  "--"};
    words.insert(words.end(), options.command.begin(), options.command.end());
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    execvp(argv[0], argv.data());
    throw std::system_error(errno, std::generic_category(), "cannot start " + words[0]);
}

}  // namespace

Subcommand recordCommand() {
    return {"record",
            "Run a command and record what torch.compile does to its graphs",
            {{"-o,--output", "The recording to write", &Options::output, true},
             {"--use-caches", "Let PyTorch take graphs from its caches; a hit runs no passes",
              &Options::useCaches},
             {"--check", "Run each stage on the run's own tensors, for `verify` to report",
              &Options::check},
             {"--check-tracing", "Check Dynamo's tracing too, which calls your function again",
              &Options::checkTracing},
             {"--reproducer-data", "Check, and let a fault's reproducer hold the run's tensors",
              &Options::reproducerData},
             {"--profile", "Time the kernels that Inductor made", &Options::profile},
             {"--skip",
              "RULE[:N]: leave out a rule's firings or a pass's runs, or the Nth from 1; may be "
              "repeated",
              &Options::skip}},
            record,
            "The command follows --, and its exit status is passed on:\n"
            "  fxlens record -o run.fxlens -- python train.py"};
}

}  // namespace fxlens
