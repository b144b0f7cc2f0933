#include "core/ir/Step.h"

#include <map>
#include <set>

#include "core/base/Overloaded.h"

namespace fxlens {

Change changeOf(const Step& step) {
    struct Fate {
        bool existedBefore, existsAfter;
    };
    std::map<NodeId, Fate> fates;
    const auto note = [&](NodeId id, bool existed, bool exists) {
        fates.try_emplace(id, Fate{existed, exists}).first->second.existsAfter = exists;
    };
    for (const Edit& edit : step.edits) {
        std::visit(Overloaded{[&](const edit::InsertNode& e) { note(e.id, false, true); },
                              [&](const edit::EraseNode& e) { note(e.id, true, false); },
                              [](const edit::InsertSubgraph&) {}, [](const edit::EraseSubgraph&) {},
                              [](const edit::BindSymbol&) {},
                              [&](const auto& e) { note(e.id, true, true); }},
                   edit);
    }
    std::set<std::pair<NodeId, NodeId>> formerUses;
    for (const Edit& edit : step.inverse) {
        if (const auto* input = std::get_if<edit::SetInput>(&edit))
            formerUses.emplace(input->input, input->id);
        if (const auto* call = std::get_if<edit::SetCall>(&edit))
            call->call.forEachNode([&](NodeId id) { formerUses.emplace(id, call->id); });
    }

    Change change{.formerUses = {formerUses.begin(), formerUses.end()}};
    for (const auto& [id, fate] : fates) {
        if (fate.existsAfter)
            (fate.existedBefore ? change.changed : change.added).push_back(id);
        else if (fate.existedBefore)
            change.removed.push_back(id);
    }
    return change;
}

}  // namespace fxlens
