#include "core/ops/Declarations.h"

#include <algorithm>
#include <bit>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/SymParser.h"

namespace fxlens {
namespace {

// No target has a space, so these keys are no operator's.
constexpr std::string_view kConstant = "constant ", kGuard = "guard ";

bool holds(std::int64_t gap, std::string_view relation) {
    return gap == 0 ? relation == "==" || relation == "<=" || relation == ">="
                    : relation == "!=" || relation.starts_with(gap < 0 ? '<' : '>');
}

}  // namespace

void declareConstant(Graph& graph, std::string_view target, const std::vector<double>& elements) {
    graph.declare(std::string(kConstant) + std::string(target),
                  joined(elements, " ", [](double element) {
                      return std::to_string(std::bit_cast<std::int64_t>(element));
                  }));
}

std::optional<std::vector<double>> declaredConstant(const Graph& graph, Name target) {
    if (graph.declarations().empty()) return std::nullopt;
    const auto found = graph.declarations().find(std::string(kConstant) + target.text());
    if (found == graph.declarations().end() || found->second.empty()) return std::nullopt;
    std::vector<double> elements;
    for (const std::string_view bits : split(found->second.text(), ' '))
        elements.push_back(std::bit_cast<double>(toInteger(bits).value_or(0)));
    return elements;
}

void declareGuard(Graph& graph, std::string_view left, std::string_view relation,
                  std::string_view right) {
    const std::string line = joined(std::vector{left, relation, right}, "\t");
    graph.declare(std::string(kGuard) + line, line);
}

bool guardsAllow(const Graph& graph, const Bindings& sizes, const std::set<std::string>& changed) {
    return std::ranges::all_of(graph.declarations(), [&](const auto& declaration) {
        const std::string& line = declaration.second.text();
        const auto isMentioned = [&](const std::string& symbol) { return contains(line, symbol); };
        if (!declaration.first.text().starts_with(kGuard) ||
            std::ranges::none_of(changed, isMentioned))
            return true;
        const auto fields = split(line, '\t');
        try {
            const auto gap =
                (parseSym(fields.at(0)) - parseSym(fields.at(2))).substitute(sizes).constant();
            return gap && holds(*gap, fields[1]);
        } catch (const InputError&) {
            return false;
        } catch (const SymOverflow&) {
            return false;
        }
    });
}

}  // namespace fxlens
