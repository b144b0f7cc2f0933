#include "core/ops/Callee.h"

#include <algorithm>

#include "core/ir/print/PythonOperators.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/PythonSignatures.h"
#include "core/ops/Registry.h"

namespace fxlens {
namespace {

using Home = Callee::Home;

/// The packets that stand in for Python functions which ATen has no operator for.
constexpr auto kStandIns = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"operator.getitem", "aten.alias"},
    {"operator.setitem operator.delitem", "aten.index_put_"},
    {"F.cross_entropy", "aten.cross_entropy_loss"},
    {"F.interpolate", "aten.upsample_bilinear2d"},
    {"F.unfold", "aten.im2col"},
    {"F.dropout1d F.dropout2d F.dropout3d", "aten.feature_dropout"},
    {"torch._assert torch._check torch._check_is_size torch._check_index torch._check_value "
     "torch._check_type torch._check_with torch._check_not_implemented torch._check_tensor_all",
     "aten._assert_scalar"},
});

Callee inRegistry(std::string_view name) {
    Callee callee{Home::Registry, std::string(name), operatorNamed(name)};
    callee.overloads = callee.exact ? std::vector{callee.exact} : overloadsOf(name);
    if (!callee.exact) callee.exact = operatorNamed(callee.name + ".default");
    return callee;
}

/// FX prints an edge operator as one identifier, with underscores for its dots.
constexpr std::string_view kPrintedEdge = "executorch_exir_dialects_edge__ops_";

Callee printedEdge(std::string_view spelling) {
    for (const std::string_view space : {"aten_", "prims_", "quantized_decomposed_"}) {
        if (!spelling.starts_with(space)) continue;
        for (std::size_t at = space.size(); at < spelling.size(); ++at) {
            if (spelling[at] != '_') continue;
            std::string name(spelling);
            name[space.size() - 1] = name[at] = '.';
            if (operatorNamed(name)) return inRegistry(name);
        }
    }
    return {.name = std::string(spelling)};
}

Callee inPython(Home home, const std::string& name, std::string_view packet) {
    Callee callee{home, name};
    for (const std::string_view line : pythonSignatures()) {
        const auto words = split(line.substr(0, line.find('(')), ' ');
        if (isAmong(name, words[0], ','))
            callee.signatures.push_back(
                {Schema(line.substr(line.find('('))),
                 words[1] == "=" ? name.substr(name.rfind('.') + 1) : std::string(words[1])});
    }
    if (!packet.empty()) callee.overloads = overloadsOf("aten." + std::string(packet));
    return callee;
}

Callee pythonOperator(const std::string& function) {
    const std::string name =
        "operator." + function + (function == "and" || function == "or" ? "_" : "");
    const auto* found = std::ranges::find(kPythonOperators, name, &PythonOperator::target);
    return inPython(Home::Python, name,
                    found != kPythonOperators.end() ? found->onTensors : function);
}

Callee named(Op op, std::string_view target) {
    const std::string_view module = target.substr(0, target.rfind('.') + 1);
    std::string name(target.substr(module.size()));
    if (op == Op::CallMethod) {
        if (name == "__rsub__") return inPython(Home::Torch, "Tensor.__rsub__", "rsub");
        if (name.starts_with("__") && name.size() > 4)
            return pythonOperator(name.substr(2, name.size() - 4));
        return inPython(Home::Torch, "Tensor." + name, name);
    }
    // An operator of ExecuTorch's edge dialect computes what its ATen namesake does.
    for (const std::string_view prefix : {"torch.ops.", "executorch.exir.dialects.edge._ops."})
        if (target.starts_with(prefix)) return inRegistry(target.substr(prefix.size()));
    if (target.starts_with(kPrintedEdge)) return printedEdge(target.substr(kPrintedEdge.size()));
    if (module == "torch.nn.functional." || module == "F.")
        return inPython(Home::Torch, "F." + name, name);
    if (module == "operator." || module == "_operator.") return pythonOperator(name);
    if (module.empty() || module == "math." || module == "builtins.") {
        Callee callee = inPython(Home::Python, std::string(withoutPrefix(name, "math_")),
                                 name == "abs" ? "abs" : "");
        // A bare name may also be a function of the user's.
        if (module != "math." && callee.signatures.empty()) callee.home = Home::Unknown;
        return callee;
    }
    if (!module.starts_with("torch.") || module.starts_with("torch.distributed.")) {
        Callee callee = inRegistry(target);
        return callee.overloads.empty() ? Callee{.name = name} : callee;
    }
    for (const std::string prefix : {"linalg", "fft", "special"})
        if (module == "torch." + prefix + ".") name.insert(0, prefix + "_");
    return inPython(Home::Torch, "torch." + name, name);
}

Callee resolve(Op op, Name target) {
    Callee callee = named(op, target.text());
    std::vector<const Operator*> overloads = callee.overloads;
    for (const auto& [names, packet] : kStandIns)
        if (isAmong(callee.name, names)) overloads = overloadsOf(packet);
    if (!callee.signatures.empty() && isAmong(callee.signatures[0].rule, "py.cast to"))
        overloads = overloadsOf("aten.to");
    // The registry also holds TorchScript's methods of lists, which change the list itself.
    const auto plain = std::ranges::find_if(overloads, [](const Operator* each) {
        return !each->schema.hasOut() && !contains(each->schema.signature, "](");
    });
    callee.namesake = callee.exact ? callee.exact : plain != overloads.end() ? *plain : nullptr;
    return callee;
}

}  // namespace

const Callee& calleeOf(Op op, Name target) {
    static const Callee none;
    return op == Op::CallFunction || op == Op::CallMethod ? perTarget<resolve>(op, target) : none;
}

}  // namespace fxlens
