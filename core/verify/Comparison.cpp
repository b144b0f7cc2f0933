#include "core/verify/Comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/ir/print/Annotation.h"
#include "core/verify/Agreement.h"
#include "core/verify/Distributions.h"
#include "core/verify/OtherSizes.h"
#include "core/verify/Shrinking.h"

namespace fxlens::eval {
namespace {

using Kind = Verdict::Kind;
using Side = Trials::Side;

/// In the units of SizedRegion::work: what to shrink to, and the most that is evaluated.
constexpr double kBudget = 40'000, kLimit = 12'000'000;
/// Up to this much work, what goes wrong at shrunk sizes is tried at the real ones too.
constexpr double kConfirmable = 1'500'000;

/// The two sides differ, in a way that proves nothing.
struct Inconclusive : NotEvaluable {
    using NotEvaluable::NotEvaluable;
};

/// Whether to go on to extreme inputs if the ordinary ones show nothing.
enum class Depth : std::uint8_t { Ordinary, Extremes };

std::string summary(const std::optional<Tensor>& tensor) {
    return tensor ? summaryOf(tensor->meta()) : "None";
}

/// "is f16[4], where it was f32[4]"; empty if they are of one kind, as far as is known.
std::string changeOfKind(const std::string& before, const std::string& after) {
    return before == after ? "" : fmt::format("is {}, where it was {}", after, before);
}

class Comparer {
public:
    Comparer(const SizedRegion& region, const ComparisonOptions& options)
        : options_(options),
          trials_(region, options.stop),
          before_(trials_.runs(Side::Before, Scenario::Ordinary)[0]),
          after_(trials_.runs(Side::After, Scenario::Ordinary)[0]) {}

    Comparison compare(Depth depth) && {
        if (auto changed = compareKinds()) return std::move(*changed);
        const std::vector<Scenario> scenarios = scenariosFor(trials_.region(), trials_.profile());
        compareOrdinary();
        const bool bothDraw = !before_.drawers.empty() && !after_.drawers.empty();
        const bool drawsAlike = before_.drawers == after_.drawers;
        // Other random numbers make a large error, and a small one is a fault in what uses them.
        if (worst_.kind == Kind::Differs && bothDraw && (!drawsAlike || error_ > 0.2))
            return compareDistributions();
        if (worst_.kind == Kind::Differs) requireKnownInputs();
        for (const Scenario scenario : scenarios) {
            const bool ordinary = isOrdinary(scenario, trials_.profile());
            if (ordinary ? worst_.kind < Kind::Differs
                         : worst_.kind < Kind::Caveat && depth == Depth::Extremes)
                probe(scenario, ordinary);
        }
        if (approximates_ && worst_.kind == Kind::Caveat && depth == Depth::Extremes)
            noteWhereItIsWorse(scenarios);
        worst_.agrees = agrees_;
        worst_.flipsZero = flipsZero_;
        worst_.drawsOtherwise = bothDraw && !drawsAlike;
        return std::move(worst_);
    }

    std::shared_ptr<Counterexample> example() && {
        return found(Kind::Caveat, {}, Scenario::Ordinary, 0, 0).counterexample;
    }

private:
    std::vector<std::size_t> parts() const {
        std::vector<std::size_t> all = range(0, before_.parts.size());
        std::erase_if(all, [&](std::size_t part) { return !before_.parts[part].value; });
        return all;
    }

    std::optional<Comparison> compareKinds() {
        const auto &before = before_.parts, &after = after_.parts;
        for (std::size_t part = 0; part < std::max(before.size(), after.size()); ++part) {
            const bool paired = part < std::min(before.size(), after.size()) &&
                                before[part].result == after[part].result;
            if (!paired)
                return Comparison{
                    Kind::Differs,
                    before.empty() ? 0 : before[std::min(part, before.size() - 1)].result,
                    "has another number of items",
                    {},
                    false};
            const std::string what =
                changeOfKind(summary(before[part].value), summary(after[part].value));
            if (!what.empty()) return found(Kind::Differs, what, Scenario::Ordinary, 0, part);
        }
        return std::nullopt;
    }

    void note(const Agreement& agreement, Scenario scenario, std::size_t part) {
        flipsZero_ |= agreement.flipsZero;
        if (isOrdinary(scenario, trials_.profile())) agrees_ &= agreement.sameFunction;
        if (agreement.kind <= worst_.kind) return;
        worst_ = found(agreement.kind, agreement.what, scenario, agreement.run, part);
        error_ = agreement.error;
        approximates_ = agreement.isApproximation && scenario == Scenario::Ordinary;
    }

    void compareOrdinary() {
        for (const std::size_t part : parts()) {
            const Agreement first = agreementOn(trials_, Scenario::Ordinary, part);
            note(first, Scenario::Ordinary, part);
            if (first.kind == Kind::Differs) return;
            if (first.finite >= 0.5) continue;
            // Mostly NaN, as after the root of a variance that was drawn at random.
            const Agreement second = agreementOn(trials_, Scenario::Positive, part);
            const auto isNaN = [](double x) { return std::isnan(x); };
            if (first.finite == 0 && !trials_.profile().roles.empty() &&
                std::ranges::all_of(trials_.elements(Side::Before, Scenario::Positive, part),
                                    isNaN))
                throw NotEvaluable("its result is NaN on all the inputs that were tried");
            note(second, Scenario::Positive, part);
        }
    }

