#include "app/commands/Subcommand.h"

namespace fxlens {

std::vector<Subcommand> allSubcommands() {
    return {listCommand(),  printCommand(),  matchCommand(),
            applyCommand(), renderCommand(), operatorsCommand()};
}

}  // namespace fxlens
