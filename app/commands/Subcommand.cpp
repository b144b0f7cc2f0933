#include "app/commands/Subcommand.h"

namespace fxlens {

std::vector<Subcommand> allSubcommands() {
    return {listCommand(),   printCommand(),   matchCommand(),    applyCommand(),
            renderCommand(), recordCommand(),  stepsCommand(),    missesCommand(),
            diffCommand(),   verifyCommand(),  kernelsCommand(),  gemmsCommand(),
            exportCommand(), lessonsCommand(), operatorsCommand()};
}

}  // namespace fxlens
