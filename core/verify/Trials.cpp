#include "core/verify/Trials.h"

#include <algorithm>

#include "core/ops/meta/DTypes.h"

namespace fxlens::eval {
namespace {

/// A small region runs until it has done about this much work.
constexpr double kLeastWork = 4000;
constexpr double kMostRuns = 24;
/// Every node takes time, however few its elements.
constexpr double kWorkOfNode = 16;

std::optional<Tensor> tensorFrom(const Datum& datum) {
    if (datum.tensor())
        return datum.tensor()->isOpaque() ? std::nullopt : std::optional(*datum.tensor());
    const auto number = datum.constant() ? datum.constant()->asNumber() : std::nullopt;
    return number ? std::optional(Tensor(DType::Float64, *number)) : std::nullopt;
}

std::size_t runCountFor(const SizedRegion& region) {
    const double nodes = real(region.before.nodes.size() + region.after.nodes.size());
    return static_cast<std::size_t>(
        std::clamp(kLeastWork / (region.work() + kWorkOfNode * nodes), 1.0, kMostRuns));
}

}  // namespace

Trials::Trials(const SizedRegion& region, std::stop_token stop)
    : region_(region),
      stop_(std::move(stop)),
      profile_(profileOf(region)),
      runCount_(runCountFor(region)) {
    bool guesses = false;
    for (std::size_t i = 0; i < profile_.roles.size(); ++i) {
        const DType dtype = region.before.nodes[i].stated.tensor()->dtype;
        guesses |= meta::isIntegral(dtype) && dtype != DType::Bool && !profile_.roles[i].indexed;
    }
    for (;; ++integerGuess_) {
        const bool isLast = integerGuess_ + 1 == kIntegerGuesses;
        try {
            runs(Side::Before, Scenario::Ordinary);
            runs(Side::After, Scenario::Ordinary);
            return;
        } catch (const NewlyInvalid&) {
            if (isLast || !guesses) throw;
        } catch (const InvalidValues& error) {
            if (isLast)
                throw NotEvaluable(std::string("no valid inputs were found: ") + error.what());
        }
        forget(Scenario::Ordinary);
    }
}

const std::vector<Datum::List>& Trials::inputs(Scenario scenario) {
    std::vector<Datum::List>& all = kept_[scenario].inputs;
    const bool isMain = scenario == Scenario::Ordinary || scenario == Scenario::Positive;
    const std::size_t least = scenario == Scenario::WithNaN ? 2 : 1;
    const std::size_t count = isMain ? runCount_ : std::max(least, (runCount_ + 2) / 3);
    while (all.size() < count)
        all.push_back(drawInputs(region_, profile_, scenario, integerGuess_, all.size()));
    return all;
}

Trials::Returned Trials::evaluate(Side side, const Datum::List& inputs, std::uint64_t seed,
                                  Precision precision) const {
    Evaluator evaluator({region_.bindings, seed, precision, stop_});
    const Datum results = evaluator.run(side == Side::Before ? region_.before : region_.after,
                                        copiesOf(inputs, precision));
    Returned returned{.drawers = evaluator.drawers()};
    for (std::size_t i = 0; i < results.list()->size(); ++i)
        for (const Datum& leaf : leavesOf((*results.list())[i]))
            returned.parts.push_back({i, tensorFrom(leaf)});
    return returned;
}

const std::vector<Trials::Returned>& Trials::runs(Side side, Scenario scenario,
                                                  Precision precision) {
    auto& known = kept_[scenario].runs;
    if (const auto found = known.find({side, precision}); found != known.end())
        return found->second;
    std::vector<Returned> made;
    try {
        for (const Datum::List& each : inputs(scenario))
            made.push_back(evaluate(side, each, made.size(), precision));
    } catch (const InvalidValues& error) {
        if (side == Side::Before || precision != Precision()) throw;
        throw NewlyInvalid(error.what());
    }
    return known[{side, precision}] = std::move(made);
}

std::vector<double> Trials::elements(Side side, Scenario scenario, std::size_t part,
                                     Precision precision) {
    std::vector<double> all;
    for (const Returned& run : runs(side, scenario, precision)) {
        if (!run.parts.at(part).value) continue;
        const Array values = run.parts[part].value->read();
        all.insert(all.end(), values.values.begin(), values.values.end());
    }
    return all;
}

ErrorStats Trials::errorOf(Scenario scenario, std::size_t part, Precision precision) {
    std::vector<double> before = elements(Side::Before, scenario, part, precision);
    std::vector<double> after = elements(Side::After, scenario, part, precision);
    // A size that depends on the data may differ.
    before.resize(std::max(before.size(), after.size()), kNaN);
    after.resize(before.size(), kNaN);
    return {std::move(before), std::move(after), dtypeOf(part)};
}

Trials::Returned Trials::withSeed(Side side, std::uint64_t seed) {
    return evaluate(side, inputs(Scenario::Ordinary)[0], seed, kExact);
}

DType Trials::dtypeOf(std::size_t part) {
    return meta::realOf(runs(Side::Before, Scenario::Ordinary)[0].parts.at(part).value->dtype());
}

}  // namespace fxlens::eval