    /// Any values were drawn for what an unknown operator returns, which it may never return.
    void requireKnownInputs() {
        const std::set<std::string>& unknown = trials_.region().inputs.ofUnknown;
        if (!unknown.empty() && std::ranges::all_of(parts(), [&](std::size_t part) {
                return agreementOn(trials_, Scenario::UnknownsPositive, part).sameFunction;
            }))
            throw Inconclusive(fmt::format(
                "it is right for some values of {}, which an unknown operator returns, and not for "
                "others",
                *unknown.begin()));
    }

    Comparison compareDistributions() {
        const auto difference = differenceInDistribution(trials_);
        worst_.kind = difference ? Kind::Differs : Kind::Caveat;
        worst_.what = difference.value_or("has other values, with the same distribution");
        worst_.drawsOtherwise = !difference;
        return std::move(worst_);
    }

    void probe(Scenario scenario, bool ordinary) {
        const std::string clause = clauseFor(scenario, trials_.profile());
        const auto under = [&](const std::string& what) {
            return ordinary
                       ? fmt::format("is right on some inputs, but {} it {}", clause, what)
                       : fmt::format("is right on ordinary inputs, but {} it {}", clause, what);
        };
        try {
            for (const std::size_t part : parts()) {
                Agreement agreement = agreementOn(trials_, scenario, part);
                if (agreement.kind >= Kind::Caveat) agreement.what = under(agreement.what);
                if (!ordinary)
                    agreement.kind = agreement.kind >= Kind::Caveat ? Kind::Caveat : Kind::Equal;
                note(agreement, scenario, part);
            }
        } catch (const Trials::NewlyInvalid& error) {
            if (worst_.kind < Kind::Caveat)
                worst_ = {Kind::Caveat, 0,
                          under(std::string("cannot be computed: ") + error.what())};
        } catch (const NotEvaluable&) {
            return trials_.forget(scenario);  // such as an index that came from NaN
        }
        trials_.forget(scenario);
    }

    /// Another epsilon, say, is a slight error on ordinary inputs and a large one on small ones.
    void noteWhereItIsWorse(const std::vector<Scenario>& scenarios) {
        for (const Scenario scenario : {Scenario::Small, Scenario::Shifted, Scenario::Large}) try {
                for (const std::size_t part : parts()) {
                    if (std::ranges::count(scenarios, scenario) == 0) return;
                    const Agreement worse = agreementOn(trials_, scenario, part);
                    if (worse.kind != Kind::Differs) continue;
                    const std::string what =
                        fmt::format("{}. But {} it {}", worst_.what,
                                    clauseFor(scenario, trials_.profile()), worse.what);
                    worst_ = found(Kind::Caveat, what, scenario, worse.run, part);
                    return;
                }
            } catch (const NotEvaluable&) {
                continue;
            }
    }

    Comparison found(Kind kind, const std::string& what, Scenario scenario, std::size_t run,
                     std::size_t part) {
        Comparison comparison{kind, before_.parts.at(part).result, what, {}, false};
        if (!options_.keepCounterexample || kind < Kind::Caveat) return comparison;
        const auto& expected = trials_.runs(Side::Before, scenario).at(run).parts[part].value;
        const auto& actual = trials_.runs(Side::After, scenario).at(run).parts.at(part).value;
        if (expected && actual)
            comparison.counterexample = std::make_shared<Counterexample>(Counterexample{
                trials_.region().before, trials_.region().after, trials_.inputsOf(scenario, run),
                comparison.result, *expected, *actual});
        return comparison;
    }

