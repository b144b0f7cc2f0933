#pragma once

#include <span>

#include "core/ir/Node.h"

namespace fxlens {

/// An operator's signature, from PyTorch's registry.
struct Schema {
    struct Parameter {
        Name name;
        std::string type;  ///< Without its alias mark: "Tensor?", "SymInt[]".
        std::optional<Argument> defaultValue;
        bool keywordOnly = false;
        bool aliased = false;  ///< The result may share its storage.
        bool written = false;  ///< The operator changes it in place.
    };

    std::string signature;  ///< "(Tensor self, int dim=0) -> Tensor"
    std::vector<Parameter> parameters;
    std::string results;  ///< "Tensor(a!)", "(Tensor, Tensor)", "()"

    explicit Schema(std::string_view text);
    bool isMutable() const;
    /// Whether it writes its result to an `out` argument.
    bool hasOut() const;
    bool returnsNothing() const { return results == "()"; }

    /// Python's bindings also take NumPy's keywords, ignore a few others, and pass None for an
    /// optional parameter that is left out.
    enum class Caller : std::uint8_t { Dispatcher, Python };
    /// Points each null slot, one for each parameter, at its argument or else at its default.
    /// False if the arguments do not fit; those that have a place are still in it.
    bool bind(std::span<const Argument> args, std::span<const Argument> kwargs,
              std::span<const Argument*> slots, Caller caller) const;
};

/// A call's arguments by parameter name, with the defaults filled in.
class BoundArguments {
public:
    /// Empty if the call does not fit the schema. Both must outlive the result.
    static std::optional<BoundArguments> bind(const Schema& schema, const Call& call,
                                              Schema::Caller caller = Schema::Caller::Dispatcher);

    /// Null if the schema has no such parameter.
    const Argument* find(std::string_view name) const;
    /// None if the schema has no such parameter.
    const Argument& operator[](std::string_view name) const;

private:
    const Schema* schema_ = nullptr;
    std::vector<const Argument*> values_;
};

}  // namespace fxlens
