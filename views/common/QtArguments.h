#pragma once

#include <array>
#include <string>

namespace fxlens {

/// Qt wants to keep and edit a command line; ours is already parsed.
struct QtArguments {
    std::string program = "fxlens";
    int count = 1;
    std::array<char*, 2> values{program.data(), nullptr};
};

}  // namespace fxlens
