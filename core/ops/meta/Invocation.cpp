#include "core/ops/meta/Invocation.h"

#include <algorithm>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ops/meta/Overloads.h"

namespace fxlens::meta {
namespace {

using Kind = Argument::Kind;

/// Above the numbers that PyTorch gives, so that the two never clash.
constexpr std::size_t kFirstUnbacked = 1000;

bool isExpression(const Argument& argument) {
    return argument.kind() == Kind::Verbatim && !argument.name().text().starts_with("torch.") &&
           argument.name().text() != "Ellipsis";
}

}  // namespace

std::string unbackedNumber(NodeId node) { return std::to_string(kFirstUnbacked + indexOf(node)); }

bool Invocation::bind(const Overload& overload, const Call& call, Fit fit) {
    const auto& parameters = overload.schema->parameters;
    if (parameters.size() > kMaxParameters) return false;
    overload_ = &overload;
    std::fill_n(arguments_.begin(), parameters.size(), nullptr);

    std::size_t given = call.args.size();
    const std::size_t last = overload.positionalCount - 1;
    const bool gathers = fit != Fit::Any && !overload.gathers.empty() && given > last &&
                         fits(call.args[last], overload.gathers, Fit::Exact);
    if (gathers) {
        gathered_ = Argument::list(
            {call.args.begin() + static_cast<std::ptrdiff_t>(last), call.args.end()});
        arguments_[last] = &gathered_;
        given = last;
    }
    if (given > overload.positionalCount ||
        !overload.schema->bind({call.args.data(), given}, call.kwargs, arguments_,
                               Schema::Caller::Python))
        return false;
    for (std::size_t i = 0; fit != Fit::Any && i < parameters.size(); ++i) {
        const auto& defaultValue = parameters[i].defaultValue;
        if (defaultValue && arguments_[i] == &*defaultValue) continue;
        if (!fits(*arguments_[i], parameters[i].type, fit)) return false;
    }
    return true;
}

bool Invocation::fits(const Argument& argument, std::string_view type, Fit fit) const {
    if (type == "Any") return true;
    if (argument.isNone()) return type.ends_with('?');
    if (type.ends_with('?')) type.remove_suffix(1);
    const Value& known = value(argument);
    if (type.ends_with(']')) {
        const std::string_view item = type.substr(0, type.rfind('['));
        if (!argument.isSequence())
            return known.list() || (!type.ends_with("[]") && fits(argument, item, fit));
        return std::ranges::all_of(argument.items(),
                                   [&](const Argument& each) { return fits(each, item, fit); });
    }
    const bool symbolic = known.scalar() || isExpression(argument);
    const bool number = symbolic || argument.asNumber();
    if (type == "Tensor") return known.tensor() || (fit == Fit::NumbersAsTensors && number);
    if (type == "int" || type == "SymInt") return symbolic || argument.asInteger();
    if (type == "Scalar" || type == "float")
        return number || (fit == Fit::NumbersAsTensors && known.tensor() &&
                          overload_->parameterNames[0] != "a");
    if (type == "bool") return argument.kind() == Kind::Bool || known.scalar();
    if (type == "str") return argument.kind() == Kind::String;
    if (type == "ScalarType") return dtypeIn(argument).has_value();
    if (type == "Device")
        return argument.kind() == Kind::String || argument.kind() == Kind::Construct;
    return (type == "MemoryFormat" || type == "Layout") && argument.kind() == Kind::Verbatim;
}

std::string_view Invocation::name() const { return overload_->name; }
std::size_t Invocation::parameterCount() const { return overload_->parameterNames.size(); }

std::string_view Invocation::parameterName(int position) const {
    return overload_->parameterNames.at(static_cast<std::size_t>(position));
}

std::string_view Invocation::parameterType(int position) const {
    return overload_->schema->parameters.at(static_cast<std::size_t>(position)).type;
}

const Argument& Invocation::operator[](Key key) const {
    static const Argument none;
    const auto& names = overload_->parameterNames;
    const std::size_t position =
        key.name.empty()
            ? key.position
            : static_cast<std::size_t>(std::ranges::find(names, key.name) - names.begin());
    return position < names.size() ? *arguments_[position] : none;
}

const Value& Invocation::value(const Argument& argument) const {
    static const Value unknown;
    return argument.node() == NodeId::None ? unknown : valueOf_(argument.node());
}

const Tensor& Invocation::tensor(Key key) const {
    const Tensor* found = tensorIf(key);
    if (!found) throw Underivable();
    return *found;
}

const Tensor* Invocation::tensorIf(const Argument& argument) const {
    return argument.node() == NodeId::None ? nullptr : withKnownStrides(valueOf_(argument.node()));
}

const Tensor* Invocation::withKnownStrides(const Value& value) const {
    const Tensor* tensor = value.tensor();
    // A subclass such as DTensor has rules of its own.
    if (tensor ? !value.annotation().empty() : !value.isKnown()) throw Underivable();
    if (!tensor || (tensor->stride && tensor->stride->size() == rank(*tensor))) return tensor;
    return &assumed_.emplace_front(inFormat(*tensor, Format::Contiguous));
}

std::vector<const Tensor*> Invocation::optionalTensors(Key key) const {
    const Argument& argument = (*this)[key];
    std::vector<const Tensor*> found;
    if (const Value::List* items = value(argument).list())
        for (const Value& item : *items) found.push_back(withKnownStrides(item));
    else if (!argument.isSequence())
        throw Underivable();
    for (const Argument& item : argument.items()) found.push_back(tensorIf(item));
    return found;
}

std::vector<const Tensor*> Invocation::tensors(Key key) const {
    std::vector<const Tensor*> found = optionalTensors(key);
    require(!found.empty(), "the list of tensors is empty");
    if (std::ranges::count(found, nullptr) > 0) throw Underivable();
    return found;
}

Sym Invocation::size(const Argument& argument) const {
    if (const auto integer = argument.asInteger()) return *integer;
    if (argument.kind() == Kind::Bool) return argument.asNumber() == 1.0 ? 1 : 0;
    if (const Sym* scalar = value(argument).scalar()) return *scalar;
    if (!isExpression(argument)) throw Underivable();
    try {
        return parseSym(argument.name().text()).substitute(bindings_);
    } catch (const InputError&) {
        throw Underivable();
    }
}

Sizes Invocation::sizes(Key key) const {
    const Argument& argument = (*this)[key];
    Sizes found;
    found.reserve(argument.items().size());
    if (argument.isSequence()) {
        for (const Argument& item : argument.items()) found.push_back(size(item));
    } else if (const Value::List* items = value(argument).list()) {
        for (const Value& item : *items) {
            if (!item.scalar()) throw Underivable();
            found.push_back(*item.scalar());
        }
    } else if (!argument.isNone()) {
        found.push_back(size(argument));
    }
    return found;
}

Sizes Invocation::sizes(Key key, std::size_t count) const {
    Sizes found = sizes(key);
    if (found.size() == 1) found.resize(count, Sym(found[0]));
    require(found.size() == count, "{} should have {} items", found, count);
    return found;
}

std::int64_t Invocation::integer(Key key) const {
    if (const auto constant = size(key).constant()) return *constant;
    throw Underivable();
}

std::vector<std::int64_t> Invocation::integers(Key key) const {
    std::vector<std::int64_t> found;
    for (const Sym& item : sizes(key)) {
        const auto constant = item.constant();
        if (!constant) throw Underivable();
        found.push_back(*constant);
    }
    return found;
}

Dims Invocation::dims(Key key, std::size_t rank) const {
    const Sizes given = sizes(key);
    Dims found;
    found.reserve(given.size());
    for (const Sym& item : given) {
        const auto constant = item.constant();
        if (!constant) throw Underivable();
        const std::size_t d = wrap(*constant, rank);
        require(std::ranges::count(found, d) == 0, "dimension {} is named twice", d);
        found.push_back(d);
    }
    return found;
}

double Invocation::number(Key key) const {
    if (const auto given = (*this)[key].asNumber()) return *given;
    return static_cast<double>(integer(key));
}

DType Invocation::dtype(DType defaultValue, Key key) const {
    const Argument& argument = (*this)[key];
    if (argument.isNone()) return defaultValue;
    // Schemas spell the default of int64 as its number.
    if (argument.asInteger() == 4) return DType::Int64;
    if (const auto named = dtypeIn(argument)) return *named;
    throw Underivable();
}

Name Invocation::device(Name defaultValue, Key key) const {
    const Argument& argument = (*this)[key];
    if (argument.isNone()) return defaultValue;
    std::string type(argument.kind() == Kind::String ? text(key) : "");
    std::optional<std::int64_t> index;
    for (const Argument& item : argument.items()) {
        const Argument& part = item.kind() == Kind::Keyword ? item.items()[0] : item;
        if (part.kind() == Kind::String) type = part.name().text();
        if (part.asInteger()) index = part.asInteger();
    }
    if (type.empty() || type == "cpu" || type == "meta" || contains(type, ":")) return type;
    if (!index && defaultValue.text().starts_with(type + ":")) return defaultValue;
    return type + ":" + std::to_string(index.value_or(0));
}

Format Invocation::format(Format defaultValue) const {
    const std::string_view named = text("memory_format");
    if (contains(named, "channels_last")) return Format::ChannelsLast;
    if (contains(named, "preserve")) return Format::Preserve;
    return contains(named, "contiguous") ? Format::Contiguous : defaultValue;
}

DType Invocation::dtypeOfNumber(const Argument& argument) const {
    if (argument.kind() == Kind::Bool) return DType::Bool;
    if (argument.kind() == Kind::Int) return DType::Int64;
    if (argument.kind() == Kind::Float) return DType::Float32;
    if (const Tensor* tensor = value(argument).tensor()) return tensor->dtype;
    const std::string& spelling = argument.name().text();
    if (spelling == "complex" || spelling.ends_with('j') || spelling.ends_with("j)"))
        return DType::Complex64;
    const std::string expression = size(argument).text();
    const auto mentions = [&](std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(words, [&](auto word) { return contains(expression, word); });
    };
    if (mentions({"<", ">", "Eq(", "Ne(", "True)", "False"}) || expression == "True")
        return DType::Bool;
    const bool real = mentions({".", "Float", "TrueDiv", "zf", "zuf", "OpaqueUnaryFn", "e-"});
    return real && !mentions({"ToInt("}) ? DType::Float32 : DType::Int64;
}

Sym Invocation::unbacked(std::string_view prefix) const {
    if (self_ == NodeId::None) throw Underivable();
    std::string name = std::string(prefix) + unbackedNumber(self_);
    if (unbackedCount_++ > 0) name += "00000" + std::to_string(unbackedCount_);
    return Sym::symbol(name);
}

Derived Invocation::finish(Result result) const {
    if (auto* tensor = std::get_if<Tensor>(&result)) return {finish(std::move(*tensor), 0), flops_};
    if (auto* passed = std::get_if<Value>(&result)) return {std::move(*passed), flops_};
    Value::List items;
    for (std::optional<Tensor>& item : std::get<Results>(result))
        items.push_back(item ? finish(std::move(*item), items.size()) : Value());
    return {std::move(items), flops_};
}

Value Invocation::finish(Tensor tensor, std::size_t index) const {
    const bool isNew = tensor.storage == kNewStorage;
    if (isNew)
        tensor.storage =
            self_ == NodeId::None ? std::nullopt : std::optional(storageOwnedBy(self_, index));
    if (!tensor.stride) {
        tensor.stride = contiguousStrides(tensor.shape);
    } else if (tensor.stride->size() != rank(tensor)) {
        tensor.stride.reset();
    } else if (!assumed_.empty()) {
        if (!tensor.shape.empty()) tensor.stride.reset();
        if (!isNew || mayCopy_) tensor.offset.reset();
        if (mayCopy_) tensor.storage.reset();
    }
    return tensor;
}

}  // namespace fxlens::meta
