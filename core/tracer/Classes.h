#pragma once

#include "core/tracer/Interpreter.h"

/// Plain classes, in which libraries keep a pattern together with its settings.
namespace fxlens::python {

/// Of a base that the file only imports, nothing is known but that `__init__` may be called.
Object makeClass(Interpreter& python, std::string_view name, const Object::Items& bases,
                 const std::shared_ptr<Scope>& members);

/// Empty if `type` is no class of the file.
std::optional<bool> isInstanceOfClass(const Object& object, const Object& type);

/// `dataclasses.dataclass` and `dataclasses.field`. Empty for the module's other functions.
std::optional<Object> callDataclasses(Interpreter& python, std::string_view name,
                                      Arguments& arguments);

/// `staticmethod`, `classmethod` or `property`, applied to a function.
Object decoratedMethod(std::string_view decorator, Object function);

}  // namespace fxlens::python
