#include "core/ir/Origin.h"

#include <fmt/format.h>

#include "core/base/Strings.h"

namespace fxlens {

std::vector<std::pair<std::string_view, std::string_view>> tagsOf(const Origin& origin) {
    std::vector<std::pair<std::string_view, std::string_view>> tags;
    for (std::string_view lines = origin.tags.text(); !lines.empty();) {
        const std::string_view line = takeLine(lines);
        if (const auto tab = line.find('\t'); tab != std::string_view::npos)
            tags.emplace_back(line.substr(0, tab), line.substr(tab + 1));
    }
    return tags;
}

std::string_view tagOf(const Origin& origin, std::string_view key) {
    for (const auto& [itsKey, value] : tagsOf(origin))
        if (itsKey == key) return value;
    return {};
}

void setTag(Origin& origin, std::string_view key, std::string_view value) {
    auto tags = tagsOf(origin);
    std::erase_if(tags, [&](const auto& tag) { return tag.first == key; });
    tags.emplace_back(key, value);
    origin.tags = joined(
        tags, "\n", [](const auto& tag) { return fmt::format("{}\t{}", tag.first, tag.second); });
}

std::string placementOf(const Origin& origin) {
    const std::string_view stream = tagOf(origin, "custom.stream");
    std::string text = fmt::format("stream {}", stream.empty() ? "0" : stream);
    if (const std::string_view pool = tagOf(origin, "custom.mempool"); !pool.empty())
        text += fmt::format(" with the pool {} of device {}", pool,
                            tagOf(origin, "custom.mempool_device"));
    return text;
}

std::string_view moduleClassOf(const Origin& origin) {
    const std::string_view stack = trimmed(origin.modules.text());
    return stack.substr(stack.find_last_of("\t.") + 1);
}

}  // namespace fxlens
