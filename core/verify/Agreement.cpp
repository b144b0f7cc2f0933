#include "core/verify/Agreement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/ops/Operator.h"
#include "core/ops/meta/DTypes.h"

namespace fxlens::eval {
namespace {

using Kind = Verdict::Kind;
using Side = Trials::Side;

/// An approximation may be off by this many epsilons of the result's dtype.
constexpr double kApproximate = 2.5;
/// The share of the elements that rounding may tip over a jump, such as that of a cast to integers.
constexpr double kTipped = 0.03;

/// The constants of a graph are good to single precision. An error is systematic if it is more than
/// a change in these last bits, of the element or of anything that it is computed from, explains.
int trustedBitsOf(DType dtype) { return dtype == DType::Float64 ? 44 : 22; }

/// Where a program rounds more coarsely than its result does.
struct Narrowing {
    std::map<DType, std::size_t> casts;
    std::set<DType> arithmetic;

    bool operator==(const Narrowing&) const = default;
};

Narrowing narrowingIn(const Program& program, double epsilon) {
    Narrowing found;
    for (const Node& node : program.nodes) {
        const Value::List* items = node.stated.list();
        const TensorMeta* result =
            (items && !items->empty() ? items->front() : node.stated).tensor();
        const Family family = familyOf(node.call);
        if (!result || epsilonOf(result->dtype) <= epsilon || family == Family::View ||
            node.call.op == Op::Placeholder)
            continue;
        bool reads = false, keepsDtype = false;
        node.call.forEachNode([&](NodeId id) {
            const TensorMeta* operand = program[id].stated.tensor();
            reads = true;
            keepsDtype |= !operand || operand->dtype == result->dtype;
        });
        if (reads ? !keepsDtype : packetOf(node.call) == "aten.arange")
            ++found.casts[result->dtype];
        else if (reads && family != Family::Other && packetOf(node.call) != "aten.clone")
            found.arithmetic.insert(result->dtype);
    }
    return found;
}

class Assessor {
public:
    Assessor(Trials& trials, Scenario scenario, std::size_t part)
        : trials_(trials),
          scenario_(scenario),
          part_(part),
          dtype_(trials.dtypeOf(part)),
          epsilon_(epsilonOf(dtype_)),
          rounded_(trials.errorOf(scenario, part)) {}

    Agreement assess() {
        const bool ordinary = isOrdinary(scenario_, trials_.profile());
        const std::size_t special = rounded_.special() - (ordinary ? 0 : rounded_.blurred);
        // A clamp that is off by one is wrong, however little that is of its bound.
        const bool isExacting = ordinary || scenario_ == Scenario::AtThresholds;
        const bool isClose =
            special == 0 && rounded_.largest <= (isExacting ? 0 : kApproximate * epsilon_);
        if (isClose && (!ordinary || (trials_.profile().onlyMoves && rounded_.unequal == 0)))
            return found(Kind::Equal, {}, rounded_);

        const ErrorStats exact = trials_.errorOf(scenario_, part_, kExact);
        const Systematic systematic = systematicIn(exact);
        // Where rounding is the point, as in x + 2^23 - 2^23, exact arithmetic says nothing.
        if (systematic == Systematic::Gross && rounded_.unequal == 0)
            return found(Kind::Equal, {}, rounded_);
        if (systematic == Systematic::Gross)
            return changed(Kind::Differs, exact.errorText(dtype_), exact);
        if (special > 0) {
            const bool excusable = special == rounded_.lost || exact.spoilt + exact.blurred == 0;
            const Kind kind =
                excusable && rounded_.share(special) < 0.1 ? Kind::Caveat : Kind::Differs;
            Agreement result = found(kind, rounded_.specialText(), rounded_);
            result.sameFunction = kind == Kind::Caveat && systematic == Systematic::None;
            return result;
        }
        if (systematic == Systematic::Slight && isExacting) {
            Agreement result = changed(Kind::Caveat, exact.errorText(dtype_), exact);
            if (ordinary)
                result.what += fmt::format(
                    ". That is no rounding, but an approximation within about two epsilons of {}",
                    infoOf(dtype_).name);
            result.isApproximation = true;
            return result;
        }
        return rounded_.unequal == 0 ? found(Kind::Equal, {}, rounded_) : assessRounding(exact);
    }

private:
    enum class Systematic : std::uint8_t { None, Slight, Gross };

    Agreement found(Kind kind, std::string what, const ErrorStats& error) {
        const std::size_t runs = trials_.runs(Side::Before, scenario_).size();
        return {.kind = kind,
                .what = std::move(what),
                .flipsZero = rounded_.flipsZero,
                .error = error.overall,
                .finite = rounded_.count() == 0 ? 1 : rounded_.share(rounded_.finite),
                .run = error.worst * runs / std::max<std::size_t>(error.count(), 1)};
    }

    Agreement changed(Kind kind, std::string what, const ErrorStats& error) {
        Agreement result = found(kind, std::move(what), error);
        result.sameFunction = false;
        return result;
    }

