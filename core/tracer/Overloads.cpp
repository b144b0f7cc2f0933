#include "core/tracer/Overloads.h"

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens {

namespace embedded {
std::string_view schemas();
std::string_view inductorFacts();
}  // namespace embedded

namespace {

bool isFact(const std::string& line) {
    static const std::vector<std::string_view> facts =
        split(trimmed(embedded::inductorFacts()), '\n');
    return std::ranges::binary_search(facts, std::string_view(line));
}

}  // namespace

const std::vector<std::string_view>& overloadNames() {
    static const std::vector<std::string_view> names = [] {
        std::vector<std::string_view> lines = split(trimmed(embedded::schemas()), '\n');
        for (std::string_view& line : lines) line = line.substr(0, line.find('\t'));
        return lines;
    }();
    return names;
}

std::vector<const Operator*> pureOverloadsOf(std::string_view packet) {
    const std::string prefix = std::string(packet) + ".";
    const auto& names = overloadNames();
    std::vector<const Operator*> found;
    for (auto name = std::ranges::lower_bound(names, std::string_view(prefix));
         name != names.end() && name->starts_with(prefix); ++name) {
        const Operator* op = operatorOf({Op::CallFunction, "torch.ops." + std::string(*name)});
        const auto isOut = [](const Schema::Parameter& p) { return p.written && p.keywordOnly; };
        if (op && std::ranges::none_of(op->schema.parameters, isOut)) found.push_back(op);
    }
    return found;
}

bool isDecomposed(std::string_view overload) {
    return isFact(std::string(overload) + " decomposed");
}

std::optional<bool> inductorSwitch(std::string_view name) {
    const std::string key = "config." + std::string(name);
    if (isFact(key + " True")) return true;
    return isFact(key + " False") ? std::optional(false) : std::nullopt;
}

}  // namespace fxlens
