#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// What the user may ask of a recording. The recorder's RecordOptions has the same fields.
struct RecordOptions {
    bool useCaches = false;
    bool check = false;
    bool checkTracing = false;    ///< Implies `check`.
    bool reproducerData = false;  ///< Implies `check`.
    bool profile = false;
    std::vector<std::string> skip;  ///< Rules and passes to leave out: NAME, or NAME:N.
};

/// An object with a key for each option, as the recorder takes it.
std::string jsonOf(const RecordOptions& options);

}  // namespace fxlens