    const ComparisonOptions& options_;
    Trials trials_;
    const Trials::Returned &before_, &after_;
    Comparison worst_;
    double error_ = 0;
    bool agrees_ = true, flipsZero_ = false, approximates_ = false;
};

/// A changed dtype or shape, told in the real sizes.
std::optional<Comparison> compareStated(const SizedRegion& region) {
    const auto summary = [](const Program& program, std::size_t result) {
        const NodeId id = program.results()[result].node();
        const TensorMeta* tensor = id == NodeId::None ? nullptr : program[id].stated.tensor();
        const auto isKnown = [](const Sym& size) { return size.constant().has_value(); };
        return tensor && std::ranges::all_of(tensor->shape, isKnown) ? summaryOf(*tensor) : "";
    };
    for (std::size_t i = 0; i < region.before.results().size(); ++i) {
        const std::string before = summary(region.before, i), after = summary(region.after, i);
        if (!before.empty() && !after.empty() && before != after)
            return Comparison{Kind::Differs, i, changeOfKind(before, after), region.sizesText(),
                              false};
    }
    return std::nullopt;
}

Comparison cannotBeComputed(const std::string& why) {
    return {.kind = Kind::Differs, .what = "cannot be computed" + why, .agrees = false};
}

Comparison compareAt(const SizedRegion& region, const ComparisonOptions& options, Depth depth) {
    if (region.work() > kLimit)
        throw NotEvaluable("its tensors are too large, and cannot be shrunk");
    Comparison comparison;
    try {
        comparison = Comparer(region, options).compare(depth);
    } catch (const Trials::NewlyInvalid& error) {
        comparison = cannotBeComputed(std::string(": ") + error.what());
    }
    comparison.sizes = region.sizesText();
    return comparison;
}

Comparison compareValues(const SizedRegion& real, const ComparisonOptions& options, Depth depth) {
    const SizedRegion small = shrunk(real, kBudget, kLimit);
    Comparison comparison;
    try {
        comparison = compareAt(small, options, depth);
    } catch (const NotEvaluable&) {
        if (small.shrunk.empty() || real.work() > kConfirmable) throw;
        return compareAt(real, options, depth);
    }
    if (comparison.kind != Kind::Differs || small.shrunk.empty()) return comparison;
    if (real.work() <= kConfirmable) {
        ComparisonOptions plain = options;
        plain.keepCounterexample = false;
        Comparison confirmed = compareAt(real, plain, depth);
        if (confirmed.kind == Kind::Differs) confirmed.counterexample = comparison.counterexample;
        return confirmed;
    }
    if (!small.doubt.empty()) throw NotEvaluable(small.doubt);
    return comparison;
}

Comparison compareSized(const SizedRegion& real, const ComparisonOptions& options, Depth depth) {
    std::optional<Comparison> changed = compareStated(real);
    if (!changed) return compareValues(real, options, depth);
    try {
        if (options.keepCounterexample)
            changed->counterexample =
                compareAt(shrunk(real, kBudget, kLimit), options, depth).counterexample;
    } catch (const NotEvaluable&) {
        changed->counterexample.reset();
    }
    return *changed;
}

/// Nothing if the run's guards, or the graph before the step, do not allow the sizes.
std::optional<Comparison> compareWith(const Region& region, const Bindings& first,
                                      const Bindings& sizes, const ComparisonOptions& options) {
    Bindings all = sizes;
    all.insert(options.hints.begin(), options.hints.end());
    std::set<std::string> changed;
    for (const auto& [symbol, size] : sizes)
        if (first.at(symbol) != size) changed.insert(symbol);
    if (changed.empty() ||
        (options.guarded && !options.guarded->declarations().guardsAllow(all, changed)))
        return std::nullopt;
    try {
        return compareSized(sized(region, sizes), options, Depth::Ordinary);
    } catch (const Refused& refused) {
        return cannotBeComputed(std::string(", as PyTorch would refuse ") + refused.what());
    } catch (const NotEvaluable&) {
        return std::nullopt;
    } catch (const SymOverflow&) {
        return std::nullopt;
    }
}

std::optional<Comparison> caveatAtOtherSizes(const Region& region, const SizedRegion& first,
                                             const ComparisonOptions& options) {
    for (const std::vector<Bindings>& group : otherSizesFor(first)) {
        for (const Bindings& sizes : group) {
            std::optional<Comparison> other = compareWith(region, first.bindings, sizes, options);
            if (!other) continue;
            if (other->kind != Kind::Differs) break;
            other->kind = Kind::Caveat;
            other->what =
                fmt::format("is right with {}, but with {} it {}", bindingsText(first.bindings),
                            bindingsText(sizes), other->what);
            other->sizes.clear();
            return other;
        }
    }
    return std::nullopt;
}

Comparison notChecked(const char* reason) {
    return {.kind = Kind::NotChecked, .what = reason, .agrees = false};
}

}  // namespace

Comparison compare(const Region& region, const ComparisonOptions& options) {
    try {
        const SizedRegion real = sized(region, options.hints);
        Comparison comparison = compareSized(real, options, Depth::Extremes);
        if (comparison.kind > Kind::Rounding) return comparison;
        auto caveat = caveatAtOtherSizes(region, real, options);
        if (!caveat) return comparison;
        caveat->agrees = comparison.agrees;
        return std::move(*caveat);
    } catch (const Refused& refused) {
        return cannotBeComputed(std::string(", as PyTorch would refuse ") + refused.what());
    } catch (const Inconclusive& error) {
        Comparison comparison = notChecked(error.what());
        comparison.isInconclusive = true;
        return comparison;
    } catch (const NotEvaluable& error) {
        return notChecked(error.what());
    } catch (const SymOverflow& error) {
        return notChecked(error.what());
    }
}

std::shared_ptr<Counterexample> exampleOf(const Region& region, const ComparisonOptions& options) {
    const SizedRegion small = shrunk(sized(region, options.hints), kBudget, kLimit);
    return small.work() > kLimit ? nullptr : Comparer(small, options).example();
}

}  // namespace fxlens::eval
