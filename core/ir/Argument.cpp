#include "core/ir/Argument.h"

#include <algorithm>

namespace fxlens {

Argument Argument::keyword(Name name, Argument value) {
    Argument result(Kind::Keyword, name, {});
    result.items_.push_back(std::move(value));
    return result;
}

std::optional<double> Argument::asNumber() const {
    if (kind_ == Kind::Float) return std::bit_cast<double>(bits_);
    if (kind_ == Kind::Int || kind_ == Kind::Bool) return static_cast<double>(bits_);
    return std::nullopt;
}

std::optional<std::vector<std::int64_t>> Argument::asIntegers() const {
    if (!isSequence()) return std::nullopt;
    std::vector<std::int64_t> values;
    for (const Argument& item : items_) {
        if (item.kind_ != Kind::Int) return std::nullopt;
        values.push_back(item.bits_);
    }
    return values;
}

const Argument* Argument::at(Name key) const {
    if (kind_ != Kind::Dict) return nullptr;
    for (std::size_t i = 0; i + 1 < items_.size(); i += 2)
        if (items_[i] == string(key)) return &items_[i + 1];
    return nullptr;
}

bool equalInPython(const Argument& left, const Argument& right) {
    if (left.asInteger() && right.asInteger()) return left == right;
    if (right.asInteger() && left.kind() == Argument::Kind::Float)
        return equalInPython(right, left);
    if (const auto integer = left.asInteger(); integer && right.kind() == Argument::Kind::Float) {
        // Python compares exactly, and a double holds only 53 bits of an integer.
        const double number = right.asNumber().value_or(0);
        return number == static_cast<double>(*integer) && number < 0x1p63 &&
               static_cast<std::int64_t>(number) == *integer;
    }
    if (left.asNumber() || right.asNumber()) return left.asNumber() == right.asNumber();
    return left.kind() == right.kind() && left.name() == right.name() &&
           left.node() == right.node() &&
           std::ranges::equal(left.items(), right.items(), equalInPython);
}

}  // namespace fxlens
