#pragma once

#include "core/tracer/Interpreter.h"

/// What the interpreter knows of Python's own operators and functions, and of torch.
namespace fxlens::python {

// Operators.cpp
Object unary(Interpreter& python, std::string_view op, const Object& operand);
Object binary(Interpreter& python, std::string_view op, const Object& left, const Object& right);
Object subscript(Interpreter& python, const Object& object, const Object& key);
bool isComparison(std::string_view op);

// Containers.cpp
Object makeSet(Interpreter& python, const Object::Items& items);
/// A later value replaces an earlier one of the same key.
Object dictOf(Interpreter& python, const Object::Items& keysAndValues);
/// `dict(...)`
Object makeDict(Interpreter& python, Arguments& arguments);
/// Of two dicts or two sets.
Object unionOf(Interpreter& python, const Object& a, const Object& b);
bool hasItem(Interpreter& python, const Object& container, const Object& item);
Object itemOf(Interpreter& python, const Object& container, const Object& key);
void setItem(Interpreter& python, const Object& container, const Object& key, const Object& value);
void deleteItem(Interpreter& python, const Object& container, const Object& key);
std::optional<Object> containerMethod(Interpreter& python, const Object& container,
                                      std::string_view name);

// Text.cpp
Object makeString(Interpreter& python, std::string_view text);
/// A tuple.
Object charactersOf(Interpreter& python, const Object& string);
/// Python's str() or repr().
std::string spelled(Interpreter& python, const Object& object, bool asRepr);
std::optional<Object> stringMethod(const Object& string, std::string_view name);

// Builtins.cpp
/// The names that need no import.
std::optional<Object> predefined(std::string_view name);
/// What a dotted name stands for: a constant such as torch.half or math.pi, or else a symbol.
Object resolve(const Interpreter& python, const std::string& name);
std::optional<Object> callBuiltin(Interpreter& python, std::string_view name, Arguments& arguments);
/// Of anything but a tensor or a Native.
std::optional<Object> plainAttribute(Interpreter& python, const Object& object,
                                     std::string_view name);
/// From "cuda:0".
Argument deviceNamed(std::string_view name);

// Torch.cpp
std::optional<Object> callTorch(Interpreter& python, std::string_view name, Arguments& arguments);
/// `torch.NAME(...)`, which is also the method of that name.
Object callFunction(Interpreter& python, std::string_view name, Arguments arguments);
std::optional<Object> tensorAttribute(Interpreter& python, const Object& tensor,
                                      std::string_view name);

}  // namespace fxlens::python
