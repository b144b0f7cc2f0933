#pragma once

#include <cstdint>
#include <string_view>

#include "core/readers/files/GraphFile.h"

/// A parser may refuse its input with the exception that it documents. Any other is a finding.
namespace fxlens::fuzz {

/// Each target defines it.
void tryInput(std::string_view bytes);

/// Ends the program if a property does not hold.
void require(bool holds, std::string_view property);

template <class Refusal = InputError, class Parse>
bool isAccepted(const Parse& parse) {
    try {
        parse();
        return true;
    } catch (const Refusal&) {
        return false;
    }
}

/// Does what any graph that was read must bear: lint, print and derive.
void exercise(const Graph& graph);
/// Opens the bytes as a file of any format, and exercises its graphs.
void exerciseFile(std::string_view bytes);

}  // namespace fxlens::fuzz
