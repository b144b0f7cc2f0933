#include "core/ops/Registry.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>

#include "core/base/Strings.h"
#include "core/ops/Formulas.h"
#include "core/syntax/Parser.h"

namespace fxlens {

namespace embedded {
std::string_view schemas();
std::string_view traits();
}  // namespace embedded

namespace {

const std::vector<std::string_view>& table() {
    static const std::vector<std::string_view> lines = split(trimmed(embedded::schemas()), '\n');
    return lines;
}

/// The trait of each packet, or whole namespace, that traits.txt lists.
const std::multimap<std::string_view, std::string_view>& listedTraits() {
    static const auto listed = [] {
        std::multimap<std::string_view, std::string_view> traits;
        for (const std::string_view line : split(embedded::traits(), '\n')) {
            if (line.starts_with('#')) continue;
            const auto words = split(line, ' ');
            for (std::size_t i = 1; i < words.size(); ++i) traits.emplace(words[i], words[0]);
        }
        return traits;
    }();
    return listed;
}

Family classify(const Operator& op) {
    const auto& parameters = op.schema.parameters;
    const auto isTensor = [](const Schema::Parameter& p) { return p.type.starts_with("Tensor"); };
    if (op.is("matmul") || op.is("attention")) return Family::Matmul;
    if (op.formula || op.is("pointwise")) return Family::Pointwise;
    if (op.is("reduction")) return Family::Reduction;
    if (op.is("view") || (!parameters.empty() && parameters[0].aliased && !parameters[0].written))
        return Family::View;
    if (op.is("factory") ||
        (op.schema.results == "Tensor" && std::ranges::none_of(parameters, isTensor)))
        return Family::Factory;
    return Family::Other;
}

/// The operator of a line of schemas.txt, which must live until the program ends.
const Operator* described(std::string_view line) {
    static std::mutex mutex;
    static std::unordered_map<const char*, Operator> known;
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(line.data()); found != known.end()) return &found->second;

    const auto fields = split(line, '\t');
    Operator op{.name = std::string(fields.at(0)),
                .packet = std::string(fields[0].substr(0, fields[0].rfind('.'))),
                .schema = Schema(fields.at(1))};
    if (fields.size() > 2)
        for (const std::string_view tag : split(fields[2], ' ')) op.traits.emplace_back(tag);
    const std::string wholeNamespace = op.packet.substr(0, op.packet.find('.')) + ".*";
    for (const auto key : {withoutPrefix(op.packet, "aten."), std::string_view(wholeNamespace)})
        for (auto [row, end] = listedTraits().equal_range(key); row != end; ++row)
            op.traits.emplace_back(row->second);
    if (const auto formula = formulaOf(op.packet); !formula.empty() && !op.schema.isMutable())
        op.formula = Parser(formula).expressionLine();
    op.family = classify(op);
    return &known.emplace(line.data(), std::move(op)).first->second;
}

std::vector<const Operator*> startingWith(const std::string& prefix) {
    std::vector<const Operator*> found;
    for (auto line = std::ranges::lower_bound(table(), std::string_view(prefix));
         line != table().end() && line->starts_with(prefix); ++line)
        found.push_back(described(*line));
    return found;
}

}  // namespace

const Operator* operatorNamed(std::string_view name) {
    const auto found = startingWith(std::string(name) + "\t");
    return found.empty() ? nullptr : found[0];
}

std::vector<const Operator*> overloadsOf(std::string_view packet) {
    return startingWith(std::string(packet) + ".");
}

std::vector<const Operator*> pureOverloadsOf(std::string_view packet) {
    std::vector<const Operator*> found = overloadsOf(packet);
    std::erase_if(found, [](const Operator* op) { return op->schema.hasOut(); });
    return found;
}

std::vector<std::string_view> operatorNames(std::string_view tag) {
    std::vector<std::string_view> names;
    for (const std::string_view line : table()) {
        const auto fields = split(line, '\t');
        if (tag.empty() || (fields.size() > 2 && contains(fields[2], tag)))
            names.push_back(fields[0]);
    }
    return names;
}

void declareOperator(Graph& graph, std::string_view name, std::string_view signature,
                     std::string_view tags) {
    const std::string line = joined(std::vector{name, signature, tags}, "\t");
    if (!signature.starts_with('(') || Schema(signature).results.empty() ||
        std::ranges::count(line, '\t') != 2)
        throw std::invalid_argument("the schema of " + abbreviated(name, 80) +
                                    " does not read like (Tensor x) -> Tensor");
    graph.declare().operators["torch.ops." + std::string(name)] = line;
}

const Operator* declaredOperator(const Graph& graph, Name target) {
    const auto& all = graph.declarations().operators;
    if (all.empty()) return nullptr;
    auto found = all.find(target);
    if (found == all.end()) found = all.find(target.text() + ".default");
    return found == all.end() ? nullptr : described(found->second.text());
}

}  // namespace fxlens