    Systematic systematicIn(const ErrorStats& exact) {
        if (exact.largest == 0) return Systematic::None;
        const int bits = trustedBitsOf(dtype_);
        const double slack = epsilon_ > 0 ? std::ldexp(1, -bits) : 0;
        std::vector<std::size_t> open;
        std::vector<double> excess = exact.distances;
        for (std::size_t i = 0; i < excess.size(); ++i) {
            if (excess[i] > 0) excess[i] -= slack * exact.scaleAt(i);
            if (excess[i] > 0) open.push_back(i);
        }
        for (const Side side : {Side::Before, Side::After}) {
            if (open.empty()) break;
            const std::vector<double> spread = spreadOf(side, exact, bits);
            std::erase_if(open, [&](std::size_t i) { return (excess[i] -= 2 * spread[i]) <= 0; });
        }
        if (open.empty()) return Systematic::None;
        // Activations are near 1, however many elements a mask has made large.
        const double usual = std::min(exact.typical, 4 * std::max(magnitudeOf(scenario_), 1.0));
        const auto isGross = [&](std::size_t i) {
            return excess[i] >
                   kApproximate * epsilon_ * std::max(std::fabs(exact.expected[i]), usual);
        };
        return std::ranges::any_of(open, isGross) ? Systematic::Gross : Systematic::Slight;
    }

    /// How far each element moves if every value is rounded to `bits`, upward or downward.
    std::vector<double> spreadOf(Side side, const ErrorStats& exact, int bits) {
        const std::vector<double>& middle = side == Side::Before ? exact.expected : exact.actual;
        std::vector<double> spread(middle.size());
        for (const bool upward : {true, false}) {
            try {
                const std::vector<double> leaning =
                    trials_.elements(side, scenario_, part_, {kExact.exactUpTo, bits, upward});
                for (std::size_t i = 0; i < spread.size() && i < leaning.size(); ++i)
                    if (const double move = std::fabs(leaning[i] - middle[i]); move > spread[i])
                        spread[i] = move;
            } catch (const InvalidValues&) {
                continue;  // An index was tipped out of its range.
            }
        }
        return spread;
    }

    /// The two are the same function.
    Agreement assessRounding(const ErrorStats& exact) {
        const std::string error = rounded_.errorText(dtype_);
        const Narrowing before = narrowingIn(trials_.region().before, epsilon_);
        const Narrowing after = narrowingIn(trials_.region().after, epsilon_);
        DType coarsest = dtype_;
        for (const Narrowing* side : {&before, &after}) {
            std::set<DType> all = side->arithmetic;
            for (const auto& cast : side->casts) all.insert(cast.first);
            for (const DType each : all)
                if (epsilonOf(each) > epsilonOf(coarsest)) coarsest = each;
        }
        const double working = epsilonOf(coarsest);
        if (epsilon_ > 0 && before != after &&
            rounded_.overall > std::min(working / 16, 16 * epsilon_))
            return changed(Kind::Differs,
                           fmt::format("{}. The two sides round to {} in different places", error,
                                       infoOf(coarsest).name),
                           rounded_);

        const double limit = epsilon_ > 0 ? std::min(std::max(64 * working, 1e-4), 0.25) : 0;
        // What is zero in exact arithmetic has no size of its own to be measured against.
        const auto isNoise = [&](double x) {
            return std::fabs(x) < 1e-12 * magnitudeOf(scenario_);
        };
        const double floor =
            std::ranges::all_of(exact.expected, isNoise) ? magnitudeOf(scenario_) : 0;
        std::size_t far = 0, byBefore = 0, byAfter = 0;
        for (std::size_t i = 0; i < rounded_.count() && i < exact.count(); ++i) {
            if (!(rounded_.distances[i] > limit * std::max(rounded_.scaleAt(i), floor))) continue;
            const double old = std::fabs(rounded_.expected[i] - exact.expected[i]);
            const double now = std::fabs(rounded_.actual[i] - exact.actual[i]);
            ++far;
            ++(old > now ? byBefore : byAfter);
        }
        if (far == 0) return found(Kind::Rounding, error, rounded_);
        if (epsilon_ == 0 && (byBefore == 0 || byAfter == 0) && !hasFloatInputs())
            return changed(Kind::Differs, error + ". Integers lose digits in a float on one side",
                           rounded_);
        if (rounded_.share(far) < kTipped)
            return found(Kind::Rounding, error + ". Rounding tips a few elements over a jump",
                         rounded_);
        // If each side is far from the exact result in its own way, neither is to blame.
        const bool isOneSided =
            10 * byBefore < far ||
            (10 * byAfter < far && rounded_.share(far) > 0.4 && scenario_ == Scenario::Ordinary);
        const bool isFault = isOneSided && (epsilon_ == 0 || rounded_.overall > 0.01);
        Agreement result = found(isFault ? Kind::Differs : Kind::Caveat,
                                 error +
                                     ". It is the same in exact arithmetic, but rounds far "
                                     "more on one side",
                                 rounded_);
        if (!isOneSided) {
            result.what = error + ". It is the same in exact arithmetic, but sensitive to rounding";
            if (!isOrdinary(scenario_, trials_.profile())) result.kind = Kind::Rounding;
        }
        result.sameFunction = !isFault;
        return result;
    }

    bool hasFloatInputs() const {
        return std::ranges::any_of(trials_.region().before.nodes, [](const Node& node) {
            return node.call.op == Op::Placeholder &&
                   !meta::isIntegral(node.stated.tensor()->dtype);
        });
    }

    Trials& trials_;
    Scenario scenario_;
    std::size_t part_;
    DType dtype_;
    double epsilon_;
    ErrorStats rounded_;
};

}  // namespace

Agreement agreementOn(Trials& trials, Scenario scenario, std::size_t part) {
    return Assessor(trials, scenario, part).assess();
}

}  // namespace fxlens::eval
