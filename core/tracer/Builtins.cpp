// The constants and functions of Python itself that a pattern file may use.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numbers>

#include "core/base/Strings.h"
#include "core/ir/print/PythonOperators.h"
#include "core/ops/OperatorTable.h"
#include "core/tracer/Classes.h"
#include "core/tracer/InductorFacts.h"
#include "core/tracer/PythonLibrary.h"

namespace fxlens::python {
namespace {

using Kind = Object::Kind;
using Items = Object::Items;
using Body = Object (*)(Interpreter&, const Items&);

constexpr std::string_view kMatcher = "torch._inductor.pattern_matcher.";

double numberOf(const Interpreter& python, const Object& object) {
    if (!object.isNumber()) python.raise(object.repr() + " is not a plain number");
    return *object.argument().asNumber();
}

Object toFloat(Interpreter& python, const Items& a) {
    if (!a[0].isString()) return Object::real(numberOf(python, a[0]));
    char* end = nullptr;
    const double value = std::strtod(a[0].name().c_str(), &end);
    if (a[0].name().empty() || *end != 0) python.raise(a[0].repr() + " is not a number");
    return Object::real(value);
}

Object wholeNumber(const Interpreter& python, double value) {
    if (!(std::abs(value) < 0x1p63)) python.raise("the number does not fit 64 bits");
    return Object::integer(static_cast<std::int64_t>(value));
}

bool isInstance(const Interpreter& python, const Object& object, const Object& type) {
    if (type.isSequence())
        return std::ranges::any_of(
            type.items(), [&](const Object& one) { return isInstance(python, object, one); });
    const std::string_view name = std::string_view(type.name()).substr(type.name().rfind('.') + 1);
    const Argument::Kind kind = object.argument().kind();
    if (name == "int") return kind == Argument::Kind::Int || kind == Argument::Kind::Bool;
    if (name == "float") return kind == Argument::Kind::Float;
    if (name == "bool") return kind == Argument::Kind::Bool;
    if (name == "str") return object.isString();
    if (name == "list") return object.kind() == Kind::List;
    if (name == "tuple" || name == "Size") return object.kind() == Kind::Tuple;
    if (name == "slice") return object.kind() == Kind::Slice;
    if (name == "SymInt") return object.kind() == Kind::Size;
    if (name == "Tensor" || name == "FakeTensor") return object.isTensor();
    if (name == "dtype")
        return object.kind() == Kind::Constant && !object.isString() && dtypeNamed(object.name());
    if (name == "Node") return object.native() && object.repr().starts_with("the node ");
    python.fail("isinstance() does not know " + type.repr());
}

Object range(Interpreter& python, const Items& a) {
    const auto at = [&](std::size_t i) {
        return *wholeNumber(python, numberOf(python, a[i])).argument().asInteger();
    };
    const std::int64_t stop = at(a.size() > 1 ? 1 : 0);
    const std::int64_t step = a.size() > 2 ? at(2) : 1;
    Items items;
    for (Sym i = a.size() > 1 ? at(0) : 0; step > 0 ? *i.constant() < stop : *i.constant() > stop;
         i = i + step) {
        if (items.size() > Object::kMaxWeight) break;  // too long: the list refuses it
        items.push_back(Object::size(i));
    }
    return Object::list(std::move(items));
}

Object zip(Interpreter& python, const Items& a) {
    std::vector<Items> columns;
    for (const Object& column : a) columns.push_back(python.iterate(column));
    Items rows;
    for (std::size_t i = 0; i < std::ranges::min(columns, {}, &Items::size).size(); ++i) {
        Items row;
        for (const Items& column : columns) row.push_back(column[i]);
        rows.push_back(Object::tuple(std::move(row)));
    }
    return Object::list(std::move(rows));
}

Object fold(Interpreter& python, std::string_view op, Object total, const Object& items) {
    for (const Object& item : python.iterate(items)) total = binary(python, op, total, item);
    return total;
}

Object extreme(Interpreter& python, std::string_view op, const Items& a) {
    const Items items = a.size() == 1 ? python.iterate(a[0]) : a;
    if (items.empty()) python.raise("the list is empty");
    Object best = items[0];
    for (const Object& item : items)
        if (python.isTrue(binary(python, op, item, best))) best = item;
    return best;
}

Object anyIs(Interpreter& python, const Object& items, bool wanted) {
    const bool found = std::ranges::any_of(
        python.iterate(items), [&](const Object& o) { return python.isTrue(o) == wanted; });
    return Object::boolean(found == wanted);
}

Object getAttribute(Interpreter& python, const Items& a) {
    if (auto found = python.attribute(a[0], a[1].name())) return std::move(*found);
    if (a.size() < 3) python.fail(a[1].repr() + " of " + a[0].repr() + " is not supported");
    return a[2];
}

struct Entry {
    std::size_t required;
    Body body;
};

const std::map<std::string_view, Entry>& functions() {
    using P = Interpreter&;
    using A = const Items&;
    static const std::map<std::string_view, Entry> table{
        {"float", {1, toFloat}},
        {"int",
         {1,
          [](P p, A a) {
              return a[0].asSize() ? Object::size(*a[0].asSize())
                                   : wholeNumber(p, numberOf(p, a[0]));
          }}},
        {"bool", {1, [](P p, A a) { return Object::boolean(p.isTrue(a[0])); }}},
        {"len", {1, [](P p, A a) { return Object::integer(std::ssize(p.iterate(a[0]))); }}},
        {"list", {1, [](P p, A a) { return Object::list(p.iterate(a[0])); }}},
        {"tuple", {1, [](P p, A a) { return Object::tuple(p.iterate(a[0])); }}},
        {"reversed",
         {1,
          [](P p, A a) {
              const Items all = p.iterate(a[0]);
              return Object::list({all.rbegin(), all.rend()});
          }}},
        {"range", {1, range}},
        {"zip", {1, zip}},
        {"enumerate",
         {1,
          [](P p, A a) {
              return zip(p, {range(p, {Object::integer(std::ssize(p.iterate(a[0])))}), a[0]});
          }}},
        {"all", {1, [](P p, A a) { return anyIs(p, a[0], false); }}},
        {"any", {1, [](P p, A a) { return anyIs(p, a[0], true); }}},
        {"min", {1, [](P p, A a) { return extreme(p, "<", a); }}},
        {"max", {1, [](P p, A a) { return extreme(p, ">", a); }}},
        {"sum",
         {1,
          [](P p, A a) { return fold(p, "+", a.size() > 1 ? a[1] : Object::integer(0), a[0]); }}},
        {"abs",
         {1,
          [](P p, A a) {
              return a[0].isTensor() ? callFunction(p, "abs", {a})
                                     : extreme(p, ">", {a[0], unary(p, "-", a[0])});
          }}},
        {"isinstance", {2, [](P p, A a) { return Object::boolean(isInstance(p, a[0], a[1])); }}},
        {"getattr", {2, getAttribute}},
        {"hasattr",
         {2, [](P p, A a) { return Object::boolean(p.attribute(a[0], a[1].name()).has_value()); }}},
        {"math.prod", {1, [](P p, A a) { return fold(p, "*", Object::integer(1), a[0]); }}},
        {"math.sqrt", {1, [](P p, A a) { return Object::real(std::sqrt(numberOf(p, a[0]))); }}},
        {"math.exp", {1, [](P p, A a) { return Object::real(std::exp(numberOf(p, a[0]))); }}},
        {"math.log2", {1, [](P p, A a) { return Object::real(std::log2(numberOf(p, a[0]))); }}},
        {"math.log",
         {1,
          [](P p, A a) {
              return Object::real(std::log(numberOf(p, a[0])) /
                                  (a.size() > 1 ? std::log(numberOf(p, a[1])) : 1));
          }}},
        {"math.floor", {1, [](P p, A a) { return wholeNumber(p, std::floor(numberOf(p, a[0]))); }}},
        {"math.ceil", {1, [](P p, A a) { return wholeNumber(p, std::ceil(numberOf(p, a[0]))); }}},
        {"operator.getitem", {2, [](P p, A a) { return subscript(p, a[0], a[1]); }}},
        {"torch.Size", {1, [](P p, A a) { return Object::tuple(p.iterate(a[0])); }}},
    };
    return table;
}

Object partial(Interpreter& python, const Arguments& given) {
    if (given.positional.empty()) python.raise("partial() needs a function");
    // Each holds the one before, so a long chain of them would overflow the stack when it is freed.
    python.spend(Interpreter::kMaxSteps / 2000);
    return builtin("a partial function", [given](Interpreter& caller, Arguments more) {
        more.positional.insert(more.positional.begin(), given.positional.begin() + 1,
                               given.positional.end());
        for (const auto& keyword : given.keywords)
            if (std::ranges::count(more.keywords, keyword.first, &std::pair<Name, Object>::first) ==
                0)
                more.keywords.push_back(keyword);
        return caller.call(given.positional[0], std::move(more));
    });
}

std::optional<Object> dictMethod(const Object& dict, std::string_view name) {
    if (!isAmong(name, "get keys values items")) return std::nullopt;
    return builtin(std::string(name), [dict, which = std::string(name)](Interpreter& python,
                                                                        Arguments arguments) {
        const Items& entries = dict.items();
        const Items given =
            python.unpack(which, std::move(arguments), {"key", "default"}, which == "get" ? 1 : 0);
        python.spend(entries.size());
        Items all;
        for (std::size_t i = 0; i < entries.size(); i += 2) {
            if (which == "get" && entries[i].equals(given[0])) return entries[i + 1];
            all.push_back(which == "items" ? Object::tuple({entries[i], entries[i + 1]})
                                           : entries[which == "keys" ? i : i + 1]);
        }
        return which == "get" ? given[1] : Object::list(std::move(all));
    });
}

}  // namespace

std::optional<Object> predefined(std::string_view name) {
    if (name == "None") return Object();
    if (name == "True" || name == "False") return Object::boolean(name == "True");
    if (name == "..." || name == "Ellipsis")
        return Object::constant(Argument::verbatim("Ellipsis"));
    if (name == "__name__") return Object::string("patterns");
    if (functions().contains(name) || isAmong(name,
                                              "str slice dict object staticmethod classmethod "
                                              "property torch operator math functools"))
        return Object::symbol(name);
    if (name == "aten" || name == "prims") return Object::symbol("torch.ops." + std::string(name));
    if (name == "F") return Object::symbol("torch.nn.functional");
    if (isAmong(
            name,
            "Arg KeywordArg ExclusiveKeywordArg Ignored CallFunction CallMethod CallModule "
            "CallFunctionVarArgs CallMethodVarArgs CallModuleVarArgs ListOf MultiOutputPattern "
            "RepeatedExpr MULTIPLE PatternMatcherPass register_replacement register_graph_pattern "
            "register_lowering_pattern fwd_only joint_fwd_bwd config_flag"))
        return Object::symbol(std::string(kMatcher) + std::string(name));
    return std::nullopt;
}

Object resolve(const Interpreter& python, const std::string& name) {
    static const std::map<std::string_view, std::string_view> aliases{
        {"half", "float16"},    {"float", "float32"},    {"double", "float64"},
        {"short", "int16"},     {"int", "int32"},        {"long", "int64"},
        {"chalf", "complex32"}, {"cfloat", "complex64"}, {"cdouble", "complex128"}};
    static const std::map<std::string_view, double> numbers{
        {"pi", std::numbers::pi},
        {"e", std::numbers::e},
        {"inf", std::numeric_limits<double>::infinity()},
        {"nan", std::numeric_limits<double>::quiet_NaN()}};
    if (name.size() > 500) python.fail("the dotted name is too long");
    std::string_view last = withoutPrefix(withoutPrefix(name, "torch."), "math.");
    if (last.size() < name.size() && numbers.contains(last)) return Object::real(numbers.at(last));
    if (name.starts_with("torch.")) {
        if (aliases.contains(last)) last = aliases.at(last);
        if ((dtypeNamed(last) && !contains(last, ".")) ||
            isAmong(last,
                    "strided sparse_coo contiguous_format preserve_format channels_last "
                    "channels_last_3d"))
            return Object::constant(Argument::verbatim("torch." + std::string(last)));
    }
    if (const std::string_view key = withoutPrefix(name, "torch._inductor.config.");
        key.size() < name.size()) {
        if (const auto set = python.config().find(key); set != python.config().end())
            return set->second;
        if (const auto fallback = inductorSwitch(key)) return Object::boolean(*fallback);
    }
    return Object::symbol(name);
}

std::optional<Object> callBuiltin(Interpreter& python, std::string_view name,
                                  Arguments& arguments) {
    const Items& given = arguments.positional;
    if (const auto found = functions().find(name); found != functions().end()) {
        if (name == "zip") arguments.take("strict");
        if (given.size() < found->second.required || !arguments.keywords.empty())
            python.fail("these arguments of " + std::string(name) + "() are not supported");
        return found->second.body(python, given);
    }
    if (name == "functools.partial") return partial(python, arguments);
    if (isAmong(name, "staticmethod classmethod property") && given.size() == 1 &&
        given[0].as<Function>())
        return decoratedMethod(name, given[0]);
    if (name == "dict" && given.empty()) {
        Items entries;
        for (const auto& [key, value] : arguments.keywords)
            entries.insert(entries.end(), {Object::string(key), value});
        return Object::container(Kind::Dict, std::move(entries));
    }
    for (const PythonOperator& op : kPythonOperators) {
        if (op.target != name) continue;
        if (op.form == PythonOperator::Form::Prefix && given.size() == 1)
            return unary(python, op.symbol, given[0]);
        if (given.size() == 2) return binary(python, op.symbol, given[0], given[1]);
    }
    // These change nothing that matters here: they hand back their argument, or act as a decorator
    // that does.
    const std::string_view last = name.substr(name.rfind('.') + 1);
    if (!isAmong(last,
                 "cache lru_cache init_once_fakemode no_grad register_fake statically_known_true "
                 "guard_or_false abstractmethod override"))
        return std::nullopt;
    return given.size() == 1 && !(last == "lru_cache" && !given[0].native())
               ? given[0]
               : Object::symbol("functools.cache");
}

std::optional<Object> plainAttribute(Interpreter& python, const Object& object,
                                     std::string_view name) {
    const Items& items = object.items();
    if (object.kind() == Kind::Symbol)
        return resolve(python, object.name() + "." + std::string(name));
    if (object.kind() == Kind::Dict) {
        python.spend(Interpreter::kMaxSteps / 2000);  // as for partial(): the method holds its dict
        return dictMethod(object, name);
    }
    if (object.kind() == Kind::Slice && isAmong(name, "start stop step"))
        return items.at(name == "start" ? 0 : name == "stop" ? 1 : 2);
    if (items.size() == 2 && items[0].isTensor() && isAmong(name, "values indices"))
        return items[name == "values" ? 0 : 1];
    if (object.argument().kind() == Argument::Kind::Construct && object.name() == "device") {
        for (const Argument& field : object.argument().items())
            if (field.name().text() == name && !field.items().empty())
                return Object::constant(field.items()[0]);
        if (name == "index") return Object();
    }
    if (const auto dtype = dtypeNamed(object.name()); dtype && !object.isString()) {
        if (name == "itemsize") return Object::integer(infoOf(*dtype).bytes);
        if (name == "is_floating_point")
            return Object::boolean(infoOf(*dtype).category == DTypeInfo::Category::Float);
    }
    return std::nullopt;
}

Argument deviceNamed(std::string_view name) {
    const auto parts = split(name, ':');
    std::vector<Argument> fields{
        Argument::keyword("type", Argument::string(parts.empty() ? name : parts[0]))};
    if (const auto index = parts.size() > 1 ? toInteger(parts[1]) : std::nullopt)
        fields.push_back(Argument::keyword("index", Argument::integer(*index)));
    return Argument::construct("device", std::move(fields));
}

}  // namespace fxlens::python
