// Calls of torch: which overload they mean, and how PyTorch's dispatcher spells their arguments.
// What is not one operator is in resources/decompositions.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/ops/Registry.h"
#include "core/ops/meta/Layouts.h"
#include "core/tracer/InductorFacts.h"
#include "core/tracer/PythonLibrary.h"
#include "core/tracer/Trace.h"

namespace fxlens {

namespace embedded {
std::string_view tracedTensors();
std::string_view tracedViews();
std::string_view tracedArithmetic();
std::string_view tracedNorms();
std::string_view tracedMatmuls();
}  // namespace embedded

namespace python {
namespace {

using Kind = Object::Kind;

/// One of the functions in resources/decompositions, or null.
const Object* definition(std::string_view prefix, std::string_view name) {
    struct File {
        explicit File(std::string_view text)
            : module(parseModule(text)), scope(python.runModule(module, true)) {}
        std::vector<Clause> module;
        Interpreter python;
        std::shared_ptr<Scope> scope;
    };
    static const std::array<File, 5> files{
        File(embedded::tracedTensors()), File(embedded::tracedViews()),
        File(embedded::tracedArithmetic()), File(embedded::tracedNorms()),
        File(embedded::tracedMatmuls())};
    const std::string key = std::string(prefix) + std::string(name);
    for (const File& file : files)
        if (const auto found = file.scope->names.find(key);
            found != file.scope->names.end() && found->second.native())
            return &found->second;
    return nullptr;
}

/// The value as the dispatcher passes it on, if it is of the type. With `loose`, a number may stand
/// for a tensor.
std::optional<Object> coerce(const Object& value, std::string_view type, bool loose) {
    const auto onlyIf = [&](bool fits) { return fits ? std::optional(value) : std::nullopt; };
    if (type.ends_with('?'))
        return value.isNone() ? value : coerce(value, type.substr(0, type.size() - 1), loose);
    if (type.ends_with(']')) {
        if (value.kind() == Kind::Range) return coerce(Object::list(value.items()), type, loose);
        if (!value.isSequence() && type.ends_with("[]")) return std::nullopt;
        Object::Items items = value.isSequence() ? value.items() : Object::Items{value};
        const std::size_t open = type.rfind('[');
        if (!value.isSequence() && type[open + 1] > '1')
            items.resize(static_cast<std::size_t>(type[open + 1] - '0'), value);
        for (Object& item : items) {
            auto fitted = coerce(item, type.substr(0, open), loose);
            if (!fitted) return std::nullopt;
            item = std::move(*fitted);
        }
        return Object::list(std::move(items));
    }
    const bool scalar = value.isNumber() || value.kind() == Kind::Size;
    const bool flag = value.argument().kind() == Argument::Kind::Bool;
    if (type == "Tensor") return onlyIf(value.isTensor() || (loose && scalar));
    if (type == "Scalar") return onlyIf(scalar);
    if (type == "int" || type == "SymInt") return onlyIf(value.asSize() && !flag);
    if (type == "bool") return onlyIf(flag);
    if (type == "str") return onlyIf(value.isString());
    if (type == "float")
        return value.isNumber() ? std::optional(Object::real(*value.argument().asNumber()))
                                : std::nullopt;
    if (type == "Device" && value.isString()) return Object::constant(deviceNamed(value.name()));
    return onlyIf(value.kind() == Kind::Constant && !value.isNone() && !scalar &&
                  !value.isString());
}

/// All that may be positional is, and defaults at the end are left out.
std::optional<Call> bind(Interpreter& python, const Operator& op, Arguments given, bool loose) {
    const auto& parameters = op.schema.parameters;
    auto& positional = given.positional;
    const auto slots = static_cast<std::size_t>(
        std::ranges::count(parameters, false, &Schema::Parameter::keywordOnly));
    // x.view(2, 3) means x.view([2, 3]).
    if (slots == 2 && parameters[1].type.ends_with("[]") && positional.size() >= 2 &&
        positional[1].asSize())
        positional = {positional[0], Object::list({positional.begin() + 1, positional.end()})};

    // Objects are no Arguments, so each is bound as a node that has its place in `objects`.
    Object::Items objects;
    const auto standIn = [&](Object object) {
        objects.push_back(std::move(object));
        return Argument(static_cast<NodeId>(objects.size() - 1));
    };
    Call written;
    std::ranges::transform(positional, std::back_inserter(written.args), standIn);
    for (const auto& [key, value] : given.keywords)
        written.kwargs.push_back(Argument::keyword(key, standIn(value)));
    const auto bound = BoundArguments::bind(op.schema, written, Schema::Caller::Python);
    if (!bound) return std::nullopt;

    Call call{Op::CallFunction, "torch.ops." + op.name};
    std::size_t needed = 0;
    for (const Schema::Parameter& parameter : parameters) {
        Argument argument = (*bound)[parameter.name.text()];
        if (argument.node() != NodeId::None) {
            const auto value = coerce(objects[indexOf(argument.node())], parameter.type, loose);
            if (!value) return std::nullopt;
            argument = python.trace().argumentOf(python, *value);
        } else if (!parameter.defaultValue) {
            return std::nullopt;
        }
        const bool usual =
            parameter.defaultValue && equalInPython(argument, *parameter.defaultValue) &&
            (parameter.type != "Scalar" || argument.kind() == parameter.defaultValue->kind());
        if (!parameter.keywordOnly) {
            call.args.push_back(std::move(argument));
            if (!usual) needed = call.args.size();
        } else if (!usual) {
            call.kwargs.push_back(Argument::keyword(parameter.name, std::move(argument)));
        }
    }
    call.args.resize(needed);
    return call;
}

/// PyTorch passes numbers to the tensor overloads of these.
bool wrapsNumbers(std::string_view packet) {
    if (packet.ends_with('_')) packet.remove_suffix(1);
    return packet == "aten.add" || packet == "aten.sub" || packet == "aten.mul" ||
           packet == "aten.div";
}

/// `name` is "aten.add" or "aten.add.Tensor".
Object emitOperator(Interpreter& python, std::string_view name, const Arguments& arguments,
                    bool mayBeDecomposed) {
    const auto parts = split(name, '.');
    if (parts.size() != 2 && parts.size() != 3)
        python.fail(fmt::format("torch.ops.{} is not an operator", name));
    const bool named = parts.size() == 3 || parts[0] == "higher_order";
    Call plain{Op::CallFunction, "torch.ops." + std::string(name) + (named ? "" : ".default")};
    std::vector<const Operator*> candidates = pureOverloadsOf(name);
    if (named && operatorOf(plain)) candidates = {operatorOf(plain)};
    if (candidates.empty()) {
        if (parts[0] == "aten" || parts[0] == "prims")
            python.fail(fmt::format("there is no operator {}", name));
        for (const Object& value : arguments.positional)
            plain.args.push_back(python.trace().argumentOf(python, value));
        for (const auto& [key, value] : arguments.keywords)
            plain.kwargs.push_back(
                Argument::keyword(key, python.trace().argumentOf(python, value)));
        return python.trace().addCall(python, std::move(plain));
    }
    if (wrapsNumbers(name))
        std::erase_if(candidates, [](const Operator* op) { return contains(op->name, ".Scalar"); });
    for (const Operator* op : candidates) {
        auto call = bind(python, *op, arguments, named || wrapsNumbers(name));
        if (!call) continue;
        if (!mayBeDecomposed && python.trace().purpose() == Trace::Purpose::Search &&
            isDecomposed(op->name))
            python.fail(
                fmt::format("PyTorch takes {} apart when it traces, and fxlens does not know how; "
                            "write the operators that the graph shows",
                            op->name));
        return python.trace().addCall(python, std::move(*call));
    }
    python.raise(fmt::format("the arguments do not fit {}{}", name,
                             candidates.size() == 1 ? candidates[0]->schema.signature : ""));
}

Object callDefinition(Interpreter& python, const Object& function, Arguments arguments) {
    if (auto input = arguments.take("input"))
        arguments.positional.insert(arguments.positional.begin(), std::move(*input));
    return python.call(function, std::move(arguments));
}

const TensorMeta& metaOf(const Interpreter& python, const Object& tensor) {
    if (!tensor.value().tensor())
        python.raise("the dtype and shape of a tensor are needed, and not known");
    return *tensor.value().tensor();
}

/// The functions that the definitions import from torch._fxlens, which is only a name.
Object intrinsic(Interpreter& python, std::string_view name, Arguments& arguments) {
    if (const Object* shared = definition({}, name))
        return python.call(*shared, std::move(arguments));
    if (name == "tracing")
        return Object::boolean(python.trace().purpose() != Trace::Purpose::Scratch);
    if (name == "searching")
        return Object::boolean(python.trace().purpose() == Trace::Purpose::Search);
    if (name == "is_known")
        return Object::boolean(std::ranges::all_of(
            arguments.positional, [](const Object& x) { return x.value().tensor() != nullptr; }));
    if (arguments.positional.empty()) python.raise("an argument is missing");
    const Object first = arguments.positional.at(0);
    if (name == "refuse") python.fail(first.name());
    if (name == "viewable") {
        const TensorMeta& tensor = metaOf(python, first);
        if (!tensor.stride) python.raise("the file does not give the tensor's strides");
        Sizes shape;
        for (const Object& item : arguments.positional.back().items()) {
            const auto size = item.asSize();
            if (!size) python.raise(item.repr() + " is no size");
            shape.push_back(*size);
        }
        return Object::boolean(meta::viewStrides(tensor, shape).has_value());
    }
    if (name == "single")
        return Object::real(static_cast<float>(first.argument().asNumber().value_or(0)));
    arguments.positional.erase(arguments.positional.begin());
    return emitOperator(python, withoutPrefix(first.name(), "torch.ops."), arguments, true);
}

Object device(Interpreter& python, Arguments& arguments) {
    const Object::Items given = python.unpack("device", std::move(arguments), {"type", "index"}, 1);
    if (!given[0].isString()) return given[0];
    return Object::constant(
        deviceNamed(given[0].name() + (given[1].isNone() ? "" : ":" + given[1].repr())));
}

}  // namespace

std::optional<Object> callTorch(Interpreter& python, std::string_view name, Arguments& arguments) {
    if (name.starts_with("torch._fxlens."))
        return intrinsic(python, name.substr(name.rfind('.') + 1), arguments);
    if (name == "torch.device") return device(python, arguments);
    if (name == "torch.library.custom_op" && !arguments.positional.empty()) {
        const auto parts = split(arguments.positional[0].name(), ':');
        if (parts.size() != 3) python.raise("an operator is named like 'library::name'");
        return builtin("custom_op",
                       [op = Object::symbol(fmt::format("torch.ops.{}.{}", parts[0], parts[2]))](
                           Interpreter&, const Arguments&) { return op; });
    }
    if (name.starts_with("torch.ops.")) {
        const std::string_view op = withoutPrefix(name, "torch.ops.");
        const auto parts = split(op, '.');
        // The definitions know nothing of mm.dtype, bmm.out and their like.
        const bool usual = parts.size() < 3 || !parts[1].ends_with("mm") || parts[2] == "default";
        const Object* defined =
            parts.size() > 1 && parts[0] == "aten" && usual ? definition("op_", parts[1]) : nullptr;
        return defined ? callDefinition(python, *defined, std::move(arguments))
                       : emitOperator(python, op, arguments, false);
    }
    const std::size_t dot = name.rfind('.');
    if (name.starts_with("torch._higher_order_ops.") &&
        name.substr(dot).starts_with(".auto_functionalized"))
        return emitOperator(python, "higher_order" + std::string(name.substr(dot)), arguments,
                            false);
    for (const std::string_view module : {"torch", "torch.nn.functional", "torch.Tensor",
                                          "torch._C._nn", "torch.cuda", "torch.linalg"})
        if (name.substr(0, dot) == module)
            return callFunction(python, name.substr(dot + 1), std::move(arguments));
    return std::nullopt;
}

Object callFunction(Interpreter& python, std::string_view name, Arguments arguments) {
    if (auto axis = arguments.take("axis"))
        arguments.keywords.emplace_back("dim", std::move(*axis));
    if (auto dtype = name.ends_with("mm") ? arguments.take("out_dtype") : std::nullopt) {
        arguments.keywords.emplace_back("out_dtype", std::move(*dtype));
        return emitOperator(python, "aten." + std::string(name), arguments, false);
    }
    for (const std::string_view prefix : {"api_", "op_"})
        if (const Object* defined = definition(prefix, name))
            return callDefinition(python, *defined, std::move(arguments));
    const std::string packet = "aten." + std::string(name);
    if (pureOverloadsOf(packet).empty())
        python.fail(fmt::format("torch's {}() is not supported", name));
    return emitOperator(python, packet, arguments, false);
}

std::optional<Object> tensorAttribute(Interpreter& python, const Object& tensor,
                                      std::string_view name) {
    if (name == "shape") return Object::sizes(metaOf(python, tensor).shape);
    if (name == "dtype")
        return Object::constant(
            Argument::verbatim("torch." + std::string(infoOf(metaOf(python, tensor).dtype).name)));
    if (name == "device") {
        const Name where = metaOf(python, tensor).device;
        if (where.empty() && python.trace().purpose() == Trace::Purpose::Scratch)
            python.raise("the file does not give the tensor's device");
        return Object::constant(deviceNamed(where.empty() ? "cpu" : where.text()));
    }
    if (name == "_strides") {
        const TensorMeta& meta = metaOf(python, tensor);
        if (!meta.stride) python.raise("the file does not give the tensor's strides");
        return Object::sizes(*meta.stride);
    }
    if (const Object* property = definition("property_", name))
        return python.call(*property, {{tensor}});
    if (!definition("api_", name) && !definition("op_", name) &&
        pureOverloadsOf("aten." + std::string(name)).empty())
        return std::nullopt;
    return builtin("the method " + std::string(name),
                   [tensor, method = std::string(name)](Interpreter& caller, Arguments arguments) {
                       // x.where(condition, y) is torch.where(condition, x, y).
                       const bool second = method == "where" && !arguments.positional.empty();
                       arguments.positional.insert(arguments.positional.begin() + (second ? 1 : 0),
                                                   tensor);
                       return callFunction(caller, method, std::move(arguments));
                   });
}

}  // namespace python
}  // namespace fxlens
