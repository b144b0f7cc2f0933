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
#include "core/tracer/Iteration.h"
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
    if (a[0].name().empty() || *end != 0 || a[0].name().find_first_of("xX(") != std::string::npos)
        python.raise(a[0].repr() + " is not a number");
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
    if (const auto known = isInstanceOfClass(object, type)) return *known;
    const std::string_view name = std::string_view(type.name()).substr(type.name().rfind('.') + 1);
    const Argument::Kind kind = object.argument().kind();
    if (name == "int") return kind == Argument::Kind::Int || kind == Argument::Kind::Bool;
    if (name == "float") return kind == Argument::Kind::Float;
    if (name == "bool") return kind == Argument::Kind::Bool;
    if (name == "str") return object.isString();
    if (name == "list") return object.kind() == Kind::List;
    if (name == "tuple" || name == "Size") return object.kind() == Kind::Tuple;
    if (name == "dict") return object.kind() == Kind::Dict;
    if (name == "range") return object.kind() == Kind::Range;
    if (name == "OpOverload" || name == "OpOverloadPacket")
        return object.kind() == Kind::Symbol && object.name().starts_with("torch.ops.") &&
               !contains(object.name(), ".higher_order.") &&
               std::ranges::count(object.name(), '.') == (name == "OpOverload" ? 4 : 3);
    if (name == "slice") return object.kind() == Kind::Slice;
    if (name == "SymInt") return object.kind() == Kind::Size;
    if (name == "Tensor" || name == "FakeTensor") return object.isTensor();
    if (name == "dtype")
        return object.kind() == Kind::Constant && !object.isString() && dtypeNamed(object.name());
    if (name == "Node") return object.native() && object.repr().starts_with("the node ");
    python.fail("isinstance() does not know " + type.repr());
}

Object toInt(Interpreter& python, const Items& a) {
    if (a[0].asSize()) return Object::size(*a[0].asSize());
    if (!a[0].isString()) return wholeNumber(python, numberOf(python, a[0]));
    const auto value = toInteger(a[0].name());
    if (!value) python.raise(a[0].repr() + " is not a plain number");
    return Object::integer(*value);
}

Object absolute(Interpreter& python, const Items& a) {
    if (a[0].isTensor()) return callFunction(python, "abs", {a});
    if (!a[0].asSize()) return Object::real(std::abs(numberOf(python, a[0])));
    return unary(python, python.isTrue(binary(python, "<", a[0], Object::integer(0))) ? "-" : "+",
                 a[0]);
}

/// Rounds by `how`, unless the number is whole already.
Object rounded(const Interpreter& python, const Object& number, double (*how)(double)) {
    return number.asSize() ? Object::size(*number.asSize())
                           : wholeNumber(python, how(numberOf(python, number)));
}

/// Python raises where C gives an infinity or a NaN.
Object applied(const Interpreter& python, const Object& number, double (*function)(double)) {
    const double given = numberOf(python, number), result = function(given);
    if (!std::isfinite(result) && (std::isfinite(given) || given < 0))
        python.raise(number.repr() + " is outside the function's domain or range");
    return Object::real(result);
}

Object getAttribute(Interpreter& python, const Items& a) {
    if (auto found = python.attribute(a[0], a[1].name())) return std::move(*found);
    if (a.size() < 3) python.fail(a[1].repr() + " of " + a[0].repr() + " is not supported");
    return a[2];
}

Object attributeOf(Interpreter& python, const Object& object, const char* name) {
    return getAttribute(python, {object, Object::string(name)});
}

/// Inductor's `get_arg_value(node, position, keyword)`.
Object argumentValue(Interpreter& python, const Items& a) {
    const Object positional = attributeOf(python, a[0], "args"),
                 named = attributeOf(python, a[0], "kwargs");
    if (numberOf(python, a[1]) < static_cast<double>(positional.items().size()))
        return itemOf(python, positional, a[1]);
    return a.size() > 2 && hasItem(python, named, a[2]) ? itemOf(python, named, a[2]) : Object();
}

/// Inductor's `filter_nodes(nodes, target)`, where a packet stands for its overloads too.
Object nodesCalling(Interpreter& python, const Items& a) {
    Items nodes = python.iterate(a[0]);
    std::erase_if(nodes, [&](const Object& node) {
        const Object target = attributeOf(python, node, "target");
        const bool isPacket =
            a[1].name().starts_with("torch.ops.") && std::ranges::count(a[1].name(), '.') == 3;
        return !target.equals(a[1]) && !(isPacket && target.name().starts_with(a[1].name() + "."));
    });
    return Object::list(std::move(nodes));
}

Object dictFromKeys(Interpreter& python, const Items& a) {
    Items keysAndValues;
    for (const Object& key : python.iterate(a[0]))
        keysAndValues.insert(keysAndValues.end(), {key, a.size() > 1 ? a[1] : Object()});
    return dictOf(python, keysAndValues);
}

struct Entry {
    std::size_t least, most;
    Body body;
};

