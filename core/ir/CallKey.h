#pragma once

#include "core/ir/Node.h"

namespace fxlens {

/// Gives `add` words that are the same for two calls just if these are, where a node counts as its
/// `placeOf`. The words hold within one process only.
void addKey(const Argument& argument, const auto& placeOf, const auto& add) {
    add(static_cast<std::uint64_t>(argument.kind()) + (argument.items().size() << 8U));
    if (argument.node() != NodeId::None)
        add(placeOf(argument.node()));
    else if (const auto integer = argument.asInteger())
        add(static_cast<std::uint64_t>(*integer));
    else if (const auto number = argument.asNumber())
        add(std::bit_cast<std::uint64_t>(*number));
    else
        add(argument.name().hash());
    for (const Argument& item : argument.items()) addKey(item, placeOf, add);
}

void addKey(const Call& call, const auto& placeOf, const auto& add) {
    add(static_cast<std::uint64_t>(call.op) + ((call.args.size() + call.kwargs.size()) << 8U));
    add(call.target.hash());
    for (const Argument& argument : call.args) addKey(argument, placeOf, add);
    for (const Argument& argument : call.kwargs) addKey(argument, placeOf, add);
}

/// The same as bytes, for nodes whose ids are their places. An input's name does not count.
inline void appendKey(std::string& key, const Call& call) {
    if (call.op == Op::Placeholder) return key.push_back('%');
    addKey(
        call, [](NodeId id) { return indexOf(id); },
        [&](std::uint64_t word) { key.append(reinterpret_cast<const char*>(&word), sizeof word); });
}

}  // namespace fxlens
