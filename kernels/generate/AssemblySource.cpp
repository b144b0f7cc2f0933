#include "kernels/generate/AssemblySource.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

using Lines = std::vector<std::string>;

/// The lines that convert the element in `x` into the one in `y`. They may use `s`, `t` and `p`.
struct Conversion {
    int fromBits, toBits;
    Lines lines;
};

/// A float without infinities or NaN.
struct Minifloat {
    std::string_view name;
    int bits, field, mantissa, bias;  ///< Each lies in the low `bits` of a `field`.
    float largest;
};

constexpr Minifloat kMinifloats[] = {
    {"e2m1x2", 4, 4, 1, 1, 6}, {"e2m3x2", 6, 8, 3, 1, 7.5}, {"e3m2x2", 6, 8, 2, 3, 28}};

/// To the nearest, ties to even, as `minifloat` in formats.cuh. NaN gives the largest value.
Conversion toMinifloat(const Minifloat& to) {
    const int dropped = 23 - to.mantissa, least = 128 - to.bias;
    return {32,
            to.field,
            {fmt::format("abs.f32 s, x; min.f32 s, s, 0f{:08X};",
                         std::bit_cast<std::uint32_t>(to.largest)),
             fmt::format("and.b32 t, s, 0x7F800000; max.u32 t, t, {:#x};", least << 23),
             fmt::format("fma.rn.f32 y, t, 0f{:08X}, s; shr.u32 t, t, {};", (127 + dropped) << 23,
                         dropped),
             fmt::format("add.u32 y, y, t; sub.u32 y, y, {}; and.b32 y, y, 0x7F;",
                         least << to.mantissa),
             fmt::format("setp.num.f32 p, x, x; shr.u32 t, x, 31; shl.b32 t, t, {};", to.bits - 1),
             "@p or.b32 y, y, t;"}};
}

Conversion toFloat16(const Minifloat& from) {
    return {from.field,
            16,
            {fmt::format("and.b32 s, x, {}; shl.b32 s, s, {};", (1 << (from.bits - 1)) - 1,
                         10 - from.mantissa),
             fmt::format("bfe.u32 t, x, {}, 1; shl.b32 t, t, 15; or.b32 s, s, t;", from.bits - 1),
             fmt::format("mov.b32 t, {:#x}; mul.f16x2 y, s, t;", (30 - from.bias) << 10)}};
}

/// The exponent alone. 255 is NaN, and also too large a value unless it saturates.
Conversion toExponent(int fromBits, bool up, bool saturates) {
    return {fromBits,
            8,
            {fmt::format("shl.b32 s, x, {}; and.b32 s, s, 0x7FFFFFFF;", 32 - fromBits),
             fmt::format("add.u32 y, s, {:#x}; shr.u32 y, y, 23; min.u32 y, y, {};",
                         up ? 0x7FFFFF : 0, saturates ? 254 : 255),
             "setp.le.u32 p, s, 0x400000; selp.b32 y, 0, y, p;",
             "setp.gt.u32 p, s, 0x7F800000; selp.b32 y, 255, y, p;"}};
}

std::optional<Conversion> conversionFor(const std::string& opcode) {
    for (const Minifloat& format : kMinifloats) {
        if (opcode == fmt::format("cvt.rn.satfinite.{}.f32", format.name))
            return toMinifloat(format);
        if (opcode == fmt::format("cvt.rn.f16x2.{}", format.name)) return toFloat16(format);
    }
    for (const char* from : {"f32", "bf16x2"})
        for (const char* mode : {"rz", "rp", "rz.satfinite", "rp.satfinite"})
            if (opcode == fmt::format("cvt.{}.ue8m0x2.{}", mode, from))
                return toExponent(from[0] == 'f' ? 32 : 16, mode[1] == 'p', mode[2] == '.');
    if (opcode != "cvt.rn.bf16x2.ue8m0x2") return std::nullopt;
    return Conversion{8,
                      16,
                      {"shl.b32 y, x, 7; max.u32 y, y, 0x40;",
                       "setp.eq.u32 p, x, 255; selp.b32 y, 0x7FFF, y, p;"}};
}

