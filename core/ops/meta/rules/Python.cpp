#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

using Kind = Argument::Kind;

Value listOf(const Sizes& sizes) { return Value::List(sizes.begin(), sizes.end()); }

bool isSlice(const Argument& item) {
    return item.kind() == Kind::Construct && item.name() == Name("slice");
}
bool isEllipsis(const Argument& item) {
    return item.kind() == Kind::Verbatim && item.name() == Name("Ellipsis");
}

std::optional<Sym> sliceBound(In op, const Argument& slice, std::size_t position) {
    const auto& items = slice.items();
    if (position >= items.size() || items[position].isNone()) return std::nullopt;
    return op.size(items[position]);
}

Value itemOfList(In op, const Value::List& items, const Argument& index) {
    const auto count = static_cast<std::int64_t>(items.size());
    const auto position = [&](const Sym& given) {
        const auto constant = given.constant();
        if (!constant) throw Underivable();
        return *constant < 0 ? *constant + count : *constant;
    };
    if (isSlice(index)) {
        if (sliceBound(op, index, 2).value_or(1) != 1) throw Underivable();
        const auto from =
            std::clamp<std::int64_t>(position(sliceBound(op, index, 0).value_or(0)), 0, count);
        const auto to = std::clamp(position(sliceBound(op, index, 1).value_or(count)), from, count);
        return Value::List(items.begin() + from, items.begin() + to);
    }
    const std::int64_t at = position(op.size(index));
    require(at >= 0 && at < count, "there is no item {} among {}", op.size(index), count);
    return items[static_cast<std::size_t>(at)];
}

/// How many dimensions of a tensor an item of its subscript takes.
std::size_t dimensionsTaken(In op, const Argument& item) {
    if (item.isNone() || isEllipsis(item)) return 0;
    const Tensor* index = op.tensorIf(item);
    return index && index->dtype == DType::Bool ? rank(*index) : 1;
}

Result subscript(In op) {
    if (const Value::List* items = op.value(op[0]).list()) return itemOfList(op, *items, op[1]);
    Tensor view = op.self();
    const std::vector<Argument> items =
        op[1].kind() == Kind::Tuple ? op[1].items() : std::vector{op[1]};
    std::size_t taken = 0;
    for (const Argument& item : items) taken += dimensionsTaken(op, item);
    require(taken <= rank(view), "too many indices for {}", view.shape);
    const std::size_t spare = rank(view) - taken;
    std::forward_list<Tensor> literals;
    std::vector<const Tensor*> indices;
    std::size_t d = 0, indexedUpTo = 0;
    for (const Argument& item : items) {
        const Tensor* index = op.tensorIf(item);
        if (item.isSequence()) {
            if (!item.asIntegers()) throw Underivable();
            index = &literals.emplace_front(
                fresh(view, {static_cast<std::int64_t>(item.items().size())}, DType::Int64));
        }
        if (index) {
            indices.resize(indices.size() + d - indexedUpTo);
            indices.push_back(index);
            indexedUpTo = d += dimensionsTaken(op, item);
        } else if (item.kind() == Kind::Bool) {
            throw Underivable();
        } else if (item.isNone()) {
            view = unsqueezed(view, std::min(d++, rank(view)));
        } else if (isEllipsis(item)) {
            d += spare;
        } else if (isSlice(item)) {
            view = sliced(view, d++, sliceBound(op, item, 0), sliceBound(op, item, 1),
                          sliceBound(op, item, 2).value_or(1));
        } else {
            view = selected(view, d, op.size(item));
        }
    }
    return indices.empty() ? view : indexed(op, view, indices);
}

Result attribute(In op) {
    const std::string_view name = op.text(1);
    if (const Value::List* items = op.value(op[0]).list(); items && items->size() == 2) {
        if (name == "values" || name == "min") return items->front();
        return name == "indices" || name == "max" ? items->back() : Value();
    }
    const Tensor& self = op.self();
    if (name == "shape") return listOf(self.shape);
    if (name == "ndim") return Value(Sym(static_cast<std::int64_t>(rank(self))));
    static const std::map<std::string_view, Name> operators{
        {"T", "numpy_T"}, {"H", "matrix_H"}, {"mT", "mT"},     {"mH", "mH"},
        {"real", "real"}, {"imag", "imag"},  {"data", "alias"}};
    const auto found = operators.find(name);
    if (found == operators.end()) return Value();
    return candidatesFor(Op::CallMethod, found->second).overloads.at(0).rule(op);
}

Result query(In op) {
    const Tensor* self = op.value(op[0]).tensor();
    if (!self) return Value();
    const std::string_view name = withoutPrefix(op.name(), "sym_");
    if (name == "numel" || name == "nelement") return Value(product(self->shape));
    if (name == "dim" || name == "ndimension")
        return Value(Sym(static_cast<std::int64_t>(rank(*self))));
    if (name == "is_contiguous")
        return Value(
            Sym::opaque(isContiguous(*self, op.format(Format::Contiguous)) ? "True" : "False"));
    if (name == "storage_offset") return self->offset ? Value(*self->offset) : Value();
    const Sizes& sizes = name == "size" ? self->shape : strides(*self);
    if (!op.has("dim")) return listOf(sizes);
    requireRank(*self, 1);
    return Value(sizes[op.dim("dim", sizes.size())]);
}

