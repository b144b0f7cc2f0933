#pragma once

#include <array>
#include <functional>
#include <stdexcept>

#include "core/ops/Operator.h"

namespace fxlens {

/// What formulas are made of.
struct Primitive {
    using Operands = std::array<double, 3>;

    std::string_view name;
    std::size_t arity;
    double (*evaluate)(const Operands&);
    /// False if a tiny change of an operand can change the result a lot: a jump or a pole.
    bool smooth = true;
};

/// A call that a formula cannot express. The message is a clause: "it has no formula".
struct NotPointwise : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Straight-line arithmetic on one element, lowered from pointwise formulas. Constants fold while
/// it is built, so with constant operands it evaluates; otherwise it is what an epilogue runs.
class ScalarProgram {
public:
    using Id = std::size_t;

    struct Instruction {
        enum class Kind : std::uint8_t { Constant, Input, Apply };
        Kind kind = Kind::Constant;
        double constant = 0;
        std::size_t input = 0;
        const Primitive* primitive = nullptr;
        std::vector<Id> operands;  ///< Always earlier instructions.
    };

    Id constant(double value);
    Id input(std::size_t index);
    Id apply(std::string_view primitive, std::vector<Id> operands);
    /// The nearest value of a float dtype, the whole part for an integer, or 0 and 1 for bool.
    Id roundTo(DType dtype, Id value);

    /// Appends the formula of a call. `valueOf` is asked for the nodes that the formula reads.
    /// Throws NotPointwise.
    Id lower(const Call& call, const std::function<Id(NodeId)>& valueOf);

    const std::vector<Instruction>& instructions() const { return instructions_; }
    std::optional<double> constantOf(Id id) const;
    /// The value of every instruction.
    std::vector<double> evaluate(const std::function<double(std::size_t input)>& valueOf) const;

private:
    Id add(Instruction instruction);
    std::optional<Id> simplified(std::string_view primitive, const std::vector<Id>& operands);

    std::vector<Instruction> instructions_;
};

}  // namespace fxlens
