#include "core/document/edit/MetadataSteps.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/meta/Layouts.h"
#include "core/ops/meta/Queries.h"
#include "core/ops/meta/Staleness.h"

namespace fxlens {
namespace {

constexpr const char* kByHand = "by hand";

Value inputFrom(std::string_view typed, const Value& old) {
    const TensorMeta before = old.tensor() ? *old.tensor() : TensorMeta();
    std::string text(trimmed(typed));
    if (old.scalar() && !text.starts_with("Sym(")) text = "Sym(" + text + ")";
    if (!old.scalar() && !contains(text, "[")) text = "[" + text + "]";
    if (text.starts_with('[')) text.insert(0, infoOf(before.dtype).abbreviation);
    Value value = parseAnnotation(text);
    if (value.scalar()) return value;
    const auto isNoSize = [](const Sym& size) {
        std::set<std::string> symbols;
        size.collectSymbols(symbols);
        return symbols.empty() && size.constant() < 0;
    };
    if (!value.tensor() || std::ranges::any_of(value.tensor()->shape, isNoSize) || !bytesOf(value))
        throw std::invalid_argument(
            fmt::format("expected a tensor such as f32[4, 8], found '{}'", abbreviated(typed, 60)));
    TensorMeta tensor = *value.tensor();
    if (tensor.device.empty()) tensor.device = before.device;
    if (!tensor.stride && (before.stride || !old.tensor()))
        tensor.stride = before.shape.size() == tensor.shape.size() && !contiguityOf(before).empty()
                            ? meta::stridesInOrder(tensor.shape, meta::dimensionOrder(before))
                            : contiguousStrides(tensor.shape);
    return tensor;
}

/// A file states neither offsets nor storages, and those of a step would soon be stale.
Value asStated(const Value& value) {
    if (!value.tensor()) return value;
    TensorMeta tensor = *value.tensor();
    tensor.offset.reset();
    tensor.storage.reset();
    return tensor;
}

}  // namespace

std::string bindingsText(const Graph& graph) {
    return joined(symbolsOf(graph), ", ", [&](const std::string& symbol) {
        const auto bound = graph.bindings().find(symbol);
        return symbol + "=" +
               (bound == graph.bindings().end() ? "" : std::to_string(bound->second));
    });
}

Step bindSymbols(const Graph& graph, std::string_view text) {
    auto items = split(text, ',');
    std::erase_if(items, [](std::string_view item) { return trimmed(item).ends_with('='); });
    const Bindings wanted = parseBindings(joined(items, ","));
    const std::set<std::string> symbols = symbolsOf(graph);
    Step step{{.pass = kByHand, .rule = "bind_symbols"}};
    for (const auto& [symbol, value] : wanted) {
        const auto bound = graph.bindings().find(symbol);
        if (bound == graph.bindings().end() && !symbols.contains(symbol))
            throw std::invalid_argument(
                fmt::format("no input of this graph has the symbol {}", symbol));
        if (bound == graph.bindings().end() || bound->second != value)
            step.edits.emplace_back(edit::BindSymbol{symbol, value});
    }
    for (const auto& [symbol, value] : graph.bindings())
        if (!wanted.contains(symbol))
            step.edits.emplace_back(edit::BindSymbol{symbol, std::nullopt});
    step.cause.reason = wanted.empty() ? "All symbols are free."
                                       : fmt::format("Bound {}.", trimmed(joined(items, ",")));
    return step;
}

bool isChangeableInput(const Graph& graph, NodeId id) {
    if (!graph.contains(id) || graph.subgraphOf(id) != SubgraphId::Root) return false;
    const Op op = graph[id].call.op;
    return op == Op::Placeholder ||
           (op == Op::GetAttr && graph.subgraphNamedBy(id) == SubgraphId::None);
}

Step changeInput(const Graph& graph, NodeId input, std::string_view text) {
    if (!isChangeableInput(graph, input))
        throw std::invalid_argument("select an input of the top-level graph first");
    const Value value = inputFrom(text, graph[input].stated);
    Step step{{.pass = kByHand,
               .rule = "change_input",
               .anchor = input,
               .reason = fmt::format("'{}' is now {}.", graph[input].name, summaryOf(value))}};
    if (value == graph[input].stated) return step;
    step.edits.emplace_back(edit::SetStated{input, value});

    // Stated values keep their symbols, so that a binding can still be changed.
    Graph changed = graph;
    for (const auto& [symbol, number] : graph.bindings())
        replay(changed, {edit::BindSymbol{symbol, std::nullopt}});
    const Metadata before(changed, Fallback::Nothing);
    Metadata after = before;
    replay(changed, step.edits);
    after.update(changed, step.edits);
    for (const SubgraphId subgraph : graph.subgraphs())
        for (const NodeId id : graph.nodes(subgraph))
            if (id != input && graph[id].stated.isKnown() &&
                asStated(after.value(id)) != asStated(before.value(id)))
                step.edits.emplace_back(edit::SetStated{id, asStated(after.value(id))});
    return step;
}

Step refreshStale(const Graph& graph, const Metadata& metadata) {
    Step step{{.pass = kByHand, .rule = "refresh_metadata"}};
    for (const SubgraphId subgraph : graph.subgraphs())
        for (const NodeId id : graph.nodes(subgraph))
            if (!disagreement(graph, metadata, id).empty())
                step.edits.emplace_back(edit::SetStated{id, asStated(metadata.value(id))});
    step.cause.reason = fmt::format("Restated {}.", counted(step.edits.size(), "node"));
    return step;
}

}  // namespace fxlens
