#include "core/base/Name.h"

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
};

}  // namespace

Name::Name(std::string_view text) {
    if (text.empty()) return;
    static Pool& pool = *new Pool;  // never freed: names outlive every static that holds one
    const std::lock_guard lock(pool.mutex);
    const auto found = pool.texts.find(text);
    text_ = found != pool.texts.end() ? &*found : &*pool.texts.emplace(text).first;
}

const std::string& Name::text() const {
    static const std::string nothing;
    return text_ ? *text_ : nothing;
}

}  // namespace fxlens
