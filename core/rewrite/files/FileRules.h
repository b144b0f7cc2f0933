#pragma once

#include "core/rewrite/pattern/FromGraph.h"
#include "core/rewrite/pattern/Rule.h"
#include "core/tracer/Trace.h"

/// The three kinds of rule that a pattern file registers.
namespace fxlens::python {

/// A file that has been read. Its rules keep it alive, as their functions point into it.
struct RuleFile {
    std::string source;
    std::vector<Clause> module;
    Interpreter python;
};

struct Registration {
    std::shared_ptr<const RuleFile> program;
    Name name;
    int line = 0;
    Pattern pattern;
    Object extraCheck;  ///< None if there is none.
};

struct Replacement {
    Object search, replace;
    std::vector<Example> examples;
    Generalization how;
    bool precompiled = false;  ///< The pattern was given, so there is no second match.
    bool joint = false;
};

Rule graphRule(const Registration& registration, const Object& handler);
Rule loweringRule(const Registration& registration);
Rule replacementRule(const Registration& registration, const Replacement& replacement);

}  // namespace fxlens::python
