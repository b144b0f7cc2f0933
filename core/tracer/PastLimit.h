#pragma once

#include "core/base/Diagnostic.h"

namespace fxlens::python {

/// A value or a recursion has outgrown the interpreter. That is reported even if no rule needs it.
struct PastLimit : InputError {
    using InputError::InputError;
};

}  // namespace fxlens::python
