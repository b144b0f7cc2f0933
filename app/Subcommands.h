#pragma once

#include <string>
#include <vector>

namespace fxlens {

struct Options {
    std::vector<std::string> windowPaths;
    std::string path;
    std::size_t graph = 0;
    std::string passes;
    std::string output;
    bool json = false;
};

/// Each prints its result. They throw InputError for the file at `path`, and std::exception for
/// anything else that the user got wrong.
void listCommand(const Options& options);
void printCommand(const Options& options);
void applyCommand(const Options& options);
void renderCommand(const Options& options);

/// Returns when the window closes.
int showWindow(const Options& options);

}  // namespace fxlens
