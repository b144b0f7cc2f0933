#include "core/ops/meta/Staleness.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ops/meta/Layouts.h"

namespace fxlens {
namespace {

using namespace meta;

/// PyTorch's guards tie symbols in ways that a file does not show, and unbacked symbols have no
/// fixed names. So symbolic sizes differ only as plain polynomials in the same symbols.
bool differs(const Sym& a, const Sym& b) {
    if (a == b) return false;
    if (a.constant() && b.constant()) return true;
    std::set<std::string> inA, inB;
    a.collectSymbols(inA);
    b.collectSymbols(inB);
    const auto isPlain = [](const Sym& size) {
        return (size + 1 - 1).text().find_first_of("(u") == std::string::npos;
    };
    return inA == inB && isPlain(a) && isPlain(b);
}

bool stridesDiffer(const Tensor& stated, const Tensor& derived) {
    if (!stated.stride || !derived.stride || stated.stride->size() != rank(stated)) return false;
    if (std::ranges::count(stated.shape, Sym(0)) > 0) return false;
    for (std::size_t d = 0; d < rank(stated); ++d)
        if (!is(stated.shape[d], 1) && differs((*stated.stride)[d], (*derived.stride)[d]))
            return true;
    return false;
}

std::string partOf(const Value& value, std::string_view part) {
    const Tensor* tensor = value.tensor();
    if (!tensor) return value.scalar() ? value.scalar()->text() : "a list";
    if (part == "dtype") return spelled(tensor->dtype);
    if (part == "shape") return sizesText(tensor->shape);
    if (part == "stride") return sizesText(tensor->stride.value_or(Sizes()));
    if (part == "offset") return tensor->offset.value_or(0).text();
    return part == "device" ? tensor->device.text() : "a tensor";
}

}  // namespace

std::string_view disagreement(const Value& stated, const Value& derived) {
    if (!stated.isKnown() || !derived.isKnown()) return {};
    if (stated.scalar() && derived.scalar())
        return differs(*stated.scalar(), *derived.scalar()) ? "value" : "";
    if (stated.list() && derived.list()) {
        for (std::size_t i = 0; i < std::min(stated.list()->size(), derived.list()->size()); ++i)
            if (!disagreement((*stated.list())[i], (*derived.list())[i]).empty()) return "value";
        return {};
    }
    const Tensor *a = stated.tensor(), *b = derived.tensor();
    if (!a || !b) return "value";
    if (a->dtype != b->dtype) return "dtype";
    if (!std::ranges::equal(a->shape, b->shape, std::not_fn(differs))) return "shape";
    if (stridesDiffer(*a, *b)) return "stride";
    if (a->offset && b->offset && differs(*a->offset, *b->offset)) return "offset";
    return !a->device.empty() && !b->device.empty() && a->device != b->device ? "device" : "";
}

std::string_view disagreement(const Graph& graph, const Metadata& metadata, NodeId id) {
    if (metadata.isStated(id)) return {};
    try {
        return disagreement(substituted(graph[id].stated, graph.bindings()), metadata.value(id));
    } catch (const SymOverflow&) {
        return {};
    }
}

MetadataProblems metadataProblems(const Graph& graph, const Metadata& metadata) {
    MetadataProblems problems;
    std::vector<std::size_t> followers;
    std::unordered_map<NodeId, std::size_t> causeOf;
    for (const SubgraphId subgraph : graph.subgraphs()) {
        for (NodeId id = graph.first(subgraph); id != NodeId::None; id = graph.next(id)) {
            const Node& node = graph[id];
            if (const std::string& error = metadata[id].error; !error.empty())
                problems.errors.push_back(
                    {id, fmt::format("'{}' would fail: {}", node.name, error)});
            const std::string_view part = disagreement(graph, metadata, id);
            if (part.empty() && node.stated.isKnown()) continue;
            const auto& inputs = graph.inputs(id);
            const auto cause =
                std::ranges::find_if(inputs, [&](NodeId input) { return causeOf.contains(input); });
            if (cause != inputs.end()) {
                const std::size_t index = causeOf[*cause];
                causeOf[id] = index;
                followers[index] += part.empty() ? 0 : 1;
            } else if (!part.empty()) {
                causeOf[id] = followers.size();
                followers.push_back(0);
                problems.stale.push_back(
                    {id, fmt::format("'{}' has a stale {}: {} is stated, but its inputs give {}",
                                     node.name, part,
                                     partOf(substituted(node.stated, graph.bindings()), part),
                                     partOf(metadata.value(id), part))});
            }
        }
    }
    for (std::size_t i = 0; i < followers.size(); ++i)
        if (followers[i] > 0)
            problems.stale[i].message +=
                fmt::format(" (and so {} after it)", counted(followers[i], "node"));
    return problems;
}

}  // namespace fxlens
