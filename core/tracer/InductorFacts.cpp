#include "core/tracer/InductorFacts.h"

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens {

namespace embedded {
std::string_view inductorFacts();
}  // namespace embedded

namespace {

bool isFact(const std::string& line) {
    static const std::vector<std::string_view> facts =
        split(trimmed(embedded::inductorFacts()), '\n');
    return std::ranges::binary_search(facts, std::string_view(line));
}

}  // namespace

bool isDecomposed(std::string_view overload) {
    return isFact(std::string(overload) + " decomposed");
}

std::optional<bool> inductorSwitch(std::string_view name) {
    const std::string key = "config." + std::string(name);
    if (isFact(key + " True")) return true;
    return isFact(key + " False") ? std::optional(false) : std::nullopt;
}

}  // namespace fxlens
