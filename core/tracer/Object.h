#pragma once

#include <functional>

#include "core/base/Diagnostic.h"
#include "core/ir/Node.h"

namespace fxlens::python {

class Interpreter;
class Native;

/// A value of the Python that pattern files are written in. Cheap to copy: the copies of a
/// container share its items.
class Object {
public:
    enum class Kind : std::uint8_t {
        Constant,  ///< None, a bool, a number, a string, a dtype, a device or the like
        Symbol,    ///< a module, function or operator that is known only by its dotted `name()`
        Size,      ///< a symbolic size
        Tensor,
        List,
        Tuple,
        Dict,  ///< `items()` holds keys and values in turn
        Set,
        Range,
        Keys,    ///< a dict's keys or items, as they were
        Values,  ///< a dict's values, as they were
        Slice,   ///< `items()` holds start, stop and step
        Native,
    };
    using Items = std::vector<Object>;

    /// A container holds at most this many values, nested ones included, this deep.
    static constexpr std::uint32_t kMaxWeight = 100'000;
    static constexpr std::uint32_t kMaxDepth = 50;

    Object() = default;
    Object(std::shared_ptr<Native> native) : kind_(Kind::Native), native_(std::move(native)) {}

    static Object constant(Argument value);
    static Object boolean(bool value) { return constant(Argument::boolean(value)); }
    static Object integer(std::int64_t value) { return constant(Argument::integer(value)); }
    static Object real(double value) { return constant(Argument::real(value)); }
    static Object string(Name text) { return constant(Argument::string(text)); }
    static Object symbol(Name name);
    /// An integer if the size is constant.
    static Object size(const Sym& size);
    static Object sizes(const Sizes& sizes);
    /// A tensor or a size, as node `id` of the trace with that number. Trace 0 is no trace.
    static Object traced(Value value, NodeId id = NodeId::None, std::uint64_t trace = 0);
    /// Throws std::length_error past the limits above.
    static Object container(Kind kind, Items items);
    static Object list(Items items) { return container(Kind::List, std::move(items)); }
    static Object tuple(Items items) { return container(Kind::Tuple, std::move(items)); }
    /// With `node` for each node that the argument mentions.
    static Object from(const Argument& argument, const std::function<Object(NodeId)>& node);

    Kind kind() const { return kind_; }
    bool isNone() const { return kind_ == Kind::Constant && argument_.isNone(); }
    bool isTensor() const { return kind_ == Kind::Tensor; }
    bool isSequence() const { return kind_ == Kind::List || kind_ == Kind::Tuple; }
    bool isContainer() const { return store_ && kind_ != Kind::Slice; }
    bool isMutable() const {
        return kind_ == Kind::List || kind_ == Kind::Dict || kind_ == Kind::Set;
    }
    bool isString() const { return argument_.kind() == Argument::Kind::String; }
    bool isNumber() const { return argument_.asNumber().has_value(); }

    /// The constant, or the node of a tensor.
    const Argument& argument() const { return argument_; }
    /// Of a string, a symbol or a dtype.
    const std::string& name() const { return argument_.name().text(); }
    const Value& value() const { return value_; }
    std::uint64_t trace() const { return trace_; }
    const Items& items() const;
    /// What comparing it may cost. Past either limit above, it is more than kMaxWeight.
    std::uint32_t weight() const;
    /// An integer, a bool or a symbolic size.
    std::optional<Sym> asSize() const;
    Native* native() const { return native_.get(); }
    template <class Type>
    Type* as() const {
        return dynamic_cast<Type*>(native_.get());
    }

    /// Python's `==`, where what cannot be proved is false.
    bool equals(const Object& other) const;
    /// Python's `is`.
    bool isSameAs(const Object& other) const;
    /// Short, for messages.
    std::string repr() const;

private:
    friend class Interpreter;

    struct Store {
        Items items;
        const Interpreter* owner = nullptr;  ///< No other may change the items.
        bool changed = false;
        /// Why a statement that may have changed the items was not run.
        std::optional<InputError> lost;
    };

    void addWeight(std::uint32_t& total, std::uint32_t depth) const;
    /// Gives a container that nothing else holds yet to the interpreter.
    void claim(const Interpreter* owner) const;
    void loseItems(const Interpreter* owner, const InputError& why) const;

    Kind kind_ = Kind::Constant;
    std::uint64_t trace_ = 0;
    Argument argument_;
    Value value_;
    std::shared_ptr<Store> store_;
    std::shared_ptr<Native> native_;
};

struct Arguments {
    Object::Items positional;
    std::vector<std::pair<Name, Object>> keywords;

    /// Removes a keyword argument and returns it.
    std::optional<Object> take(Name keyword);
};

/// An object with behaviour of its own: a function, a pattern, a match. What it does not override
/// is an error at the line that tries it.
class Native {
public:
    Native() = default;
    Native(const Native&) = delete;
    Native& operator=(const Native&) = delete;
    virtual ~Native() = default;

    virtual std::string repr() const = 0;
    virtual std::optional<Object> attribute(Interpreter& /*python*/, std::string_view /*name*/) {
        return {};
    }
    /// False if it has no attributes to set. `name` outlives the object.
    virtual bool setAttribute(Interpreter& /*python*/, std::string_view /*name*/,
                              const Object& /*value*/) {
        return false;
    }
    virtual Object call(Interpreter& python, Arguments arguments);
    virtual Object item(Interpreter& python, const Object& key);
    virtual void setItem(Interpreter& python, const Object& key, const Object& value);
    virtual bool hasItem(Interpreter& python, const Object& key);
    virtual bool equals(const Native& other) const { return this == &other; }
    /// Whether it may equal another object without being it.
    virtual bool hasIdentity() const { return false; }
    /// Of a named tuple.
    virtual std::optional<Object> asTuple() const { return {}; }
    /// At the end of a `with` block.
    virtual void leave() {}
};

/// A function that C++ code implements.
Object builtin(std::string name, std::function<Object(Interpreter&, Arguments)> body);

}  // namespace fxlens::python
