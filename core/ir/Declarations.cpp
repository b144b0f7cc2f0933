#include "core/ir/Declarations.h"

#include <algorithm>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/SymParser.h"

namespace fxlens {
namespace {

bool holds(std::int64_t gap, std::string_view relation) {
    return gap == 0 ? relation == "==" || relation == "<=" || relation == ">="
                    : relation == "!=" || relation.starts_with(gap < 0 ? '<' : '>');
}

}  // namespace

bool Declarations::guardsAllow(const Bindings& sizes, const std::set<std::string>& changed) const {
    return std::ranges::all_of(guards, [&](const Guard& guard) {
        const auto isMentioned = [&](const std::string& symbol) {
            return contains(guard.left, symbol) || contains(guard.right, symbol);
        };
        if (std::ranges::none_of(changed, isMentioned)) return true;
        try {
            const auto gap =
                (parseSym(guard.left) - parseSym(guard.right)).substitute(sizes).constant();
            return gap && holds(*gap, guard.relation);
        } catch (const InputError&) {
            return false;
        } catch (const SymOverflow&) {
            return false;
        }
    });
}

}  // namespace fxlens
