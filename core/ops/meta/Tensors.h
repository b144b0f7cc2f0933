#pragma once

#include <concepts>

#include "core/ops/meta/Derive.h"

/// What the rules are written in: errors and sizes, with PyTorch's meaning.
namespace fxlens::meta {

/// While a rule runs, inputs always have strides. A result without any is contiguous whatever the
/// inputs' layout, which is how it stays known when theirs is not.
using Tensor = TensorMeta;
using Dims = std::vector<std::size_t>;

constexpr std::uint32_t kNewStorage = ~0U;

/// PyTorch would raise an error.
struct ShapeError : std::runtime_error {
    using std::runtime_error::runtime_error;
};
/// The error is that a tensor's strides do not allow a view.
struct NeedsCopy : ShapeError {
    using ShapeError::ShapeError;
};
/// We cannot tell.
struct Underivable : std::exception {};

/// Turns these, and SymOverflow, into a result.
template <class Compute>
Derived guarded(const Compute& compute) {
    try {
        return compute();
    } catch (const NeedsCopy& error) {
        return {.error = error.what(), .needsCopy = true};
    } catch (const ShapeError& error) {
        return {.error = error.what()};
    } catch (const SymOverflow& error) {
        return {.error = error.what()};
    } catch (const Underivable&) {
        return {};
    }
}

std::string spelled(const Sym& size);
std::string spelled(const Sizes& sizes);
std::string spelled(DType dtype);
std::string spelled(Name name);
std::string spelled(std::integral auto number) { return std::to_string(number); }
/// Throws ShapeError, with each "{}" of the message replaced by a word.
[[noreturn]] void refuse(std::string_view message, std::initializer_list<std::string> words = {});

template <class... Words>
void require(bool holds, std::string_view message, const Words&... words) {
    if (!holds) [[unlikely]]
        refuse(message, {spelled(words)...});
}

// Sizes

inline bool is(const Sym& size, std::int64_t number) { return size.constant() == number; }
Sym product(const Sizes& sizes);
Sym floorDiv(const Sym& dividend, const Sym& divisor);
Sym ceilDiv(const Sym& dividend, const Sym& divisor);
Sym minOf(const Sym& a, const Sym& b);
Sym maxOf(const Sym& a, const Sym& b);
/// The size when every symbol is large and unlike the others. Like PyTorch's hints, it decides
/// between layouts.
std::int64_t hint(const Sym& size);
/// Equal, or two spellings that agree at the hints.
bool alike(const Sym& a, const Sym& b);
/// Sizes differ provably only as numbers: PyTorch would guard on symbols being equal.
bool mayEqual(const Sym& a, const Sym& b);
bool mayEqual(const Sizes& a, const Sizes& b);
/// The plainer of two sizes that must be equal.
const Sym& plainer(const Sym& a, const Sym& b);
Sizes broadcast(const Sizes& a, const Sizes& b);
void requireBroadcastsTo(const Sizes& from, const Sizes& to);
Sizes slice(const Sizes& sizes, std::size_t from, std::size_t to);
/// All but the last `count`.
Sizes leading(const Sizes& sizes, std::size_t count);
Sizes operator+(Sizes front, const Sizes& back);
Sizes inserted(Sizes sizes, std::size_t position, const Sym& size);
Sizes without(Sizes sizes, std::size_t position);
Sizes replaced(Sizes sizes, std::size_t position, const Sym& size);
std::size_t wrap(std::int64_t dimension, std::size_t rank);

}  // namespace fxlens::meta
