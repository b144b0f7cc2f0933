#pragma once

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "core/base/Strings.h"

namespace fxlens {

/// Whether a list such as "add sub mul" has the word.
inline bool isAmong(std::string_view word, std::string_view list, char separator = ' ') {
    return std::ranges::count(split(list, separator), word) > 0;
}

/// One function serves all overloads of its operators, and their in-place, out and foreach forms.
template <class Function>
struct OperatorRow {
    /// Separated by spaces; "aten." is implied. A name with an overload goes before its packet.
    std::string_view operators;
    Function function;
};

template <class Function>
using OperatorIndex = std::unordered_map<std::string_view, Function>;

/// Throws std::logic_error if an operator is in two rows.
template <class Function>
OperatorIndex<Function> indexOfRows(
    std::initializer_list<std::vector<OperatorRow<Function>>> tables) {
    OperatorIndex<Function> index;
    for (const auto& table : tables)
        for (const OperatorRow<Function>& row : table)
            for (const std::string_view name : split(row.operators, ' '))
                if (!index.emplace(name, row.function).second)
                    throw std::logic_error("two rows name the operator " + std::string(name));
    return index;
}

}  // namespace fxlens
