#include "app/commands/GraphInOut.h"

namespace fxlens {

Subcommand printCommand() {
    return {"print",
            "Print a graph as print_readable does",
            {pathFlag(), graphFlag(), jsonFlag()},
            [](const Options& options) { printGraph(openGraph(options), options); }};
}

}  // namespace fxlens
