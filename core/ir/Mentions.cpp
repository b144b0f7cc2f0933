#include "core/ir/Mentions.h"

#include <algorithm>

namespace fxlens {

Mentions::Mentions(Call& call) {
    call.forEachMention([&](Argument& argument) {
        byInput_[argument.node()].push_back(static_cast<std::uint32_t>(arguments_.size()));
        arguments_.push_back(&argument);
    });
}

std::span<const std::uint32_t> Mentions::of(NodeId input) const {
    const auto found = byInput_.find(input);
    if (found == byInput_.end()) return {};
    return found->second;
}

void Mentions::set(std::uint32_t mention, NodeId input, std::vector<NodeId>& inputs) {
    const NodeId former = (*this)[mention];
    if (former == input) return;
    const auto firstMention = [&](NodeId id) { return of(id).front(); };
    const auto placeOf = [&](NodeId id) {
        return std::ranges::lower_bound(inputs, firstMention(id), {}, firstMention);
    };
    // Usually a new input just takes the former one's place, and the others need not move.
    const bool takesPlace = of(former).size() == 1 && of(input).empty();
    if (takesPlace) *placeOf(former) = input;
    for (const NodeId id : {former, input})
        if (!takesPlace && !of(id).empty()) inputs.erase(placeOf(id));

    *arguments_[mention] = input;
    std::vector<std::uint32_t>&from = byInput_[former], &to = byInput_[input];
    from.erase(std::ranges::lower_bound(from, mention));
    to.insert(std::ranges::lower_bound(to, mention), mention);

    for (const NodeId id : {former, input})
        if (!takesPlace && !of(id).empty()) inputs.insert(placeOf(id), id);
}

}  // namespace fxlens
