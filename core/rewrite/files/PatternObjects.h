#pragma once

#include "core/rewrite/pattern/Pattern.h"
#include "core/tracer/Interpreter.h"

/// Inductor's pattern classes, as a pattern file sees them.
namespace fxlens::python {

class PatternObject : public Native {
public:
    PatternObject(Pattern made, int at) : pattern(std::move(made)), line(at) {}
    std::string repr() const override { return "the pattern " + describe(*pattern, 0); }

    Pattern pattern;
    int line;
    bool isPart = false;
};

/// `CallFunction(...)` and the like. Empty if `type` is no pattern class.
std::optional<Object> constructPattern(Interpreter& python, std::string_view type,
                                       Arguments& arguments);

/// How a graph spells the target that a symbol names.
Name targetNamed(std::string_view symbol);

}  // namespace fxlens::python
