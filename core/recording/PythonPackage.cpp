#include "core/recording/PythonPackage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "core/base/Diagnostic.h"
#include "core/base/Files.h"

namespace fxlens {
namespace {

namespace fs = std::filesystem;

bool holds(const fs::path& path, std::string_view text) {
    try {
        return readFile(path, text.size()) == text;
    } catch (const InputError&) {
        return false;
    }
}

std::string unpackInto(const fs::path& parent) {
    const fs::path folder = parent / "fxlens";
    for (const auto& [name, text] : embedded::pythonPackage()) {
        if (holds(folder / name, text)) continue;
        fs::create_directories((folder / name).parent_path());
        writeFile(folder / name, text);
    }
    return folder;
}

/// Empty if the user has none.
fs::path cacheFolder() {
    if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache == '/') return cache;
    const char* home = std::getenv("HOME");
    return home && *home == '/' ? fs::path(home) / ".cache" : fs::path();
}

std::string unpackIntoNewFolder() {
    std::string folder = fs::temp_directory_path() / "fxlens-XXXXXX";
    if (!mkdtemp(folder.data()))
        throw std::system_error(errno, std::generic_category(), "cannot unpack the recorder");
    return unpackInto(folder);
}

/// Whether a shell would take the word for `NAME=value`.
bool isAssignment(std::string_view word) {
    const auto end = std::ranges::find_if(
        word, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return end != word.begin() && end != word.end() && *end == '=';
}

}  // namespace

std::string unpackedPackage() {
    std::string whole;
    for (const auto& [name, text] : embedded::pythonPackage()) whole.append(name).append(text);
    const fs::path cache = cacheFolder();
    if (cache.empty()) return unpackIntoNewFolder();
    try {
        return unpackInto(cache / "fxlens" /
                          fmt::format("python-{:016x}", std::hash<std::string>{}(whole)));
    } catch (const std::system_error&) {
        return unpackIntoNewFolder();
    }
}

std::string withHome(const std::string& path) {
    const char* home = std::getenv("HOME");
    return home && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

bool isPython(std::string_view name) {
    return name.starts_with("python") &&
           name.find_first_not_of("0123456789.t", 6) == std::string_view::npos;
}

std::string pythonFor(const Command& command) {
    const auto word = std::ranges::find_if(
        command, [](const std::string& each) { return each != "env" && !isAssignment(each); });
    return word != command.end() && isPython(fs::path(*word).filename().native()) ? *word
                                                                                  : "python3";
}

}  // namespace fxlens
