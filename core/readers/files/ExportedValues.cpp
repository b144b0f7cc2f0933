#include "core/readers/files/ExportedValues.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/GraphLimits.h"
#include "core/readers/text/StrArguments.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"

namespace fxlens::exported {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

/// The name in torch of member `code` of an enum, whose names from `first` on are in `names`.
std::string_view member(const Tree& code, std::string_view names, int first = 1) {
    const auto all = split(names, ' ');
    const auto at =
        static_cast<std::size_t>(code.get<std::int64_t>()) - static_cast<std::size_t>(first);
    return at < all.size() ? all[at] : std::string_view();
}

std::string_view dtypeName(const Tree& code) {
    const std::string_view early = member(code,
                                          "uint8 int8 int16 int32 int64 float16 float32 float64 "
                                          "complex32 complex64 complex128 bool bfloat16");
    return !early.empty()
               ? early
               : member(code,
                        "uint16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz "
                        "float8_e8m0fnu uint32 uint64",
                        28);
}

std::string_view layoutName(const Tree& code) {
    return member(code, "sparse_coo sparse_csr sparse_csc sparse_bsr sparse_bsc _mkldnn strided");
}

Argument inTorch(std::string_view name, const Tagged& argument) {
    if (name.empty())
        return Argument::verbatim(
            fmt::format("<{} {}>", argument.tag.substr(3), argument.value.get<std::int64_t>()));
    return Argument::verbatim("torch." + std::string(name));
}

std::string deviceText(const Tree& device) {
    const auto index = device.find("index");
    const bool numbered = index != device.end() && !index->is_null();
    return device.at("type").get<std::string>() +
           (numbered ? fmt::format(":{}", index->get<int>()) : "");
}

/// JSON has no infinity, so the schema writes it as a string.
double real(const Tree& number) {
    return number.is_string() ? std::strtod(number.get_ref<const std::string&>().c_str(), nullptr)
                              : number.get<double>();
}

/// "(2*s0)" for SymPy's `Mul(Integer(2), Symbol('s0', positive=True))`.
std::string spelled(const Expr& expr) {
    static constexpr std::array<Spelling, 11> infixes{{{"Add", " + "},
                                                       {"Mul", "*"},
                                                       {"Pow", "**"},
                                                       {"FloorDiv", "//"},
                                                       {"Rational", "/"},
                                                       {"GreaterThan", " >= "},
                                                       {"StrictGreaterThan", " > "},
                                                       {"LessThan", " <= "},
                                                       {"StrictLessThan", " < "},
                                                       {"And", " & "},
                                                       {"Or", " | "}}};
    if (expr.kind == Expr::Kind::String) return stringValue(expr);
    if (expr.isName("true") || expr.isName("false")) return expr.isName("true") ? "True" : "False";
    if (expr.kind != Expr::Kind::Call) return std::string(expr.source);
    std::vector<std::string> operands;
    for (std::size_t i = 1; i < expr.children.size(); ++i)
        if (expr.children[i].kind != Expr::Kind::Keyword)
            operands.push_back(spelled(expr.children[i]));
    const std::string_view head = expr.children[0].text;
    if (head == "Symbol" || head == "Integer" || head == "Float") return joined(operands, "");
    if (const auto* infix = std::ranges::find(infixes, head, &Spelling::first);
        infix != infixes.end())
        return "(" + joined(operands, infix->second) + ")";
    return fmt::format("{}({})",
                       head == "Equality"     ? "Eq"
                       : head == "Unequality" ? "Ne"
                                              : head,
                       joined(operands, ", "));
}

Sym symbolic(const Tree& tree) {
    const Tagged size = tagged(tree);
    if (size.tag == "as_int") return size.value.get<std::int64_t>();
    if (size.tag == "as_bool") return Sym::opaque(size.value.get<bool>() ? "True" : "False");
    if (size.tag == "as_float") return Sym::opaque(pythonRepr(real(size.value)));
    const auto& source = size.value.at("expr_str").get_ref<const std::string&>();
    const std::string text = spelled(Parser(source).expressionLine());
    return symFrom(Parser(text).expressionLine());
}

Sizes sizesOf(const Tree& list) {
    requireLowRank(list.size(), 1);
    Sizes sizes;
    for (const Tree& size : list) sizes.push_back(symbolic(size));
    return sizes;
}

}  // namespace

Tagged tagged(const Tree& tree) {
    if (!tree.is_object() || tree.size() != 1 || !tree.begin().key().starts_with("as_"))
        throw InputError(1, "expected an argument such as {\"as_int\": 1} in the exported program");
    return {tree.begin().key(), tree.begin().value()};
}

Value tensorValue(const Tree& meta) {
    const auto dtype = dtypeNamed(dtypeName(meta.at("dtype")));
    if (!dtype) return {};
    TensorMeta tensor{.dtype = *dtype,
                      .shape = sizesOf(meta.at("sizes")),
                      .device = deviceText(meta.at("device"))};
    Sizes stride = sizesOf(meta.at("strides"));
    if (layoutName(meta.at("layout")) == "strided" && stride.size() == tensor.shape.size())
        tensor.stride = std::move(stride);
    // Older versions write 0 for every tensor, so a 0 says nothing.
    if (Sym offset = symbolic(meta.at("storage_offset")); offset != 0)
        tensor.offset = std::move(offset);
    return tensor;
}

Value symbolicValue(const Tree& tree) { return symbolic(tree); }

Argument constant(const Tagged& argument) {
    const auto& [tag, value] = argument;
    if (tag == "as_none") return {};
    if (tag == "as_bool") return Argument::boolean(value.get<bool>());
    if (tag == "as_int") return Argument::integer(value.get<std::int64_t>());
    if (tag == "as_float") return Argument::real(real(value));
    if (tag == "as_string") return Argument::string(value.get<std::string>());
    if (tag == "as_operator") return Argument::verbatim(functionNamed(value.get<std::string>()));
    if (tag == "as_device") return deviceArgument(deviceText(value));
    if (tag == "as_scalar_type") return inTorch(dtypeName(value), argument);
    if (tag == "as_layout") return inTorch(layoutName(value), argument);
    if (tag == "as_memory_format")
        return inTorch(
            member(value, "contiguous_format channels_last channels_last_3d preserve_format"),
            argument);
    if (tag == "as_complex")
        return Argument::construct("complex", {Argument::real(real(value.at("real"))),
                                               Argument::real(real(value.at("imag")))});
    throw InputError(
        1, fmt::format("'{}' is no kind of argument that fxlens knows", abbreviated(tag, 40)));
}

Name sourceComment(std::string_view stackTrace) {
    const auto frame = stackTrace.rfind("File \"");
    if (frame == std::string_view::npos) return {};
    stackTrace.remove_prefix(frame + 6);
    const std::string_view place = takeLine(stackTrace);
    const auto line = place.find("\", line "), function = place.rfind(", in ");
    if (line == std::string_view::npos || function == std::string_view::npos || function < line + 8)
        return {};
    return fmt::format("File: {}:{} in {}, code: {}", place.substr(0, line),
                       place.substr(line + 8, function - line - 8), place.substr(function + 5),
                       trimmed(takeLine(stackTrace)));
}

}  // namespace fxlens::exported
