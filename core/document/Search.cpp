#include "core/document/Search.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/SourceLine.h"
#include "core/layout/ModuleTree.h"
#include "core/ops/meta/Queries.h"

namespace fxlens {
namespace {

enum class Field : std::uint8_t {
    Name,
    Operator,
    DType,
    Shape,
    Module,
    File,
    Code,
    Parameter,
    Any
};
constexpr auto kPrefixes = std::to_array<std::string_view>(
    {"name:", "op:", "dtype:", "shape:", "module:", "file:", "code:", "param:"});

std::string folded(std::string_view text) {
    std::string out;
    for (const char c : text)
        if (c != ' ') out += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
    return out;
}

std::shared_ptr<const RE2> compile(std::string_view expression) {
    RE2::Options options(RE2::Quiet);
    options.set_case_sensitive(false);
    auto compiled = std::make_shared<const RE2>(std::string(expression), options);
    if (!compiled->ok()) throw std::invalid_argument(compiled->error());
    return compiled;
}

struct Word {
    Field field = Field::Any;
    std::string text;
    std::shared_ptr<const RE2> expression;
    /// The answers so far by stack trace, which many nodes share.
    mutable std::unordered_map<Name, bool> ofSource;

    bool isIn(std::string_view haystack) const {
        if (!expression) return contains(folded(haystack), text);
        return RE2::PartialMatch({haystack.data(), haystack.size()}, *expression);
    }

    /// "[*,128]" is a whole shape, and "8,128" some sizes that follow each other.
    bool fitsShape(const Sizes& shape) const {
        if (expression) return isIn(sizesText(shape));
        std::string_view list = withoutPrefix(text, "[");
        if (list.ends_with(']')) list.remove_suffix(1);
        auto wanted = split(list, ',');
        std::erase(wanted, "");
        const bool atStart = text.starts_with('[');
        if (atStart && text.ends_with(']') && wanted.size() != shape.size()) return false;
        const auto found = std::ranges::search(shape, wanted, [](const Sym& size, auto word) {
            return word == "*" || word == folded(size.text());
        });
        return wanted.empty() || (!found.empty() && (!atStart || found.begin() == shape.begin()));
    }

    /// "model.py:4" is that very line, and not line 41.
    bool fitsFrame(const SourceLine& frame) const {
        if (field == Field::Code) return isIn(frame.code);
        const std::string place = fmt::format("{}:{}", frame.file, frame.line);
        return hasLine() ? folded(place).ends_with(text) : isIn(place);
    }

    bool hasLine() const {
        const std::size_t colon = text.rfind(':');
        return colon != std::string::npos && toInteger(text.substr(colon + 1)).has_value();
    }

    /// A printed graph has only Dynamo's or export's name, which has "_" for each dot.
    bool fitsParameter(const Node& node) const {
        if (!isInput(node)) return false;
        if (isIn(node.origin.input.text()) || isIn(node.call.target.text())) return true;
        static const RE2 container("_(modules|parameters|buffers)_");
        std::string name = folded(node.name), wanted = text;
        RE2::GlobalReplace(&name, container, "_");
        std::ranges::replace(wanted, '.', '_');
        return !expression && contains(name, wanted);
    }

