#pragma once

#include "core/ir/Value.h"

namespace fxlens {

/// Reads what FX writes between the quotes of an annotation: `f32[4, s0][s0, 1]cpu`, `Sym(2*s0)`
/// or `DTensor(f32[8], S(0))`. Text that is none of these is kept, as an unknown value.
Value parseAnnotation(std::string_view text);

/// The Python annotation, quotes included; empty if the value has none.
std::string annotationOf(const Value& value);

/// "f32[4, s0]" or "Sym(2*s0)": the short form for labels. Empty if unknown.
std::string summaryOf(const Value& value);

}  // namespace fxlens
