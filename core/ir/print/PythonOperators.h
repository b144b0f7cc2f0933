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
    Form form = Form::Infix;
};

inline constexpr auto kPythonOperators = [] {
    using Form = PythonOperator::Form;
    return std::to_array<PythonOperator>({
        {"operator.add", "+"},
        {"operator.sub", "-"},
        {"operator.mul", "*"},
        {"operator.truediv", "/"},
        {"operator.floordiv", "//"},
        {"operator.mod", "%"},
        {"operator.pow", "**"},
        {"operator.matmul", "@"},
        {"operator.lshift", "<<"},
        {"operator.rshift", ">>"},
        {"operator.and_", "&"},
        {"operator.or_", "|"},
        {"operator.xor", "^"},
        {"operator.eq", "=="},
        {"operator.ne", "!="},
        {"operator.lt", "<"},
        {"operator.le", "<="},
        {"operator.gt", ">"},
        {"operator.ge", ">="},
        {"operator.neg", "-", Form::Prefix},
        {"operator.pos", "+", Form::Prefix},
        {"operator.invert", "~", Form::Prefix},
        {"operator.iadd", "+=", Form::InPlace},
        {"operator.isub", "-=", Form::InPlace},
        {"operator.imul", "*=", Form::InPlace},
        {"operator.itruediv", "/=", Form::InPlace},
        {"operator.ifloordiv", "//=", Form::InPlace},
        {"operator.imod", "%=", Form::InPlace},
        {"operator.ipow", "**=", Form::InPlace},
        {"operator.imatmul", "@=", Form::InPlace},
        {"operator.ilshift", "<<=", Form::InPlace},
        {"operator.irshift", ">>=", Form::InPlace},
        {"operator.iand", "&=", Form::InPlace},
        {"operator.ior", "|=", Form::InPlace},
        {"operator.ixor", "^=", Form::InPlace},
    });
}();

}  // namespace fxlens
