#pragma once

#include "core/tracer/Interpreter.h"

/// Loops, and the builtins that take or give what can be looped over.
namespace fxlens::python {

/// Gives the next item at each call, and nothing at the end.
using Pull = std::function<std::optional<Object>(Interpreter&)>;

/// Sees the changes that are made to a list meanwhile, and uses up an iterator, as `for` does.
Pull pullFrom(Interpreter& python, const Object& iterable);
/// Works out each item only when it is asked for, and can be looped over once.
Object makeIterator(Interpreter& python, Pull pull);
bool isIterator(const Object& object);

bool isIterationBuiltin(std::string_view name);
Object callIterationBuiltin(Interpreter& python, std::string_view name, Arguments& arguments);

/// As `sorted` does, with its keyword arguments.
Object::Items sortedItems(Interpreter& python, const Object::Items& items, Arguments& keywords);

}  // namespace fxlens::python
