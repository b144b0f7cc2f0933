#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fxlens {

/// A function of Python's `operator` module that FX prints as syntax.
struct PythonOperator {
    enum class Form : std::uint8_t { Prefix, Infix, InPlace };
    std::string_view target;
    std::string_view symbol;
    std::string_view onTensors;  ///< The ATen packet behind it.
    /// What `number op tensor` calls, with the tensor first.
    std::string_view reflected = {};
    Form form = Form::Infix;
};

inline constexpr auto kPythonOperators = [] {
    using Form = PythonOperator::Form;
    return std::to_array<PythonOperator>({
        {"operator.add", "+", "add", "add"},
        {"operator.sub", "-", "sub", "rsub"},
        {"operator.mul", "*", "mul", "mul"},
        {"operator.truediv", "/", "div", "rdiv"},
        {"operator.floordiv", "//", "floor_divide"},
        {"operator.mod", "%", "remainder"},
        {"operator.pow", "**", "pow"},
        {"operator.matmul", "@", "matmul"},
        {"operator.lshift", "<<", "__lshift__"},
        {"operator.rshift", ">>", "__rshift__"},
        {"operator.and_", "&", "bitwise_and", "bitwise_and"},
        {"operator.or_", "|", "bitwise_or", "bitwise_or"},
        {"operator.xor", "^", "bitwise_xor", "bitwise_xor"},
        {"operator.eq", "==", "eq", "eq"},
        {"operator.ne", "!=", "ne", "ne"},
        {"operator.lt", "<", "lt", "gt"},
        {"operator.le", "<=", "le", "ge"},
        {"operator.gt", ">", "gt", "lt"},
        {"operator.ge", ">=", "ge", "le"},
        {"operator.neg", "-", "neg", "", Form::Prefix},
        {"operator.pos", "+", "positive", "", Form::Prefix},
        {"operator.invert", "~", "bitwise_not", "", Form::Prefix},
        {"operator.iadd", "+=", "add_", "", Form::InPlace},
        {"operator.isub", "-=", "sub_", "", Form::InPlace},
        {"operator.imul", "*=", "mul_", "", Form::InPlace},
        {"operator.itruediv", "/=", "div_", "", Form::InPlace},
        {"operator.ifloordiv", "//=", "floor_divide_", "", Form::InPlace},
        {"operator.imod", "%=", "remainder_", "", Form::InPlace},
        {"operator.ipow", "**=", "pow_", "", Form::InPlace},
        {"operator.imatmul", "@=", "matmul", "", Form::InPlace},
        {"operator.ilshift", "<<=", "bitwise_left_shift_", "", Form::InPlace},
        {"operator.irshift", ">>=", "bitwise_right_shift_", "", Form::InPlace},
        {"operator.iand", "&=", "bitwise_and_", "", Form::InPlace},
        {"operator.ior", "|=", "bitwise_or_", "", Form::InPlace},
        {"operator.ixor", "^=", "bitwise_xor_", "", Form::InPlace},
    });
}();

}  // namespace fxlens