/// A Python number as a size. What is no integer is kept as text.
Sym numberOf(In op, const Argument& argument) {
    if (argument.kind() != Kind::Float) return op.size(argument);
    return Sym::opaque(fmt::format("{:#}", argument.asNumber().value_or(0)));
}

Result compare(std::string_view name, const Sym& a, const Sym& b) {
    static const std::map<std::string_view, std::string_view> signs{
        {"lt", "<"}, {"le", "<="}, {"gt", ">"}, {"ge", ">="}, {"and_", "&"}, {"or_", "|"}};
    if (a.constant() && b.constant() && name.size() == 2) {
        const auto x = a.constant(), y = b.constant();
        const bool holds = x == y ? name == "eq" || name == "le" || name == "ge"
                                  : name == "ne" || name[0] == (x < y ? 'l' : 'g');
        return Value(Sym::opaque(holds ? "True" : "False"));
    }
    if (name == "eq" || name == "ne")
        return Value(
            Sym::opaque((name == "eq" ? "Eq(" : "Ne(") + a.text() + ", " + b.text() + ")"));
    const auto sign = signs.find(name);
    if (sign == signs.end()) return Value();
    const auto side = [&](const Sym& x) {
        return name.ends_with('_') ? "(" + x.text() + ")" : x.text();
    };
    return Value(Sym::opaque(side(a) + " " + std::string(sign->second) + " " + side(b)));
}

Result arithmetic(In op) {
    std::string_view name = op.name();
    if (name.starts_with('i')) name.remove_prefix(1);
    const Sym a = numberOf(op, op[0]), b = numberOf(op, op[1]);
    const bool real = isFloat(op.dtypeOfNumber(op[0])) || isFloat(op.dtypeOfNumber(op[1]));
    const auto apply = [&](std::string_view function) {
        return Value(Sym::apply(function, {a, b}));
    };
    if (name == "add") return Value(a + b);
    if (name == "sub") return Value(a - b);
    if (name == "mul") return Value(a * b);
    if (name == "truediv") return apply(real ? "FloatTrueDiv" : "IntTrueDiv");
    if (name == "floordiv") return apply("FloorDiv");
    if (name == "mod") return apply(minOf(a, 0) == 0 ? "Mod" : "PythonMod");
    if (name.ends_with("max")) return apply("Max");
    if (name.ends_with("min")) return apply("Min");
    if (name != "pow") return compare(name, a, b);
    const std::int64_t exponent = b.constant().value_or(-1);
    if (real || exponent < 0 || exponent > 16) return apply(real ? "FloatPow" : "PowByNatural");
    return Value(product(Sizes(static_cast<std::size_t>(exponent), a)));
}

Result unaryArithmetic(In op) {
    static const std::map<std::string_view, std::string_view> functions{
        {"sym_float", "ToFloat"},
        {"float", "ToFloat"},
        {"sym_int", "TruncToInt"},
        {"int", "TruncToInt"},
        {"trunc", "TruncToInt"},
        {"floor", "FloorToInt"},
        {"ceil", "CeilToInt"},
        {"round", "RoundToInt"},
        {"abs", "Abs"},
        {"sqrt", "OpaqueUnaryFn_sqrt"},
        {"_sym_sqrt", "OpaqueUnaryFn_sqrt"},
        {"sym_sqrt", "OpaqueUnaryFn_sqrt"}};
    const Sym a = numberOf(op, op[0]);
    if (op.name() == "neg") return Value(a * -1);
    const auto function = functions.find(op.name());
    if (function == functions.end()) return Value(a);
    if (function->second.ends_with("ToInt") && !isFloat(op.dtypeOfNumber(op[0]))) return Value(a);
    return Value(Sym::apply(function->second, {a}));
}

Result item(In op) {
    if (op.self().dtype == DType::Bool)
        return Value(Sym::opaque("Eq(" + op.unbacked().text() + ", 1)"));
    return Value(op.unbacked(isIntegral(op.self().dtype) ? "u" : "zuf"));
}

}  // namespace

RuleTable pythonRules() {
    return {
        {"py.getitem", subscript},
        {"py.getattr", attribute},
        {"sym_is_contiguous sym_size sym_stride sym_numel sym_storage_offset py.query", query},
        {"py.arithmetic", arithmetic},
        {"py.unary", unaryArithmetic},
        {"py.sum",
         [](In op) -> Result {
             Sym sum = 0;
             for (const Sym& term : op.sizes(0)) sum = sum + term;
             return Value(sum);
         }},
        {"item _local_scalar_dense", item},
    };
}

}  // namespace fxlens::meta
