#include "core/recording/Facts.h"

#include "core/base/Json.h"
#include "core/ir/GraphAt.h"
#include "core/ops/Registry.h"

namespace fxlens::records {

void declareFacts(const Record& record, Graph& facts) {
    const auto forEach = [&](const char* key, const auto& declare) {
        if (const Record* list = optionalAt(record, key))
            for (const Record& each : listOf(*list)) declare(each);
    };
    forEach("operators", [&](const Record& each) {
        declareOperator(facts, stringAt(each, "name"), stringAt(each, "schema"),
                        stringAt(each, "tags"));
    });
    forEach("constants", [&](const Record& each) {
        std::vector<double> elements;
        if (const Record* given = optionalAt(each, "elements"))
            for (const Record& element : listOf(*given))
                elements.push_back(element.is_string() ? std::stod(element.get<std::string>())
                                                       : element.get<double>());
        // A constant that is told again without elements has changed, and is no longer known.
        const Name target(stringAt(each, "target"));
        if (elements.empty())
            facts.declare().constants.erase(target);
        else
            facts.declare().constants[target] = std::move(elements);
    });
    forEach("guards", [&](const Record& each) {
        facts.declare().guards.insert({each.at(0).get<std::string>(), each.at(1).get<std::string>(),
                                       each.at(2).get<std::string>()});
    });
}

History withFacts(const History& history, const Graph& facts) {
    Graph start = graphAt(history, StepId::Start);
    start.declare() = facts.declarations();
    History told(std::move(start));
    for (std::size_t i = 1; i < history.size(); ++i) {
        told.goTo(history.parent(static_cast<StepId>(i)));
        told.commit(history.step(static_cast<StepId>(i)));
    }
    told.goTo(history.current());
    return told;
}

}  // namespace fxlens::records
