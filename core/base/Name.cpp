#include "core/base/Name.h"

#include <atomic>
#include <mutex>
#include <unordered_set>

namespace fxlens {
namespace {

struct TextHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const {
        return std::hash<std::string_view>{}(text);
    }
};

struct Pool {
    std::mutex mutex;
    std::unordered_set<std::string, TextHash, std::equal_to<>> texts;
    std::atomic<std::size_t> bytes = 0;
};

Pool& pool() {
    static Pool& only = *new Pool;  // never freed: names outlive every static that holds one
    return only;
}

}  // namespace

Name::Name(std::string_view text) {
    if (text.empty()) return;
    constexpr std::size_t kEntryBytes = 96;
    Pool& names = pool();
    const std::lock_guard lock(names.mutex);
    auto found = names.texts.find(text);
    if (found == names.texts.end()) {
        found = names.texts.emplace(text).first;
        names.bytes += kEntryBytes + text.size();
    }
    text_ = &*found;
}

std::size_t bytesOfAllNames() { return pool().bytes; }

const std::string& Name::text() const {
    static const std::string nothing;
    return text_ ? *text_ : nothing;
}

}  // namespace fxlens
