#include "core/verify/Comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/ir/print/Annotation.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/verify/ErrorStats.h"
#include "core/verify/Inputs.h"
#include "core/verify/Shrinking.h"

namespace fxlens::eval {
namespace {

using Kind = Verdict::Kind;

/// In the units of SizedRegion::work: what to shrink to, and the most that is evaluated.
constexpr double kBudget = 40'000, kLimit = 12'000'000;
/// Up to this much work, what goes wrong at shrunk sizes is tried at the real ones too.
constexpr double kConfirmable = 1'500'000;
/// A small region runs several times, on other inputs, until it has done about this much.
constexpr double kLeastWork = 4000;
constexpr std::size_t kMostRuns = 24;
/// What constants of single precision may be off by.
constexpr double kExact = 2e-6;

/// The tensors and numbers that a program returned, with the result that each belongs to.
struct Returned {
    std::vector<std::pair<std::size_t, std::optional<Tensor>>> parts;
    std::vector<std::string> drawers;
};

struct Run {
    Datum::List inputs;
    Returned before, after;
};

std::optional<Tensor> tensorFrom(const Datum& datum) {
    if (datum.tensor())
        return datum.tensor()->isOpaque() ? std::nullopt : std::optional(*datum.tensor());
    const auto number = datum.constant() ? datum.constant()->asNumber() : std::nullopt;
    return number ? std::optional(Tensor(DType::Float64, *number)) : std::nullopt;
}

std::string summary(const std::optional<Tensor>& tensor) {
    return tensor ? summaryOf(tensor->meta()) : "None";
}

/// "is f16[4], where it was f32[4]"; empty if they are of one kind, as far as is known.
std::string changeOfKind(const std::string& before, const std::string& after) {
    return before == after ? "" : fmt::format("is {}, where it was {}", after, before);
}

std::string errorText(const ErrorStats& gap, DType dtype) {
    if (epsilonOf(dtype) == 0)
        return fmt::format("differs in {} of {} elements", gap.unequal, gap.count);
    const double epsilons = gap.relative / epsilonOf(dtype);
    const auto rough = [](double number) {
        return number >= 10 && number < 1e9 ? fmt::format("{:.0f}", number)
                                            : fmt::format("{:.2g}", number);
    };
    return fmt::format("differs by {} its largest element ({} epsilons of {})",
                       rough(gap.relative) + (gap.relative < 1 ? " of" : " times"), rough(epsilons),
                       infoOf(dtype).name);
}

std::string specialText(const ErrorStats& gap) {
    return fmt::format(
        "{} in {} of {} elements",
        gap.lost > gap.spoilt + gap.blurred ? "loses NaN or infinity" : "gains NaN or infinity",
        gap.lost + gap.spoilt + gap.blurred, gap.count);
}

/// The error beyond which a difference in exact arithmetic is a mistake.
double toleranceOf(DType dtype) {
    if (dtype == DType::Float64) return kLargeError * epsilonOf(dtype);
    if (dtype == DType::Float32) return 100 * epsilonOf(dtype);
    return epsilonOf(dtype) > 0 ? 0x1p-6 : 0;
}

class Comparer {
public:
    Comparer(const SizedRegion& region, const ComparisonOptions& options)
        : region_(region),
          options_(options),
          runCount_(static_cast<std::size_t>(
              std::clamp(kLeastWork / std::max(region.work(), 1.0), 1.0, real(kMostRuns)))) {}

    Comparison compare() && {
        if (auto failure = findValidIntegers()) return std::move(*failure);
        const Run& first = runs(Scenario::Ordinary, 0)[0];
        if (auto changed = compareKinds(first)) return std::move(*changed);
        Comparison worst;
        bool agrees = true;
        for (std::size_t part = 0; part < first.before.parts.size(); ++part) {
            if (!first.before.parts[part].second) continue;
            Comparison each = compareOrdinary(part);
            agrees = agrees && each.agrees;
            if (each.kind > worst.kind) worst = std::move(each);
        }
        if (worst.kind <= Kind::Rounding)
            if (auto caveat = probe()) worst = std::move(*caveat);
        worst.agrees = agrees;
        worst.drawsOtherwise = first.before.drawers != first.after.drawers &&
                               !first.before.drawers.empty() && !first.after.drawers.empty();
        return worst;
    }

