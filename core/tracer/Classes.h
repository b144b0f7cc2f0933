#pragma once

#include "core/tracer/Interpreter.h"

/// Plain classes, in which libraries keep a pattern together with its settings.
namespace fxlens::python {

/// Of a base that the file only imports, nothing is known but that `__init__` may be called.
Object makeClass(Interpreter& python, std::string_view name, const Object::Items& bases,
                 std::shared_ptr<Scope> members);

/// `staticmethod`, `classmethod` or `property`, applied to a function.
Object decoratedMethod(std::string_view decorator, Object function);

}  // namespace fxlens::python
