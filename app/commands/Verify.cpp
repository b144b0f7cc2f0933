#include <iostream>

#include "app/commands/GraphInOut.h"
#include "app/commands/Verdicts.h"
#include "core/document/AnyFile.h"
#include "core/recording/Replay.h"

namespace fxlens {
namespace {

void verify(const Options& options) {
    Verdicts verdicts(options);
    GraphFile file = openAnyFile(options.path);
    requireRecording(file);
    verdicts.add(file);
    if (options.json)
        std::cout << verdicts.json() << '\n';
    else
        verdicts.print(std::cout);
    verdicts.finish();
}

}  // namespace

Subcommand verifyCommand() {
    const Flag recording{"RECORDING", "A recording or a workspace", &Options::path, true};
    return {"verify",
            "Name the first step or stage of a recording that changes results",
            {recording, jsonFlag(), strictFlag(), allowUncheckedFlag(), reproducerFlag()},
            verify};
}

}  // namespace fxlens