    std::shared_ptr<Counterexample> example() && {
        if (findValidIntegers()) return nullptr;
        return found(Kind::Caveat, {}, runs(Scenario::Ordinary, 0)[0], 0).counterexample;
    }

private:
    Returned evaluate(const Program& program, const Datum::List& inputs, std::uint64_t seed,
                      double exactUpTo) const {
        Datum::List copies;
        copies.reserve(inputs.size());
        for (const Datum& input : inputs) copies.emplace_back(input.tensor()->detached());
        Evaluator evaluator({region_.bindings, seed, exactUpTo, options_.stop});
        const Datum results = evaluator.run(program, copies);
        Returned returned{.drawers = evaluator.drawers()};
        for (std::size_t i = 0; i < results.list()->size(); ++i)
            for (const Datum& leaf : leavesOf((*results.list())[i]))
                returned.parts.emplace_back(i, tensorFrom(leaf));
        return returned;
    }

    const std::vector<Run>& runs(Scenario scenario, double exactUpTo) {
        const std::pair key(scenario, exactUpTo);
        if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
        std::vector<Run> made(scenario == Scenario::Zero ? 1 : runCount_);
        for (std::size_t seed = 0; seed < made.size(); ++seed) {
            Run& run = made[seed];
            run.inputs = drawInputs(region_, scenario, integers_, seed, exactUpTo);
            runningAfter_ = false;
            run.before = evaluate(region_.before, run.inputs, seed, exactUpTo);
            runningAfter_ = true;
            run.after = evaluate(region_.after, run.inputs, seed, exactUpTo);
        }
        return runs_[key] = std::move(made);
    }

    /// Nothing says which integers the inputs hold, so they are taken to be valid.
    std::optional<Comparison> findValidIntegers() {
        std::string obstacle;
        for (const IntegerRange range : integerRanges()) {
            integers_ = range;
            try {
                runs(Scenario::Ordinary, 0);
                return std::nullopt;
            } catch (const InvalidValues& error) {
                obstacle = error.what();
            }
        }
        if (!runningAfter_) throw NotEvaluable("no valid inputs were found: " + obstacle);
        return Comparison{
            .kind = Kind::Differs, .what = "cannot be computed: " + obstacle, .agrees = false};
    }

    std::optional<Comparison> compareKinds(const Run& run) {
        const auto &before = run.before.parts, &after = run.after.parts;
        for (std::size_t part = 0; part < std::max(before.size(), after.size()); ++part) {
            const bool paired = part < std::min(before.size(), after.size()) &&
                                before[part].first == after[part].first;
            if (!paired)
                return Comparison{
                    Kind::Differs,
                    before.empty() ? 0 : before[std::min(part, before.size() - 1)].first,
                    "has another number of items",
                    {},
                    false};
            const std::string what =
                changeOfKind(summary(before[part].second), summary(after[part].second));
            if (!what.empty()) return found(Kind::Differs, what, run, part);
        }
        return std::nullopt;
    }

    DType dtypeOf(std::size_t part) {
        return meta::realOf(runs(Scenario::Ordinary, 0)[0].before.parts[part].second->dtype());
    }

    /// Over all runs, so that a result of one element has a scale too.
    ErrorStats gapOf(Scenario scenario, std::size_t part, double exactUpTo = 0) {
        std::vector<double> expected, actual;
        for (const Run& run : runs(scenario, exactUpTo)) {
            if (const auto& tensor = run.before.parts.at(part).second)
                std::ranges::copy(tensor->read().values, std::back_inserter(expected));
            if (const auto& tensor = run.after.parts.at(part).second)
                std::ranges::copy(tensor->read().values, std::back_inserter(actual));
            // A size that depends on the data may differ.
            expected.resize(std::max(expected.size(), actual.size()), kNaN);
            actual.resize(expected.size(), kNaN);
        }
        return gapBetween(expected, actual, dtypeOf(part));
    }

