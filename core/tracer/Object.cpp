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
    object.store_ = std::make_shared<Store>(Store{std::move(items)});
    if (object.weight() > kMaxWeight)
        throw std::length_error("a list may hold 100000 values, 50 levels deep");
    return object;
}

std::uint32_t Object::weight() const {
    std::uint32_t total = 0;
    addWeight(total, 0);
    return total;
}

void Object::addWeight(std::uint32_t& total, std::uint32_t depth) const {
    total += depth > kMaxDepth ? kMaxWeight : 1;
    if (!store_) return;
    // What has no order is compared by searching.
    const std::size_t count = store_->items.size() / (kind_ == Kind::Dict ? 2 : 1);
    if (kind_ == Kind::Dict || kind_ == Kind::Set)
        total += static_cast<std::uint32_t>(std::min<std::size_t>(count * count / 64, kMaxWeight));
    for (const Object& item : store_->items) {
        if (total > kMaxWeight) return;
        item.addWeight(total, depth + 1);
    }
}

void Object::claim(const Interpreter* owner) const {
    if (isMutable() && store_.use_count() == 1 && !store_->owner) store_->owner = owner;
}

void Object::loseItems(const Interpreter* owner, const InputError& why) const {
    if (store_ && store_->owner == owner) store_->lost = why;
    for (const Object& item : items()) item.loseItems(owner, why);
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
    return store_ ? store_->items : none;
}

std::optional<Sym> Object::asSize() const {
    if (kind_ == Kind::Size) return *value_.scalar();
    if (argument_.kind() == Argument::Kind::Bool) return argument_.asNumber() != 0.0 ? 1 : 0;
    return argument_.asInteger();
}

bool Object::equals(const Object& other) const {
    if (kind_ == Kind::Size || other.kind_ == Kind::Size) return asSize() == other.asSize();
    const auto isUnordered = [](Kind kind) { return kind == Kind::Set || kind == Kind::Keys; };
    if (kind_ != other.kind_ && !(isUnordered(kind_) && isUnordered(other.kind_))) {
        const auto mine = native_ ? native_->asTuple() : std::nullopt;
        if (mine) return mine->equals(other);
        return other.native_ && other.native_->asTuple() && other.equals(*this);
    }
    if (native_) return native_->equals(*other.native_);
    if (kind_ == Kind::Values) return store_ == other.store_;
    if (!store_) return trace_ == other.trace_ && equalInPython(argument_, other.argument_);
    const Items &mine = items(), &theirs = other.items();
    if (std::ranges::equal(mine, theirs, &Object::equals)) return true;
    if (mine.size() != theirs.size() || (kind_ != Kind::Dict && !isUnordered(kind_))) return false;
    const std::size_t step = kind_ == Kind::Dict ? 2 : 1;
    for (std::size_t i = 0; i < mine.size(); i += step) {
        std::size_t k = 0;
        while (k < theirs.size() && !mine[i].equals(theirs[k])) k += step;
        if (k == theirs.size() || (step == 2 && !mine[i + 1].equals(theirs[k + 1]))) return false;
    }
    return true;
}

bool Object::isSameAs(const Object& other) const {
    if (store_ || other.store_) return store_ == other.store_;
    // A node of the graph is made anew each time that it is named.
    if (native_ && other.native_ && native_->hasIdentity()) return native_ == other.native_;
    return argument_.kind() == other.argument_.kind() && equals(other);
}

std::string Object::repr() const {
    switch (kind_) {
        case Kind::Constant:
        case Kind::Symbol: return abbreviated(printArgument(Graph(), argument_), 80);
        case Kind::Size: return value_.scalar()->text();
        case Kind::Tensor: return "a tensor";
        case Kind::Dict: return "a dict";
        case Kind::Set: return "a set";
        case Kind::Slice: return "a slice";
        case Kind::Native: return native_->repr();
        default: break;
    }
    if (weight() > kMaxWeight) return "a list";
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
