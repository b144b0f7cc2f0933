#include "kernels/runtime/CudaFolders.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "core/base/ChildProcess.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<fs::path>;

fs::path variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

Folders entriesOf(const fs::path& folder) {
    std::error_code unreadable;
    Folders entries(fs::directory_iterator(folder, unreadable), {});
    std::ranges::sort(entries);
    return entries;
}

Folders inToolkit(const fs::path& home) {
    return home.empty() ? Folders() : Folders{home / "lib64", home / "lib"};
}

/// CUDA 13's wheels share nvidia/cu13/lib. Each of CUDA 12's has its own, such as
/// nvidia/cublas/lib.
void addWheels(const fs::path& packages, Folders& into) {
    for (const fs::path& wheel : entriesOf(packages / "nvidia")) into.push_back(wheel / "lib");
}

/// What pip installed there, and then what conda did.
Folders inPrefix(const fs::path& prefix) {
    if (prefix.empty()) return {};
    Folders folders;
    for (const fs::path& entry : entriesOf(prefix / "lib"))
        if (entry.filename().string().starts_with("python3"))
            addWheels(entry / "site-packages", folders);
    folders.push_back(prefix / "lib");
    return folders;
}

/// Only Python can say where its packages are: the program on PATH may be a shim.
Folders ofPythonOnPath() {
    for (const char* program : {"python3", "python"}) {
        try {
            ChildProcess python({program, "-c", "import sys; print(*sys.path, sep=':')"}, program);
            const std::string line = python.receive(std::chrono::seconds(10));
            Folders folders;
            // The empty entry is the current folder, from which no library is to be loaded.
            for (const std::string_view packages : split(line, ':'))
                if (packages.starts_with('/')) addWheels(packages, folders);
            return folders;
        } catch (const ProcessError&) {  // NOLINT(bugprone-empty-catch): there is no such Python
        }
    }
    return {};
}

}  // namespace

bool searchCudaFolders(const std::function<bool(const fs::path&)>& take) {
    // PyTorch's libraries come before the system's, so that the baselines are those of its run.
    constexpr auto kPlaces = std::to_array<Folders (*)()>({
        [] { return inToolkit(variable("CUDA_HOME")); },
        [] { return inPrefix(variable("VIRTUAL_ENV")); },
        [] { return inPrefix(variable("CONDA_PREFIX")); },
        // pip may have put this program into an environment that is not activated.
        [] { return inPrefix(fs::path(ownExecutable()).parent_path().parent_path()); },
        ofPythonOnPath,
        [] { return variable("HOME").empty() ? Folders() : inPrefix(variable("HOME") / ".local"); },
        [] { return Folders{fs::path()}; },
        [] { return inToolkit("/usr/local/cuda"); },
    });
    return std::ranges::any_of(kPlaces,
                               [&](auto place) { return std::ranges::any_of(place(), take); });
}

}  // namespace fxlens