    /// Rounding to the result's dtype and to finer ones is left out. A narrower cast still counts.
    ErrorStats exactGapOf(Scenario scenario, std::size_t part) {
        const double epsilon = epsilonOf(dtypeOf(part)), coarsest = epsilonOf(DType::BFloat16);
        return gapOf(scenario, part, epsilon > 0 ? std::min(epsilon, coarsest) : coarsest);
    }

    bool isSystematic(const ErrorStats& gap, const ErrorStats& exact, std::size_t part) {
        return exact.relative > toleranceOf(dtypeOf(part)) && exact.absolute > 1e-6 * gap.absolute;
    }

    Comparison compareOrdinary(std::size_t part) {
        const ErrorStats gap = gapOf(Scenario::Ordinary, part);
        Comparison result = compareOn(Scenario::Ordinary, part, gap);
        if (result.kind == Kind::Differs || 2 * gap.finite >= gap.count) return result;
        // Mostly NaN, as after the root of a variance that was drawn at random.
        const ErrorStats positive = gapOf(Scenario::Positive, part);
        const Array values = runs(Scenario::Positive, 0)[0].before.parts[part].second->read();
        if (std::ranges::all_of(values.values, [](double x) { return std::isnan(x); }) &&
            positive.finite + gap.finite == 0 && !runs(Scenario::Positive, 0)[0].inputs.empty())
            throw NotEvaluable("its result is NaN on all the inputs that were tried");
        Comparison second = compareOn(Scenario::Positive, part, positive);
        return second.kind > result.kind ? second : result;
    }

    Comparison compareOn(Scenario scenario, std::size_t part, const ErrorStats& gap) {
        if (gap.unequal == 0) return {};
        const DType dtype = dtypeOf(part);
        const ErrorStats exact = exactGapOf(scenario, part);
        const auto verdict = [&](Kind kind, const std::string& what) {
            Comparison result = found(kind, what, scenario, part, gap);
            result.agrees = kind != Kind::Differs &&
                            (exact.relative <= kExact || exact.absolute <= 1e-6 * gap.absolute);
            return result;
        };
        const std::string error = errorText(gap, dtype);
        if (gap.relative > 0 && isSystematic(gap, exact, part))
            return verdict(Kind::Differs, error);
        if (const std::size_t special = gap.lost + gap.spoilt + gap.blurred; special > 0) {
            const bool excusable = special == gap.lost || exact.spoilt + exact.blurred == 0;
            return verdict(excusable && gap.share(special) < 0.1 ? Kind::Caveat : Kind::Differs,
                           specialText(gap));
        }
        if (gap.far == 0 || gap.absolute < kLargeError * epsilonOf(dtype))
            return verdict(Kind::Rounding, error);
        if (gap.share(gap.far) < 0.03)
            return verdict(Kind::Rounding,
                           error + ", where rounding tips a few elements over a jump");
        return verdict(epsilonOf(dtype) > 0 ? Kind::Differs : Kind::Caveat,
                       error + ", though it would not in exact arithmetic");
    }

    std::optional<Comparison> probe() {
        const Run& first = runs(Scenario::Ordinary, 0)[0];
        for (const Scenario scenario : extremesFor(region_)) {
            for (std::size_t part = 0; part < first.before.parts.size(); ++part)
                if (first.before.parts[part].second)
                    if (auto caveat = probe(scenario, part)) return caveat;
            std::erase_if(runs_, [&](const auto& run) { return run.first.first == scenario; });
        }
        return std::nullopt;
    }

