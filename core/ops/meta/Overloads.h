#pragma once

#include "core/ops/Schema.h"
#include "core/ops/meta/Invocation.h"

namespace fxlens::meta {

using ShapeRule = Result (*)(const Invocation&);

/// A signature that a call may fit, with the rule that derives its result.
struct Overload {
    enum class Variant : std::uint8_t {
        Plain,
        Writes,    ///< add_, add.out: the results are the tensors that it writes to.
        ViewCopy,  ///< view_copy: the rule of the view, and then a copy.
        ForEach,   ///< _foreach_add: the rule of add for each item.
    };

    const Schema* schema = nullptr;
    std::string name;
    ShapeRule rule = nullptr;
    Variant variant = Variant::Plain;
    std::vector<std::string_view> parameterNames;
    std::size_t positionalCount = 0;
    /// The type of the items of its last list, if Python also takes them as separate arguments.
    std::string_view gathers;
};

struct Candidates {
    std::vector<Overload> overloads;
    bool named = false;  ///< The call names its overload, so types need not choose one.
};

/// The overloads that a call's target may mean, in the order to try them.
const Candidates& candidatesFor(Op op, Name target);

/// Binds `op` to the overload that the call means. Null if there is none.
const Overload* chooseOverload(Invocation& op, const Call& call);

}  // namespace fxlens::meta
