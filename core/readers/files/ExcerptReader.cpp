#include "core/readers/files/ExcerptReader.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/ir/print/GraphLimits.h"
#include "core/ops/Operator.h"
#include "core/readers/text/LineKinds.h"
#include "core/readers/text/ListingReader.h"
#include "core/readers/text/Mending.h"
#include "core/readers/text/ReadableReader.h"
#include "core/readers/text/ReproReader.h"

namespace fxlens {

namespace {

using Form = Excerpt::Form;

/// Mending would only take the time and the memory again.
bool isPastLimit(const InputError& error) {
    const std::string_view cause = error.what();
    return contains(cause, "limit") || contains(cause, "deeper than") ||
           contains(cause, "more than");
}

/// Clean text is read once, at full speed. Only what is refused is mended, and read again.
Graph readPython(const Excerpt& excerpt, Repairs& repairs, const Progress& progress) {
    if (!isFragment(excerpt)) {
        try {
            return readReadable({excerpt.text, excerpt.line}, progress);
        } catch (const InputError& error) {
            if (isPastLimit(error)) throw;
        }
    }
    std::string text = inPlainPunctuation(excerpt.text);
    if (auto whole = unwrapped(text, repairs)) text = std::move(*whole);
    text = mended({text, excerpt.line}, repairs, progress);
    return readReadable({text, excerpt.line - (repairs.lacksStart ? 1 : 0)}, progress);
}

Graph readForm(const Excerpt& excerpt, Repairs& repairs, const Progress& progress) {
    if (excerpt.form == Form::Python) return readPython(excerpt, repairs, progress);
    if (excerpt.form == Form::Repro) return readRepro({excerpt.text, excerpt.line}, progress);
    if (excerpt.form == Form::Dot)
        throw InputError(excerpt.line,
                         "this is a drawing; `fxlens print` turns its graph into text");
    std::optional<std::string> changed;
    if (contains(excerpt.text, "\xE2") || contains(excerpt.text, "\\_"))
        changed = inPlainPunctuation(excerpt.text);
    if (excerpt.form == Form::Table)
        return readTable({changed ? *changed : excerpt.text, excerpt.line}, repairs, progress);
    if (auto whole = unwrapped(changed ? *changed : excerpt.text, repairs))
        changed = std::move(whole);
    return readListing({changed ? *changed : excerpt.text, excerpt.line}, repairs, progress);
}

/// A sentence on the bodies that higher-order operators call and the text does not hold.
std::string missingSubgraphs(const Graph& graph) {
    std::vector<std::string> names;
    for (const SubgraphId subgraph : graph.subgraphs())
        for (NodeId id = graph.first(subgraph); id != NodeId::None; id = graph.next(id)) {
            const Node& node = graph[id];
            // Tensors are annotated, or have a module's path or an underscore in front.
            if (node.call.op != Op::GetAttr || node.stated.isKnown() ||
                node.call.target.text().starts_with('_') || contains(node.call.target.text(), "."))
                continue;
            const auto callsIt = [&](NodeId user) {
                const Call& call = graph[user].call;
                return !higherOrderName(call).empty() &&
                       std::ranges::count(call.args, id, &Argument::node) > 0;
            };
            if (std::ranges::any_of(graph.users(id), callsIt) &&
                graph.subgraphNamedBy(id) == SubgraphId::None)
                names.push_back(
                    fmt::format("{} (line {})", node.call.target.text(), node.origin.line));
        }
    if (names.empty()) return {};
    return fmt::format("The text lacks {} that the graph calls: {}.",
                       counted(names.size(), "subgraph"), abbreviated(joined(names, ", "), 200));
}

}  // namespace

Graph graphOf(const Excerpt& excerpt, const Progress& progress, std::string* caveat) {
    if (excerpt.overLimit)
        throw InputError(excerpt.line, fmt::format("the graph's text is over the limit of {} MiB",
                                                   kMaxExcerptBytes >> 20));
    Repairs repairs;
    try {
        Graph graph = readForm(excerpt, repairs, progress);
        if (!caveat) return graph;
        std::vector<std::string> parts{repairs.text(), missingSubgraphs(graph)};
        if (excerpt.form == Form::Table)
            parts.emplace_back("The table does not name the module of a Python function.");
        std::erase(parts, "");
        *caveat = joined(parts, " ");
        return graph;
    } catch (const InputError& error) {
        if (repairs.wrappedAt == 0 && !repairs.seemsWrapped) throw;
        throw InputError(error.line(),
                         fmt::format("{}; the lines seem wrapped, and cannot be joined with "
                                     "certainty, so copy the text again without wrapping",
                                     error.what()));
    }
}

bool isFragment(const Excerpt& excerpt) {
    std::string_view rest = excerpt.text;
    const std::string_view first = trimmed(takeLine(rest));
    if (excerpt.form == Form::Table) return !isTableHeader(first);
    if (excerpt.form == Form::Listing)
        return first != "graph():" && !contains(first, "= placeholder[");
    return excerpt.form == Form::Python && (first.starts_with("# File: ") || isPrintedNode(first));
}

bool hasMarkOfFx(const Excerpt& excerpt) {
    static constexpr std::array<std::string_view, 5> marks{"class GraphModule(", "class <lambda>(",
                                                           "class Repro(", ";  ", ": \""};
    if (excerpt.form == Form::Dot) return contains(excerpt.text, "op_code=");
    const bool python = excerpt.form == Form::Python || excerpt.form == Form::Repro;
    return !python || !excerpt.place.stage.empty() ||
           std::ranges::any_of(marks, [&](auto mark) { return contains(excerpt.text, mark); });
}

PackedGraph packed(const Excerpt& excerpt) {
    const std::string& text = excerpt.text;
    uLongf length = compressBound(text.size());
    std::vector<Bytef> bytes(length);
    if (compress2(bytes.data(), &length, reinterpret_cast<const Bytef*>(text.data()), text.size(),
                  Z_BEST_SPEED) != Z_OK)
        throw std::bad_alloc();
    auto kept = std::make_shared<const std::vector<Bytef>>(bytes.data(), bytes.data() + length);
    const auto unpack = [kept, size = text.size(), form = excerpt.form,
                         line = excerpt.line](const Progress& progress) {
        Excerpt whole{form, std::string(size, '\0'), line};
        uLongf room = size;
        if (uncompress(reinterpret_cast<Bytef*>(whole.text.data()), &room, kept->data(),
                       kept->size()) != Z_OK)
            throw std::bad_alloc();
        return graphOf(whole, progress);
    };
    return {unpack, length};
}

}  // namespace fxlens
