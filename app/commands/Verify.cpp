#include <iostream>

#include "app/commands/RecordingIn.h"
#include "app/commands/Verdicts.h"

namespace fxlens {
namespace {

void verify(const Options& options) {
    Verdicts verdicts(options);
    GraphFile file = openRecording(options);
    verdicts.add(file);
    if (options.json)
        std::cout << verdicts.json() << '\n';
    else
        verdicts.print(std::cout);
    verdicts.finish();
}

}  // namespace

Subcommand verifyCommand() {
    return {"verify",
            "Name the first step or stage of a recording that changes results",
            {recordingFlag(), jsonFlag(), strictFlag(), allowUncheckedFlag(), reproducerFlag()},
            verify};
}

}  // namespace fxlens