    bool fitsValue(const Value& value) const {
        if (const Value::List* items = value.list())
            return std::ranges::any_of(*items, [&](const Value& item) { return fitsValue(item); });
        const TensorMeta* tensor = value.tensor();
        if (!tensor) return false;
        if (field == Field::Shape) return fitsShape(tensor->shape);
        const auto& info = infoOf(tensor->dtype);
        if (expression) return isIn(info.name) || isIn(info.abbreviation);
        // From the start, or "float16" would find bfloat16.
        return info.name.starts_with(withoutPrefix(text, "torch.")) ||
               info.abbreviation.starts_with(text);
    }
};

std::vector<Word> wordsOf(std::string_view query) {
    std::vector<Word> words;
    while (!(query = trimmed(query)).empty()) {
        Word& word = words.emplace_back();
        for (std::size_t i = 0; i < kPrefixes.size() && word.field == Field::Any; ++i) {
            if (!query.starts_with(kPrefixes.at(i))) continue;
            word.field = static_cast<Field>(i);
            query = trimmed(query.substr(kPrefixes.at(i).size()));
        }
        std::size_t end = 0;
        if (query.starts_with('/')) {
            end = std::min(query.find('/', 1), query.size());
            word.expression = compile(query.substr(1, end - 1));
            end = std::min(end + 1, query.size());
        } else {
            for (int depth = 0; end < query.size(); ++end) {
                depth += query[end] == '[' ? 1 : query[end] == ']' ? -1 : 0;
                if (query[end] == ' ' && depth <= 0 && query[end - 1] != ',') break;
            }
            word.text = folded(query.substr(0, end));
            if (word.field == Field::Any && word.hasLine()) word.field = Field::File;
        }
        query.remove_prefix(end);
    }
    return words;
}

/// By node id: whether the word is in the path or the class of a module around it.
std::vector<bool> inModules(const Graph& graph, SubgraphId subgraph, const Word& word) {
    std::vector<NodeId> operations = graph.nodes(subgraph);
    std::erase_if(operations,
                  [&](NodeId id) { return isInput(graph[id]) || graph[id].call.op == Op::Output; });
    const Sequence sequence(graph, std::move(operations));
    const ModuleTree tree(graph, sequence);
    std::vector<bool> fitting(tree.modules.size()), nodes(graph.idLimit());
    for (std::size_t i = 1; i < fitting.size(); ++i) {
        const ModuleTree::Module& module = tree.modules[i];
        // The dot lets "layers.1." tell layer 1 from layer 10.
        fitting[i] = fitting[module.parent] || word.isIn(module.path) ||
                     word.isIn(module.path + ".") || word.isIn(module.type);
    }
    for (std::size_t i = 0; i < sequence.nodes().size(); ++i)
        nodes[indexOf(sequence.nodes()[i])] = fitting[tree.moduleAt[i]];
    return nodes;
}

bool fits(const Graph& graph, const Metadata& metadata, NodeId id, const Word& word) {
    const Node& node = graph[id];
    if (word.field == Field::Name) return word.isIn(node.name);
    if (word.field == Field::Operator) return word.isIn(node.call.shortTarget());
    if (word.field == Field::Parameter) return word.fitsParameter(node);
    if (word.field == Field::File || word.field == Field::Code) {
        const Origin& origin = node.origin;
        const auto [known, isNew] =
            word.ofSource.try_emplace(origin.stack.empty() ? origin.comment : origin.stack);
        if (isNew)
            known->second = std::ranges::any_of(
                framesOf(origin), [&](const SourceLine& frame) { return word.fitsFrame(frame); });
        return known->second;
    }
    if (word.field != Field::Any) return word.fitsValue(shownValue(graph, metadata, id));
    if (word.isIn(node.name) || word.isIn(node.call.shortTarget())) return true;
    if (word.fitsParameter(node)) return true;
    const Value value = shownValue(graph, metadata, id);
    // A short word would be the start of a dtype by chance.
    return word.isIn(summaryOf(value)) || (word.text.size() > 3 && word.fitsValue(value));
}

std::vector<NodeId> nodesFitting(const Graph& graph, const Metadata& metadata,
                                 const std::vector<Word>& words) {
    std::vector<SubgraphId> subgraphs = graph.subgraphs();
    std::ranges::sort(subgraphs);
    std::vector<NodeId> found;
    for (const SubgraphId subgraph : subgraphs) {
        std::vector<NodeId> nodes = graph.nodes(subgraph);
        for (const Word& word : words) {
            const bool byModule = word.field == Field::Module;
            const auto inside = byModule ? inModules(graph, subgraph, word) : std::vector<bool>();
            std::erase_if(nodes, [&](NodeId id) {
                return !(byModule ? inside[indexOf(id)] : fits(graph, metadata, id, word));
            });
        }
        found.insert(found.end(), nodes.begin(), nodes.end());
    }
    return found;
}

}  // namespace

std::vector<NodeId> searchNodes(const Graph& graph, const Metadata& metadata,
                                std::string_view query) {
    if (trimmed(query).empty() || !problemOfQuery(query).empty()) return {};
    std::vector<Word> words = wordsOf(query);
    std::vector<NodeId> found = nodesFitting(graph, metadata, words);
    if (found.empty()) {
        for (Word& word : words)
            if (word.field == Field::Any)
                word.field = word.text.ends_with(".py") ? Field::File : Field::Code;
        found = nodesFitting(graph, metadata, words);
    }
    const auto exact =
        std::ranges::find(found, words[0].text, [&](NodeId id) { return folded(graph[id].name); });
    if (exact != found.end()) std::rotate(found.begin(), exact, exact + 1);
    return found;
}

std::string problemOfQuery(std::string_view query) {
    try {
        wordsOf(query);
        return {};
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
}

}  // namespace fxlens
