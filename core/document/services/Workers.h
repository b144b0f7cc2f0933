#pragma once

#include <filesystem>

#include "core/base/ChildProcess.h"

namespace fxlens {

/// The commands that start the two child processes.
struct Workers {
    Command layout, gpu;

    /// Those of the two programs in `folder`.
    static Workers in(const std::filesystem::path& folder) {
        return {{folder / "fxlens", "layout-worker"}, {folder / "fxlens-gpu"}};
    }
    static Workers besideThisProgram() {
        return in(std::filesystem::path(ownExecutable()).parent_path());
    }
};

}  // namespace fxlens
