#include "core/ops/Effects.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

std::string_view lastName(const Call& call) {
    const std::string_view target = call.target.text();
    return target.substr(target.rfind('.') + 1);
}

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

/// `add_`, `set_grad_enabled` and `manual_seed`, but not `__and__`.
bool nameSuggestsMutation(std::string_view name) {
    if (name.ends_with("__")) return false;
    return name.ends_with('_') || std::ranges::any_of(split(name, '_'), [](std::string_view word) {
               return isOneOf(word, {"set", "enter", "exit", "seed"});
           });
}

bool isInPlacePython(const Call& call) {
    const Argument* inplace = call.kwarg("inplace");
    if (inplace && inplace->asNumber() != 0.0) return true;
    return call.target.text().starts_with("operator.") &&
           isOneOf(lastName(call),
                   {"iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow", "imatmul",
                    "iand", "ior", "ixor", "ilshift", "irshift", "setitem", "delitem"});
}

bool subgraphsHaveSideEffects(const Graph& graph, NodeId id) {
    const auto isEffect = [&](NodeId inner) {
        const Op op = graph[inner].call.op;
        return op != Op::Placeholder && op != Op::Output && hasSideEffects(graph, inner);
    };
    return std::ranges::any_of(graph.inputs(id), [&](NodeId input) {
        const SubgraphId body = graph.subgraphNamedBy(input);
        return body != SubgraphId::None && std::ranges::any_of(graph.nodes(body), isEffect);
    });
}

}  // namespace

bool isMutation(const Call& call) {
    if (const Operator* op = operatorOf(call)) return op->schema.isMutable();
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return false;
    // An unknown overload such as mylib.scale_.default is named by its middle part.
    const auto parts = split(call.shortTarget(), '.');
    const bool overload = call.target.text().starts_with("torch.ops.") && parts.size() == 3;
    const Argument* out = call.kwarg("out");
    return nameSuggestsMutation(overload ? parts[1] : parts.back()) || (out && !out->isNone());
}

bool hasSideEffects(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const Call& call = node.call;
    if (call.op == Op::GetAttr) return false;
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return true;
    if (const Operator* op = operatorOf(call))
        return op->random || op->schema.isMutable() || op->schema.signature.ends_with("-> ()") ||
               op->packet.starts_with("_c10d") || op->packet == "aten._linalg_check_errors";
    if (call.target.text().starts_with("operator.")) return isInPlacePython(call);
    if (familyOf(call) == Family::HigherOrder)
        return contains(lastName(call), "mutation") || contains(lastName(call), "effects") ||
               isOneOf(lastName(call), {"print", "call_torchbind"}) ||
               subgraphsHaveSideEffects(graph, id);
    if (call.target.text().starts_with("torch.ops.")) return true;
    const bool random = contains(lastName(call), "rand") || contains(lastName(call), "dropout");
    return random || familyOf(call) == Family::Other || isMutation(call) || isInPlacePython(call);
}

}  // namespace fxlens
