#include "core/ops/Sizes.h"

#include <algorithm>

#include "core/ops/meta/Layouts.h"

namespace fxlens::meta {

std::string spelled(const Sym& size) { return size.text(); }
std::string spelled(const Sizes& sizes) { return sizesText(sizes); }
std::string spelled(DType dtype) { return std::string(infoOf(dtype).name); }
std::string spelled(Name name) { return name.text(); }

void refuse(std::string_view message, std::initializer_list<std::string> words) {
    std::string text;
    for (const std::string& word : words) {
        const std::size_t at = message.find("{}");
        text.append(message.substr(0, at)).append(word);
        message.remove_prefix(at + 2);
    }
    throw ShapeError(text.append(message));
}

Sym product(const Sizes& sizes) {
    Sym result = 1;
    for (const Sym& size : sizes) result = result * size;
    return result;
}

Sym floorDiv(const Sym& dividend, const Sym& divisor) {
    return is(divisor, 1) ? dividend : Sym::apply("FloorDiv", {dividend, divisor});
}

Sym ceilDiv(const Sym& dividend, const Sym& divisor) {
    return floorDiv(dividend + divisor - 1, divisor);
}

Sym minOf(const Sym& a, const Sym& b) {
    if (a.constant() && b.constant()) return a.constant() < b.constant() ? a : b;
    return Sym::apply("Min", {a, b});
}

Sym maxOf(const Sym& a, const Sym& b) {
    if (a.constant() && b.constant()) return a.constant() < b.constant() ? b : a;
    return Sym::apply("Max", {a, b});
}

std::int64_t hint(const Sym& size) {
    if (const auto constant = size.constant()) return *constant;
    std::set<std::string> symbols;
    size.collectSymbols(symbols);
    Bindings hints;
    // Multiples of 48, so that the usual divisions are exact.
    for (const std::string& symbol : symbols)
        hints[symbol] = 48 * static_cast<std::int64_t>(5 + std::hash<std::string>{}(symbol) % 23);
    try {
        if (const auto value = size.substitute(hints).constant()) return *value;
    } catch (const SymOverflow&) {
        throw Underivable();
    }
    throw Underivable();
}

bool alike(const Sym& a, const Sym& b) {
    return a == b ||
           (!(a.constant() && b.constant()) && !is(a, 0) && !is(b, 0) && hint(a) == hint(b));
}

bool mayEqual(const Sym& a, const Sym& b) { return !a.constant() || !b.constant() || a == b; }

bool mayEqual(const Sizes& a, const Sizes& b) {
    return std::ranges::equal(a, b, [](const Sym& x, const Sym& y) { return mayEqual(x, y); });
}

const Sym& plainer(const Sym& a, const Sym& b) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): like std::min
    if (a.constant() || a == b) return a;
    return b.constant() || b.text().size() < a.text().size() ? b : a;
}

Sizes broadcast(const Sizes& a, const Sizes& b) {
    const Sizes& shorter = a.size() < b.size() ? a : b;
    Sizes result = a.size() < b.size() ? b : a;
    for (std::size_t i = 0; i < shorter.size(); ++i) {
        Sym& size = result[result.size() - shorter.size() + i];
        if (is(shorter[i], 1)) continue;
        require(is(size, 1) || mayEqual(size, shorter[i]), "the shapes {} and {} do not broadcast",
                a, b);
        size = is(size, 1) ? shorter[i] : plainer(size, shorter[i]);
    }
    return result;
}

void requireBroadcastsTo(const Sizes& from, const Sizes& to) {
    require(mayEqual(broadcast(from, to), to), "the shape {} does not broadcast to {}", from, to);
}

Sizes slice(const Sizes& sizes, std::size_t from, std::size_t to) {
    require(from <= to && to <= sizes.size(), "{} has too few dimensions", sizes);
    return {sizes.begin() + static_cast<std::ptrdiff_t>(from),
            sizes.begin() + static_cast<std::ptrdiff_t>(to)};
}

Sizes leading(const Sizes& sizes, std::size_t count) {
    return slice(sizes, 0, sizes.size() - count);
}

Sizes operator+(Sizes front, const Sizes& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

Sizes inserted(Sizes sizes, std::size_t position, const Sym& size) {
    sizes.insert(sizes.begin() + static_cast<std::ptrdiff_t>(std::min(position, sizes.size())),
                 size);
    return sizes;
}

Sizes without(Sizes sizes, std::size_t position) {
    if (position < sizes.size()) sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(position));
    return sizes;
}

Sizes replaced(Sizes sizes, std::size_t position, const Sym& size) {
    if (position < sizes.size()) sizes[position] = size;
    return sizes;
}

std::size_t wrap(std::int64_t dimension, std::size_t rank) {
    if (const auto wrapped = wrapDimension(dimension, rank)) return *wrapped;
    refuse("there is no dimension {} among {}", {spelled(dimension), spelled(rank)});
}

}  // namespace fxlens::meta
