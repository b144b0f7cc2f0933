#include "core/tracer/Object.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/tracer/Interpreter.h"

namespace fxlens::python {
namespace {

class Builtin : public Native {
public:
    using Body = std::function<Object(Interpreter&, Arguments)>;
    Builtin(std::string name, Body body) : name_(std::move(name)), body_(std::move(body)) {}

    std::string repr() const override { return name_; }
    Object call(Interpreter& python, Arguments arguments) override {
        return body_(python, std::move(arguments));
    }

private:
    std::string name_;
    Body body_;
};

}  // namespace

Object Object::constant(Argument value) {
    Object object;
    object.argument_ = std::move(value);
    return object;
}

Object Object::symbol(Name name) {
    Object object = constant(Argument::verbatim(name));
    object.kind_ = Kind::Symbol;
    return object;
}

Object Object::size(const Sym& size) {
    return size.constant() ? integer(*size.constant()) : traced(size);
}

Object Object::sizes(const Sizes& sizes) {
    Items items;
    std::ranges::transform(sizes, std::back_inserter(items), size);
    return tuple(std::move(items));
}

Object Object::traced(Value value, NodeId id, std::uint64_t trace) {
    Object object = constant(id);
    object.kind_ = value.scalar() ? Kind::Size : Kind::Tensor;
    object.value_ = std::move(value);
    object.trace_ = trace;
    return object;
}

Object Object::container(Kind kind, Items items) {
    Object object;
    object.kind_ = kind;
    for (const Object& item : items) {
        object.weight_ += item.weight_;
        object.depth_ = std::max(object.depth_, item.depth_ + 1);
        if (object.weight_ > kMaxWeight || object.depth_ > kMaxDepth)
            throw std::length_error("a list may hold 100000 values, 50 levels deep");
    }
    object.items_ = std::make_shared<const Items>(std::move(items));
    return object;
}

Object Object::from(const Argument& argument, const std::function<Object(NodeId)>& node) {
    if (argument.node() != NodeId::None) return node(argument.node());
    const bool dict = argument.kind() == Argument::Kind::Dict;
    if (!argument.isSequence() && !dict) return constant(argument);
    Items items;
    for (const Argument& item : argument.items()) items.push_back(from(item, node));
    return container(dict                                      ? Kind::Dict
                     : argument.kind() == Argument::Kind::List ? Kind::List
                                                               : Kind::Tuple,
                     std::move(items));
}

const Object::Items& Object::items() const {
    static const Items none;
    return items_ ? *items_ : none;
}

std::optional<Sym> Object::asSize() const {
    if (kind_ == Kind::Size) return *value_.scalar();
    if (argument_.kind() == Argument::Kind::Bool) return argument_.asNumber() != 0.0 ? 1 : 0;
    return argument_.asInteger();
}

bool Object::equals(const Object& other) const {
    if (kind_ == Kind::Size || other.kind_ == Kind::Size) return asSize() == other.asSize();
    if (kind_ != other.kind_) return false;
    if (native_) return native_->equals(*other.native_);
    return trace_ == other.trace_ && equalInPython(argument_, other.argument_) &&
           std::ranges::equal(items(), other.items(), &Object::equals);
}

std::string Object::repr() const {
    switch (kind_) {
        case Kind::Constant:
        case Kind::Symbol: return abbreviated(printArgument(Graph(), argument_), 80);
        case Kind::Size: return value_.scalar()->text();
        case Kind::Tensor: return "a tensor";
        case Kind::Dict: return "a dict";
        case Kind::Slice: return "a slice";
        case Kind::Native: return native_->repr();
        default: break;
    }
    const std::string inside = abbreviated(joined(items(), ", ", &Object::repr), 80);
    return kind_ == Kind::List ? "[" + inside + "]" : "(" + inside + ")";
}

std::optional<Object> Arguments::take(Name keyword) {
    const auto found = std::ranges::find(keywords, keyword, &std::pair<Name, Object>::first);
    if (found == keywords.end()) return std::nullopt;
    Object value = std::move(found->second);
    keywords.erase(found);
    return value;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides consume their arguments
Object Native::call(Interpreter& python, Arguments /*arguments*/) {
    python.fail(repr() + " cannot be called");
}

Object Native::item(Interpreter& python, const Object& /*key*/) {
    python.fail(repr() + " has no items");
}

void Native::setItem(Interpreter& python, const Object& /*key*/, const Object& /*value*/) {
    python.fail(repr() + " cannot be changed");
}

bool Native::hasItem(Interpreter& python, const Object& /*key*/) {
    python.fail(repr() + " has no items");
}

Object builtin(std::string name, std::function<Object(Interpreter&, Arguments)> body) {
    return {std::make_shared<Builtin>(std::move(name), std::move(body))};
}

}  // namespace fxlens::python
