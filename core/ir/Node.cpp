#include "core/ir/Node.h"

#include <array>

#include "core/base/Strings.h"

namespace fxlens {

std::string_view nameOf(Op op) {
    static constexpr std::array<std::string_view, 6> names{
        "placeholder", "get_attr", "call_function", "call_method", "call_module", "output"};
    return names.at(indexOf(op));
}

std::string_view Call::shortTarget() const { return withoutPrefix(target.text(), "torch.ops."); }

const Argument* Call::kwarg(Name name) const {
    for (const Argument& keyword : kwargs)
        if (keyword.name() == name) return &keyword.items().front();
    return nullptr;
}

}  // namespace fxlens
