#pragma once

#include <array>
#include <forward_list>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Layouts.h"

namespace fxlens::meta {

struct Overload;

/// The "1003" of the size u1003 that a node makes up.
std::string unbackedNumber(NodeId node);

/// Several results; an empty one is None.
using Results = std::vector<std::optional<Tensor>>;
/// A Value is passed on as it is.
using Result = std::variant<Tensor, Results, Value>;

/// A call with its arguments bound to an overload's parameters, as a rule sees it. An accessor
/// throws Underivable if the argument is not of its type, or its value is unknown.
class Invocation {
public:
    static constexpr std::size_t kMaxParameters = 32;

    /// A parameter, by name or by position. One that the overload lacks is None.
    struct Key {
        Key(const char* text) : name(text) {}
        Key(int index) : position(static_cast<std::size_t>(index)) {}
        std::string_view name;
        std::size_t position = 0;
    };
    /// How closely the arguments must fit the types: for a named overload, not at all.
    enum class Fit : std::uint8_t { Any, Exact, NumbersAsTensors };

    Invocation(const ValueOf& valueOf, NodeId self, const Bindings& bindings)
        : valueOf_(valueOf), bindings_(bindings), self_(self) {}

    bool bind(const Overload& overload, const Call& call, Fit fit);
    /// The name of the operator's packet, without namespace and in-place mark: "add".
    std::string_view name() const;
    std::size_t parameterCount() const;
    std::string_view parameterName(int position) const;
    std::string_view parameterType(int position) const;

    const Argument& operator[](Key key) const;
    bool has(Key key) const { return !(*this)[key].isNone(); }
    const Value& value(const Argument& argument) const;

    const Tensor& self() const { return tensor(0); }
    const Tensor& tensor(Key key) const;
    /// Null for anything but a tensor.
    const Tensor* tensorIf(const Argument& argument) const;
    const Tensor* tensorIf(Key key) const { return tensorIf((*this)[key]); }
    /// Null for each None.
    std::vector<const Tensor*> optionalTensors(Key key) const;
    /// Not empty.
    std::vector<const Tensor*> tensors(Key key) const;

    Sym size(const Argument& argument) const;
    Sym size(Key key) const { return size((*this)[key]); }
    Sym size(Key key, const Sym& defaultValue) const { return has(key) ? size(key) : defaultValue; }
    /// None is an empty list, and a single size a list of one.
    Sizes sizes(Key key) const;
    /// A single size is repeated.
    Sizes sizes(Key key, std::size_t count) const;
    std::int64_t integer(Key key) const;
    std::vector<std::int64_t> integers(Key key) const;
    std::size_t dim(Key key, std::size_t rank) const { return wrap(integer(key), rank); }
    Dims dims(Key key, std::size_t rank) const;
    double number(Key key) const;
    bool flag(Key key) const { return (*this)[key].asNumber().value_or(0) != 0; }
    std::string_view text(Key key) const { return (*this)[key].name().text(); }
    DType dtype(DType defaultValue, Key key = "dtype") const;
    Name device(Name defaultValue, Key key = "device") const;
    Format format(Format defaultValue) const;
    /// The dtype that a Python number has as a tensor.
    DType dtypeOfNumber(const Argument& argument) const;

    /// A size that depends on the data.
    Sym unbacked(std::string_view prefix = "u") const;
    void countFlops(Sym flops) const { flops_ = std::move(flops); }
    /// Says that the input's strides decide whether the result is a view or a copy.
    void mayCopy() const { mayCopy_ = true; }

    Derived finish(Result result) const;

private:
    const Tensor* withKnownStrides(const Value& value) const;
    bool fits(const Argument& argument, std::string_view type, Fit fit) const;
    Value finish(Tensor tensor, std::size_t index) const;

    const ValueOf& valueOf_;
    const Bindings& bindings_;
    NodeId self_;
    const Overload* overload_ = nullptr;
    std::array<const Argument*, kMaxParameters> arguments_{};
    Argument gathered_;  ///< The sizes of `x.view(2, 3)` as one list.

    /// Inputs without strides, taken as contiguous so that shapes can still be derived.
    mutable std::forward_list<Tensor> assumed_;
    mutable std::optional<Sym> flops_;
    mutable bool mayCopy_ = false;
    mutable std::size_t unbackedCount_ = 0;
};

}  // namespace fxlens::meta