const std::map<std::string_view, Entry>& functions() {
    using P = Interpreter&;
    using A = const Items&;
    static const std::map<std::string_view, Entry> table{
        {"float", {1, 1, toFloat}},
        {"int", {1, 1, toInt}},
        {"bool", {1, 1, [](P p, A a) { return Object::boolean(p.isTrue(a[0])); }}},
        {"str", {1, 1, [](P p, A a) { return makeString(p, spelled(p, a[0], false)); }}},
        {"repr", {1, 1, [](P p, A a) { return makeString(p, spelled(p, a[0], true)); }}},
        {"abs", {1, 1, absolute}},
        {"round",
         {1, 1,
          [](P p, A a) { return rounded(p, a[0], [](double x) { return std::nearbyint(x); }); }}},
        {"pow", {2, 2, [](P p, A a) { return binary(p, "**", a[0], a[1]); }}},
        {"divmod",
         {2, 2,
          [](P p, A a) {
              return Object::tuple({binary(p, "//", a[0], a[1]), binary(p, "%", a[0], a[1])});
          }}},
        {"isinstance", {2, 2, [](P p, A a) { return Object::boolean(isInstance(p, a[0], a[1])); }}},
        {"getattr", {2, 3, getAttribute}},
        {"hasattr",
         {2, 2,
          [](P p, A a) { return Object::boolean(p.attribute(a[0], a[1].name()).has_value()); }}},
        {"math.sqrt",
         {1, 1, [](P p, A a) { return applied(p, a[0], [](double x) { return std::sqrt(x); }); }}},
        {"math.exp",
         {1, 1, [](P p, A a) { return applied(p, a[0], [](double x) { return std::exp(x); }); }}},
        {"math.log2",
         {1, 1, [](P p, A a) { return applied(p, a[0], [](double x) { return std::log2(x); }); }}},
        {"math.log",
         {1, 2,
          [](P p, A a) {
              const auto log = [](double x) { return std::log(x); };
              const Object natural = applied(p, a[0], log);
              return a.size() > 1 ? binary(p, "/", natural, applied(p, a[1], log)) : natural;
          }}},
        {"math.floor",
         {1, 1, [](P p, A a) { return rounded(p, a[0], [](double x) { return std::floor(x); }); }}},
        {"math.ceil",
         {1, 1, [](P p, A a) { return rounded(p, a[0], [](double x) { return std::ceil(x); }); }}},
        {"dict.fromkeys", {1, 2, dictFromKeys}},
        {"operator.getitem", {2, 2, [](P p, A a) { return subscript(p, a[0], a[1]); }}},
        {"torch._inductor.pattern_matcher.get_arg_value", {2, 3, argumentValue}},
        {"torch._inductor.pattern_matcher.filter_nodes", {2, 2, nodesCalling}},
        {"typing.cast", {2, 2, [](P, A a) { return a[1]; }}},
        {"functools.wraps", {1, 1, [](P, A) { return Object::symbol("functools.cache"); }}},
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

}  // namespace

std::optional<Object> predefined(std::string_view name) {
    if (name == "None") return Object();
    if (name == "True" || name == "False") return Object::boolean(name == "True");
    if (name == "..." || name == "Ellipsis")
        return Object::constant(Argument::verbatim("Ellipsis"));
    if (name == "__name__") return Object::string("patterns");
    if (name == "inf" || name == "nan")
        return Object::real(std::strtod(std::string(name).c_str(), nullptr));
    if (name == "device") return Object::symbol("torch.device");
    if (name.starts_with("auto_functionalized"))
        return Object::symbol("torch.ops.higher_order." + std::string(name));
    // Python's other builtins are known by name, so that using one is not taken for a typing error.
    if (functions().contains(name) || isIterationBuiltin(name) ||
        isAmong(name,
                "slice object staticmethod classmethod property torch operator math functools "
                "bin bytearray bytes callable chr compile complex delattr dir eval exec format "
                "globals hash hex id "
                "input issubclass locals memoryview oct open ord print setattr super type vars "
                "NotImplemented "
                "__file__ __doc__ __package__ __debug__ __import__ Exception AssertionError "
                "AttributeError ImportError "
                "IndexError KeyError NotImplementedError OSError RuntimeError StopIteration "
                "TypeError ValueError "
                "ZeroDivisionError DeprecationWarning FutureWarning UserWarning"))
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
    if (name == "typing.TYPE_CHECKING") return Object::boolean(false);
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
        if (given.size() < found->second.least || given.size() > found->second.most ||
            !arguments.keywords.empty())
            python.fail("these arguments of " + std::string(name) + "() are not supported");
        return found->second.body(python, given);
    }
    if (isIterationBuiltin(name)) return callIterationBuiltin(python, name, arguments);
    if (name.starts_with("dataclasses.")) return callDataclasses(python, name, arguments);
    if (name == "functools.partial") return partial(python, arguments);
    if (isAmong(name, "staticmethod classmethod property") && given.size() == 1 &&
        given[0].as<Function>())
        return decoratedMethod(name, given[0]);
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
    if (object.isString()) return stringMethod(object, name);
    if (auto method = containerMethod(python, object, name)) return method;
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
