#include "kernels/runtime/KernelCache.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/base/Files.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"

namespace fxlens::kernel_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxEntries = 1000;
constexpr std::size_t kMaxEntryBytes = 64 << 20;

/// Empty if there is no place for a cache.
fs::path folder() {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    if (cache && *cache) return fs::path(cache) / "fxlens/kernels";
    return home && *home ? fs::path(home) / ".cache/fxlens/kernels" : fs::path();
}

std::string digestOf(std::string_view bytes) {
    return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

void dropOldest() {
    std::vector<std::pair<fs::file_time_type, fs::path>> entries;
    for (const auto& entry : fs::directory_iterator(folder()))
        entries.emplace_back(entry.last_write_time(), entry.path());
    std::ranges::sort(entries, std::greater());
    for (std::size_t i = kMaxEntries; i < entries.size(); ++i) fs::remove(entries[i].second);
}

}  // namespace

// An entry is a line of JSON with the whole key, and then the image.

std::optional<Cubin> find(const std::string& key) {
    if (folder().empty()) return std::nullopt;
    try {
        const std::string entry = readFile(folder() / digestOf(key), kMaxEntryBytes);
        std::string_view image = entry;
        const Json head = Json::parse(takeLine(image));
        if (head.at("key") != key || head.at("image") != digestOf(image)) return std::nullopt;
        return Cubin{std::string(image),    head.at("registers"), head.at("spill_bytes"),
                     head.at("serialised"), head.at("flaw"),      true};
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

void keep(const std::string& key, const Cubin& cubin) {
    if (folder().empty()) return;
    const Json head{{"key", key},
                    {"image", digestOf(cubin.image)},
                    {"registers", cubin.registers},
                    {"spill_bytes", cubin.spillBytes},
                    {"serialised", cubin.serialised},
                    {"flaw", cubin.flaw}};
    try {
        fs::create_directories(folder());
        writeFile(folder() / digestOf(key), jsonLine(head) + "\n" + cubin.image);
        dropOldest();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it only costs time
    }
}

}  // namespace fxlens::kernel_cache