/// Each of these conversions gives a pair, from two floats or from a pair. The first goes on top.
void addStatement(const Assembly::Statement& statement, Lines& lines) {
    const std::string guard = statement.guard.empty() ? "" : statement.guard + " ";
    const std::vector<std::string>& operands = statement.operands;
    const auto conversion = conversionFor(statement.opcode);
    if (!conversion || operands.size() != (conversion->fromBits == 32 ? 3 : 2)) {
        lines.push_back(fmt::format("{}{} {};", guard, statement.opcode, joined(operands, ", ")));
        return;
    }
    const int from = conversion->fromBits, to = conversion->toBits;
    lines.push_back("{ .reg .b32 x, y, s, t, top; .reg .pred p; /* " + statement.opcode + " */");
    for (const int element : {1, 0}) {
        lines.push_back(from == 32 ? fmt::format("mov.f32 x, {};", operands[element == 1 ? 1 : 2])
                                   : fmt::format("cvt.u32.u{} x, {}; bfe.u32 x, x, {}, {};",
                                                 2 * from, operands[1], element * from, from));
        lines.insert(lines.end(), conversion->lines.begin(), conversion->lines.end());
        lines.push_back(element == 1 ? fmt::format("shl.b32 top, y, {};", to)
                                     : "or.b32 y, y, top;");
    }
    lines.push_back(fmt::format("{}cvt.u{}.u32 {}, y; }}", guard, 2 * to, operands[0]));
}

/// It starts as zero, so that nothing else that the kernel had in it can be read.
std::string declaration(std::string_view type, const std::string& name) {
    const std::string_view bits = type == "f16x2" ? "32" : type.substr(1);
    const std::string zeroing = type == "pred" ? "mov.pred"
                                : bits == "8"  ? "cvt.u8.u32"
                                               : fmt::format("mov.b{}", bits);
    return fmt::format(".reg .{} {}; {} {}, 0;", type, name, zeroing, name);
}

}  // namespace

/// The statements work on copies of the operands, so that one which writes an input does no harm.
std::string assemblySource(const Assembly& assembly, std::size_t number) {
    Lines lines, ends, results, inputs;
    std::string parameters, variables, chosen;
    for (std::size_t i = 0; i < assembly.registers.size(); ++i) {
        const char letter = assembly.registers[i] == 'f' ? 'r' : assembly.registers[i];
        const int bits = letter == 'h' ? 16 : letter == 'l' ? 64 : 32;
        const char* type = bits == 16 ? "unsigned short" : bits == 64 ? "Integer" : "unsigned";
        lines.push_back(declaration(fmt::format("b{}", bits), fmt::format("op{}", i)));
        if (i < assembly.results) {
            variables += fmt::format("    {} op{};\n", type, i);
            results.push_back(fmt::format(R"("={}"(op{}))", letter, i));
            ends.push_back(fmt::format("mov.b{0} %{1}, op{1};", bits, i));
            chosen += fmt::format("result == {0} ? op{0} : ", i);
        } else {
            parameters += fmt::format(", {} op{}", type, i);
            inputs.push_back(fmt::format(R"("{}"(op{}))", letter, i));
            lines.back() += fmt::format(" mov.b{0} op{1}, %{1};", bits, i);
        }
    }
    for (std::size_t i = 0; i < assembly.locals.size(); ++i)
        lines.push_back(declaration(assembly.locals[i], fmt::format("r{}", i)));
    for (const Assembly::Statement& statement : assembly.statements) addStatement(statement, lines);
    lines.insert(lines.end(), ends.begin(), ends.end());
    return fmt::format(
        "// Inline assembly from the graph.\n"
        "DEVICE Integer assembly_{}(int result{}) {{\n{}"
        "    asm(\"{{\"\n{}        \"}}\"\n        : {}\n        : {});\n"
        "    return {}0;\n}}\n\n",
        number, parameters, variables,
        joined(lines, "", [](const std::string& line) { return "        \" " + line + "\"\n"; }),
        joined(results, ", "), joined(inputs, ", "), chosen);
}

std::string assemblyTrialSource(const Assembly& assembly) {
    std::string arguments = "at[0]";
    for (std::size_t i = assembly.results; i < assembly.registers.size(); ++i)
        arguments += fmt::format(", at[{}]", i);
    return fmt::format(
        "#define DEVICE __device__\nusing Integer = long long;\n{}"
        "extern \"C\" __global__ void trial(Integer* at) {{ at[0] = assembly_0({}); }}\n",
        assemblySource(assembly, 0), arguments);
}

}  // namespace fxlens
