#include "core/document/inspect/ValueFacts.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/document/inspect/Coloring.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Queries.h"
#include "core/ops/meta/Staleness.h"

namespace fxlens {
namespace {

constexpr std::int64_t kGridRows = 4, kGridColumns = 5;
/// Keeps the sums of a few addresses within 64 bits.
constexpr std::int64_t kMaxAddress = std::int64_t{1} << 56;

std::string partOf(const Value& value, std::string_view part) {
    const TensorMeta* tensor = value.tensor();
    if (part == "value") return summaryOf(value);
    if (!tensor) return {};
    if (part == "dtype") return std::string(infoOf(tensor->dtype).name);
    if (part == "shape") return sizesText(tensor->shape);
    if (part == "stride") return tensor->stride ? sizesText(*tensor->stride) : "";
    if (part == "offset") return tensor->offset ? tensor->offset->text() : "";
    return tensor->device.text();
}

/// The stated tensor, with the derived layout where it states none.
std::optional<TensorMeta> completeTensor(const Graph& graph, const Metadata& metadata, NodeId id) {
    const Value shown = shownValue(graph, metadata, id);
    if (!shown.tensor()) return std::nullopt;
    TensorMeta tensor = *shown.tensor();
    const TensorMeta* derived = metadata.value(id).tensor();
    if (derived && derived->shape.size() == tensor.shape.size()) {
        if (!tensor.stride) tensor.stride = derived->stride;
        if (!tensor.offset) tensor.offset = derived->offset;
    }
    return tensor;
}

}  // namespace

std::vector<Fact> valueFacts(const Graph& graph, const Metadata& metadata, NodeId id) {
    if (graph[id].call.op == Op::Output || graph.subgraphNamedBy(id) != SubgraphId::None) return {};
    const Value stated = substituted(graph[id].stated, graph.bindings());
    const Derived& derived = metadata[id];
    const std::string_view stale = disagreement(graph, metadata, id);
    std::vector<Fact> facts;
    if (!derived.error.empty())
        facts.push_back({.label = "error", .note = derived.error, .wrong = true});
    const auto add = [&](const char* part) {
        const std::string said = partOf(stated, part), found = partOf(derived.value, part);
        if (stale == part || (!stale.empty() && !said.empty() && !found.empty() && said != found)) {
            facts.push_back({.label = part, .value = said, .note = "stated, stale", .wrong = true});
            facts.push_back({.value = found, .note = "derived"});
        } else if (!said.empty()) {
            facts.push_back({.label = part, .value = said, .note = "stated"});
        } else {
            facts.push_back({.label = part,
                             .value = found,
                             .note = found.empty()           ? "unknown"
                                     : metadata.isStated(id) ? "assumed"
                                                             : "derived"});
        }
    };
    if (const auto tensor = completeTensor(graph, metadata, id)) {
        for (const char* part : {"dtype", "shape", "stride", "offset", "device"}) add(part);
        if (const auto layout = contiguityOf(*tensor); !layout.empty())
            facts.push_back({"layout", std::string(layout)});
    } else {
        add("value");
    }
    if (!stated.annotation().empty()) facts.push_back({"type", std::string(stated.annotation())});
    if (const auto bytes = bytesOf(shownValue(graph, metadata, id)))
        facts.push_back({"bytes", bytesText(*bytes)});
    if (derived.flops) facts.push_back({"work", flopsText(*derived.flops)});
    if (operatorOf(graph[id].call) && graph.contains(id) && isRealized(graph, id))
        facts.push_back({.label = "realised", .note = "Inductor always writes it to memory"});
    return facts;
}

AddressGrid addressGridOf(const Graph& graph, const Metadata& metadata, NodeId id) {
    const auto tensor = completeTensor(graph, metadata, id);
    if (!tensor || !tensor->stride || tensor->stride->size() != tensor->shape.size()) return {};
    struct Axis {
        std::int64_t count = 1, stride = 0;
    };
    const auto isAddress = [](const Sym& size) {
        return size.constant() >= 0 && size.constant() < kMaxAddress;
    };
    std::vector<Axis> axes;  // columns, then rows
    std::vector<std::string> subscripts(tensor->shape.size(), "0");
    for (std::size_t d = tensor->shape.size(); d-- > 0;) {
        const auto count = tensor->shape[d].constant();
        if (count == 0) return {};
        if (count == 1 || axes.size() == 2) continue;
        if (!count || !isAddress((*tensor->stride)[d])) return {};
        subscripts[d] = axes.empty() ? "j" : "i";
        axes.push_back({*count, (*tensor->stride)[d].constant().value_or(0)});
    }
    const Sym offset = tensor->offset.value_or(0);
    if (axes.empty() || !isAddress(offset)) return {};
    axes.resize(2);
    AddressGrid grid{"[" + joined(subscripts, ", ") + "]",
                     {},
                     axes[1].count > kGridRows,
                     axes[0].count > kGridColumns};
    if (!tensor->offset) grid.subscript += " from its offset";
    for (std::int64_t i = 0; i < std::min(axes[1].count, kGridRows); ++i) {
        auto& row = grid.rows.emplace_back();
        for (std::int64_t j = 0; j < std::min(axes[0].count, kGridColumns); ++j)
            row.push_back(offset.constant().value_or(0) + i * axes[1].stride + j * axes[0].stride);
    }
    return grid;
}

}  // namespace fxlens