    std::optional<Comparison> probe(Scenario scenario, std::size_t part) {
        try {
            const ErrorStats gap = gapOf(scenario, part);
            const bool special = gap.lost + gap.spoilt > 0;
            // An integer that passes through a float and loses digits is wrong, not rounded.
            const bool losesDigits = scenario >= Scenario::LargeIntegers && gap.unequal > 0 &&
                                     epsilonOf(dtypeOf(part)) == 0;
            if (!special && !losesDigits &&
                (gap.relative <= toleranceOf(dtypeOf(part)) ||
                 !isSystematic(gap, exactGapOf(scenario, part), part)))
                return std::nullopt;
            const std::string what = special ? specialText(gap) : errorText(gap, dtypeOf(part));
            return found(
                Kind::Caveat,
                fmt::format("is right on ordinary inputs, but {} it {}", clauseFor(scenario), what),
                scenario, part, gap);
        } catch (const NotEvaluable&) {
            return std::nullopt;  // such as an index that came from NaN
        }
    }

    Comparison found(Kind kind, const std::string& what, Scenario scenario, std::size_t part,
                     const ErrorStats& gap) {
        const std::vector<Run>& all = runs(scenario, 0);
        return found(kind, what, all[gap.worst * all.size() / gap.count], part);
    }

    Comparison found(Kind kind, const std::string& what, const Run& run, std::size_t part) const {
        const auto& [result, expected] = run.before.parts[part];
        const auto& actual = run.after.parts[part].second;
        Comparison comparison{kind, result, what, {}, false};
        if (options_.keepCounterexample && kind >= Kind::Caveat && expected && actual)
            comparison.counterexample = std::make_shared<Counterexample>(Counterexample{
                region_.before, region_.after, run.inputs, result, *expected, *actual});
        return comparison;
    }

    const SizedRegion& region_;
    const ComparisonOptions& options_;
    std::size_t runCount_;
    IntegerRange integers_{};
    bool runningAfter_ = false;
    std::map<std::pair<Scenario, double>, std::vector<Run>> runs_;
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

Comparison compareAt(const SizedRegion& region, const ComparisonOptions& options) {
    if (region.work() > kLimit)
        throw NotEvaluable("its tensors are too large, and cannot be shrunk");
    Comparison comparison = Comparer(region, options).compare();
    comparison.sizes = region.sizesText();
    if (comparison.kind == Kind::Differs && comparison.drawsOtherwise)
        throw NotEvaluable("the two sides draw their random numbers in different ways");
    return comparison;
}

Comparison compareValues(const SizedRegion& real, const ComparisonOptions& options) {
    const SizedRegion small = shrunk(real, kBudget, kLimit);
    Comparison comparison;
    try {
        comparison = compareAt(small, options);
    } catch (const NotEvaluable&) {
        if (small.shrunk.empty() || real.work() > kConfirmable) throw;
        return compareAt(real, options);
    }
    if (comparison.kind != Kind::Differs || small.shrunk.empty()) return comparison;
    if (real.work() <= kConfirmable) {
        Comparison confirmed = compareAt(real, {options.hints, false, options.stop});
        return confirmed.kind == Kind::Differs ? comparison : confirmed;
    }
    if (!small.doubt.empty()) throw NotEvaluable(small.doubt);
    return comparison;
}

Comparison notChecked(const char* reason) {
    return {.kind = Kind::NotChecked, .what = reason, .agrees = false};
}

}  // namespace

Comparison compare(const Region& region, const ComparisonOptions& options) {
    std::optional<Comparison> changed;
    try {
        const SizedRegion real = sized(region, options.hints);
        changed = compareStated(real);
        if (!changed) return compareValues(real, options);
        if (options.keepCounterexample)
            changed->counterexample =
                compareAt(shrunk(real, kBudget, kLimit), options).counterexample;
        return *changed;
    } catch (const Refused& refused) {
        return {
            .kind = Kind::Differs,
            .what = std::string("cannot be computed, as PyTorch would refuse ") + refused.what(),
            .agrees = false};
    } catch (const NotEvaluable& error) {
        return changed.value_or(notChecked(error.what()));
    } catch (const SymOverflow& error) {
        return changed.value_or(notChecked(error.what()));
    }
}

std::shared_ptr<Counterexample> exampleOf(const Region& region, const ComparisonOptions& options) {
    const SizedRegion small = shrunk(sized(region, options.hints), kBudget, kLimit);
    return small.work() > kLimit ? nullptr : Comparer(small, options).example();
}

}  // namespace fxlens::eval
