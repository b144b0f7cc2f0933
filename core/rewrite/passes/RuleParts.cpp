#include "core/rewrite/passes/RuleParts.h"

#include <algorithm>

#include "core/ir/print/ReadablePrinter.h"
#include "core/tracer/PythonLibrary.h"

namespace fxlens {

Rule builtInRule(Name name, Pattern pattern,
                 std::function<Outcome(const Match&, Rewriter&)> rewrite) {
    return {name, std::move(pattern),
            [rewrite = std::move(rewrite)](const Match& match, Rewriter& rewriter) {
                try {
                    return rewrite(match, rewriter);
                } catch (const Declined& refusal) {
                    return declined(refusal.what());
                } catch (const SymOverflow&) {
                    return declined("Its sizes are too large to compute with.");
                }
            }};
}

TensorMeta tensorAt(const Graph& graph, const Argument& argument) {
    if (auto tensor = tensorOf(graph, argument.node())) return std::move(*tensor);
    const bool unknown =
        argument.node() != NodeId::None && !graph[argument.node()].stated.isKnown();
    throw Declined(unknown ? "The file does not give the dtype and shape of " +
                                 graph[argument.node()].name + "."
                           : printArgument(graph, argument) + " is not a tensor.");
}

Pattern anyCallOf(std::vector<Name> targets) {
    return pattern::make({.kind = PatternExpr::Kind::VarArgs, .targets = std::move(targets)});
}

Pattern outputPattern() {
    return pattern::make({.kind = PatternExpr::Kind::Call,
                          .op = Op::Output,
                          .targets = {"output"},
                          .args = {pattern::ignored()}});
}

std::string_view deviceTypeOf(const TensorMeta& tensor) {
    const std::string_view device = tensor.device.text();
    return device.substr(0, device.find(':'));
}

bool isOnGpu(const TensorMeta& tensor) {
    return deviceTypeOf(tensor) == "cuda" || deviceTypeOf(tensor) == "xpu";
}

std::string_view nameOf(DType dtype) { return infoOf(dtype).name; }

bool hasAlpha(const Call& call) {
    const Argument* alpha = call.args.size() > 2 ? &call.args[2] : call.kwarg("alpha");
    return alpha && alpha->asNumber() != 1.0;
}

namespace literal {

Argument integers(const std::vector<std::int64_t>& values) {
    std::vector<Argument> items;
    std::ranges::transform(values, std::back_inserter(items), Argument::integer);
    return Argument::list(std::move(items));
}

Argument dtype(DType value) { return Argument::verbatim("torch." + std::string(nameOf(value))); }

Argument device(Name name) { return python::deviceNamed(name.empty() ? "cpu" : name.text()); }

}  // namespace literal

}  // namespace fxlens
