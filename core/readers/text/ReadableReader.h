#pragma once

#include "core/readers/text/FunctionReader.h"

namespace fxlens {

/// Reads the one graph that `print_readable` or `gm.code` wrote. A class that is indented under it
/// is its subgraph. Throws InputError and Cancelled.
Graph readReadable(TextPosition position, const Progress& progress = {});

/// These three take a line without its indent.
bool isForward(std::string_view text);
/// "(fc): Linear(...)", as `print(module)` has above the code.
bool isSubmodule(std::string_view text);
/// The X of "class X(torch.nn.Module):", which a log may have put other text in front of.
std::string_view className(std::string_view text);

}  // namespace fxlens
