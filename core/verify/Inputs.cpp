#include "core/verify/Inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::eval {
namespace {

using enum Scenario;

struct IntegerRange {
    double least, most;
};

constexpr std::array<IntegerRange, kIntegerGuesses> kRanges{
    {{-20, 20}, {-20, 20}, {0, 15}, {1, 7}, {0, 3}, {0, 1}, {1, 1}, {0, 0}}};
/// Up to this guess, indices run over their whole dimension.
constexpr std::size_t kLastWithWholeIndices = 3;

bool hasWideRange(DType dtype) { return epsilonOf(dtype) > 0 && largestOf(dtype) > 1e30; }
bool isFloating(DType dtype) { return epsilonOf(dtype) > 0 || dtype == DType::Float8E8M0FnU; }
bool isAboutMasks(Scenario scenario) { return scenario >= SparseMasks && scenario <= FullMasks; }

/// Draws the inputs of one run.
class Drawer {
public:
    Drawer(const InputProfile& profile, Scenario scenario, std::size_t guess, std::uint64_t seed)
        : profile_(profile),
          scenario_(scenario),
          guess_(guess),
          turn_(seed),
          // Each scenario has its NaN or infinity elsewhere, as one may hide another.
          draws_(~seed - (indexOf(scenario) << 32U)) {}

    Array values(const Shape& shape, DType dtype, const InputRole& role, bool isOfUnknown) {
        // Integers that are compared with 0 or 1 may be a mask, or anything else.
        if (dtype == DType::Bool || (role.isMask && (isFloating(dtype) || isAboutMasks(scenario_))))
            return mask(shape);
        if (role.grouped > 0) return offsets(shape, static_cast<double>(role.grouped));
        if (role.indexed > 0) return indices(shape, static_cast<double>(role.indexed));
        if (!isFloating(dtype) && !meta::isIntegral(dtype)) return uniform(shape, {0, 255});
        if (scenario_ == UnknownsPositive && isOfUnknown)
            return isFloating(dtype) ? positive(shape) : uniform(shape, {1, 3});
        Array drawn = isFloating(dtype) ? floats(shape, dtype, role) : integers(shape, dtype);
        return scenario_ == AtThresholds ? movedTo(profile_.thresholds, drawn, true) : drawn;
    }

private:
    Array uniform(const Shape& shape, IntegerRange range) {
        return map(draws_.uniform(shape), [&](double u) {
            return range.least + std::floor(u * (range.most - range.least + 1));
        });
    }

    Array positive(const Shape& shape) {
        return map(draws_.normal(shape),
                   [](double x) { return std::min(0.05 + std::fabs(x) / 4, 0.99); });
    }

    std::size_t placeIn(std::size_t count) {
        return static_cast<std::size_t>(draws_.uniform({})[0] * real(count));
    }

    Array integers(const Shape& shape, DType dtype) {
        if (scenario_ == LargeIntegers) return uniform(shape, {-1e5, 1e5});
        if (scenario_ == HugeIntegers) return uniform(shape, {-1e10, 1e10});
        // Quantized values fill their bytes.
        if (guess_ == 0 && infoOf(dtype).bytes == 1) return uniform(shape, {-128, 127});
        return uniform(shape, kRanges.at(guess_));
    }

    Array indices(const Shape& shape, double size) {
        if (scenario_ == NegativeIndices) return uniform(shape, {-size, size - 1});
        const double last = guess_ <= kLastWithWholeIndices
                                ? size - 1
                                : std::min(size - 1, kRanges.at(guess_).most);
        Array drawn = uniform(shape, {0, last});
        if (drawn.size() > 2) {
            drawn[placeIn(drawn.size())] = 0;
            drawn[placeIn(drawn.size())] = last;
        }
        if (scenario_ != AtThresholds) return drawn;
        // One value outside the range may stand for "ignore", and a second would be refused.
        std::vector<double> some;
        const auto isOutside = [&](double index) { return index < 0 || index >= size; };
        for (const double each : profile_.thresholds)
            if (!isOutside(each) || std::ranges::none_of(some, isOutside)) some.push_back(each);
        return some.empty() ? drawn : movedTo(some, drawn, false);
    }

    /// The groups are uneven, one is empty, and they leave nothing over.
    Array offsets(const Shape& shape, double size) {
        Array drawn = uniform(shape, {0, size});
        if (drawn.size() > 2) drawn[1] = drawn[0];
        if (drawn.size() > 0) drawn.values.back() = size;
        std::ranges::sort(drawn.values);
        return drawn;
    }

    Array mask(const Shape& shape) {
        if (scenario_ == EmptyMasks || scenario_ == FullMasks) return real(scenario_ == FullMasks);
        const std::size_t width = shape.empty() ? 1 : std::max<std::size_t>(shape.back(), 1);
        const double few = std::min(0.1, 1 / real(width));
        const double density = scenario_ == SparseMasks  ? few
                               : scenario_ == DenseMasks ? 1 - few
                                                         : 0.5;
        Array drawn = map(draws_.uniform(shape), [&](double u) { return u < density; });
        for (std::size_t row = 0; row * width < drawn.size(); ++row) {
            const auto line = std::span(drawn.values).subspan(row * width, width);
            if (scenario_ == MaskedRows) {
                if (const std::size_t kind = (row + turn_) % 3; kind < 2)
                    std::ranges::fill(line, real(kind));
            } else if (profile_.hasSoftmax && width > 1 &&
                       std::ranges::count(line, line[0]) == std::ssize(line)) {
                // Either value may be the one that hides.
                line[placeIn(width)] = 1 - line[0];
            }
        }
        return drawn;
    }

    Array floats(const Shape& shape, DType dtype, const InputRole& role) {
        Array drawn = scenario_ == Positive ? positive(shape) : draws_.normal(shape);
        switch (scenario_) {
            case Ordinary:
                if (profile_.reduces) moveExtremesToEdges(drawn);
                break;
            case WithNaN:
                // The inputs take turns, as a product spreads a NaN over those of the others.
                if (turn_++ % 2 == 0) sprinkle(drawn, kNaN);
                break;
            case WithInfinity: sprinkle(drawn, kInfinity); break;
            case HiddenRows:
                if (role.scale == 1 && drawn.rank() > 0 && drawn.size() > drawn.fromEnd(1))
                    std::fill_n(drawn.values.begin(), drawn.fromEnd(1), -kInfinity);
                break;
            case Whole: drawn = map(drawn, [](double x) { return std::round(2 * x) / 2; }); break;
            case Zero: drawn = drawn * 0.0; break;
            case Outliers:
                // Unlike a common factor, these outlast a normalization.
                for (std::size_t i = 0; role.scale == 1 && i < (drawn.size() + 31) / 32; ++i)
                    drawn[placeIn(drawn.size())] = i % 3 == 2 ? -10 : 10;
                break;
            case Shifted:
                if (role.scale == 1) drawn = drawn + 4.0;
                break;
            default: break;
        }
        const bool fits = hasWideRange(dtype) || (scenario_ != Tiny && scenario_ != Huge);
        const double factor = role.scale != 1 || !fits ? role.scale : magnitudeOf(scenario_);
        return factor == 1 ? drawn : drawn * factor;
    }

    /// Few, so that a sum or a product does not carry them into every element of its result.
    void sprinkle(Array& drawn, double special) {
        if (drawn.size() == 0 || (drawn.size() < 4 && placeIn(2) == 0)) return;
        for (std::size_t i = 0; i <= drawn.size() / 256; ++i) {
            double& value = drawn[placeIn(drawn.size())];
            value = std::isnan(special) ? special : std::copysign(special, value);
        }
    }

    /// A maximum that misses the end of a long row is right on nearly every draw otherwise.
    void moveExtremesToEdges(Array& drawn) {
        for (std::size_t d = 0; d < drawn.rank() && drawn.size() > 0; ++d) {
            if (drawn.shape[d] <= 8) continue;
            drawn = alongLines(drawn, d, drawn.shape[d], [&](Line from, std::span<double> to) {
                std::ranges::copy(from, to.begin());
                const std::size_t kind = turn_++ % 5;
                if (kind == 4) return;
                const auto [least, most] = std::ranges::minmax_element(to);
                std::swap(kind % 2 == 0 ? *most : *least, kind < 2 ? to.back() : to.front());
            });
        }
    }

    /// Most elements become a threshold or, if they may, one less or more.
    Array movedTo(const std::vector<double>& all, const Array& drawn, bool orBeside) {
        return zip(drawn, draws_.uniform(drawn.shape), [&](double value, double u) {
            const auto pick = static_cast<std::size_t>(u * real(4 * all.size()));
            if (pick % 4 == 3 || (!orBeside && pick % 4 != 1)) return value;
            return all[pick / 4] + real(pick % 4) - 1;
        });
    }

    const InputProfile& profile_;
    Scenario scenario_;
    std::size_t guess_;
    std::uint64_t turn_;
    Rng draws_;
};

}  // namespace

std::vector<Scenario> scenariosFor(const SizedRegion& region, const InputProfile& profile) {
    bool floats = false, wide = false, integers = false, masks = false, indices = false;
    for (std::size_t i = 0; i < profile.roles.size(); ++i) {
        const DType dtype = meta::realOf(region.before.nodes[i].stated.tensor()->dtype);
        const InputRole& role = profile.roles[i];
        floats |= !meta::isIntegral(dtype);
        wide |= hasWideRange(dtype);
        integers |= meta::isIntegral(dtype) && dtype != DType::Bool && role.indexed == 0 &&
                    role.grouped == 0;
        masks |= role.isMask;
        indices |= role.indexed > 0;
    }
    std::vector<Scenario> all;
    const auto add = [&](bool matters, std::initializer_list<Scenario> some) {
        if (matters && !profile.onlyMoves) all.insert(all.end(), some);
    };
    add(masks, {SparseMasks, DenseMasks, MaskedRows, EmptyMasks, FullMasks});
    add(floats, {WithNaN, WithInfinity, Outliers, Large, Small, Shifted, Whole, Zero});
    add(floats && profile.hasSoftmax, {HiddenRows});
    add((floats || integers || indices) && !profile.thresholds.empty(), {AtThresholds});
    add(wide, {Tiny, Huge});
    add(indices, {NegativeIndices});
    add(integers, {LargeIntegers, HugeIntegers});
    return all;
}

bool isOrdinary(Scenario scenario, const InputProfile& profile) {
    // A softmax over a row that is all hidden has no one right value.
    return scenario <= (profile.hasSoftmax ? DenseMasks : FullMasks);
}

double magnitudeOf(Scenario scenario) {
    switch (scenario) {
        case Large: return 100;
        case Small: return 0.01;
        case Tiny: return 1e-4;
        case Huge: return 1e6;
        default: return 1;
    }
}

std::string clauseFor(Scenario scenario, const InputProfile& profile) {
    switch (scenario) {
        case Ordinary: return "on ordinary inputs";
        case Positive:
        case UnknownsPositive: return "on positive inputs";
        case SparseMasks: return "where a mask is mostly 0";
        case DenseMasks: return "where a mask is mostly 1";
        case MaskedRows: return "where a whole row of a mask is 0 or 1";
        case EmptyMasks: return "where a mask is all 0";
        case FullMasks: return "where a mask is all 1";
        case WithNaN: return "where an input is NaN";
        case WithInfinity: return "where an input is infinite";
        case HiddenRows: return "where a whole row of an input is -inf";
        case Outliers: return "where a few inputs are ten times the others";
        case Large: return "on inputs around 100";
        case Small: return "on inputs around 0.01";
        case Shifted: return "on inputs whose mean is 4";
        case Whole: return "on inputs with zeros and ties";
        case Zero: return "on inputs that are all 0.0 or -0.0";
        case AtThresholds:
            return "where an input is at a threshold (" +
                   joined(profile.thresholds, ", ",
                          [](double each) { return fmt::format("{:g}", each); }) +
                   ")";
        case Tiny: return "on inputs around 0.0001";
        case Huge: return "on inputs around a million";
        case NegativeIndices: return "where an index is negative";
        case LargeIntegers: return "on integers around 100,000";
        case HugeIntegers: return "on integers beyond 32 bits";
    }
    return {};
}

Datum::List drawInputs(const SizedRegion& region, const InputProfile& profile, Scenario scenario,
                       std::size_t integerGuess, std::uint64_t seed) {
    Drawer drawer(profile, scenario, integerGuess, seed);
    const std::vector<Node>& nodes = region.before.nodes;
    const std::size_t count = profile.roles.size();
    std::vector<Tensor> tensors;
    tensors.reserve(count);
    // Each storage is that of the input which reaches furthest into it.
    std::unordered_map<std::string_view, std::size_t> widest;
    for (std::size_t i = 0; i < count; ++i) {
        const Tensor& tensor = tensors.emplace_back(*nodes[i].stated.tensor());
        if (const auto owner = region.inputs.owners.find(nodes[i].name);
            owner != region.inputs.owners.end()) {
            std::size_t& best = widest.try_emplace(owner->second, i).first->second;
            if (tensor.wholeStorage().shape() > tensors[best].wholeStorage().shape()) best = i;
        }
    }
    Datum::List inputs;
    inputs.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        const Tensor storage = tensors[i].wholeStorage();
        const bool fillsStorage = !meta::isComplex(tensors[i].dtype()) &&
                                  countOf(tensors[i].shape()) == storage.shape()[0];
        const auto fill = [&](const Tensor& part) {
            part.write(drawer.values(part.shape(), storage.dtype(), profile.roles[i],
                                     region.inputs.ofUnknown.contains(nodes[i].name)),
                       kExact);
        };
        fill(fillsStorage ? tensors[i] : storage);
        const auto owner = region.inputs.owners.find(nodes[i].name);
        inputs.emplace_back(owner == region.inputs.owners.end()
                                ? tensors[i]
                                : tensors[widest.at(owner->second)].viewedAs(tensors[i].meta()));
    }
    return inputs;
}

Datum::List copiesOf(const Datum::List& inputs, Precision precision) {
    Datum::List copies;
    copies.reserve(inputs.size());
    std::unordered_map<const void*, std::size_t> firsts;
    for (const Datum& input : inputs) {
        const Tensor& tensor = *input.tensor();
        const auto [first, added] = firsts.try_emplace(tensor.storageId(), copies.size());
        copies.emplace_back(added ? tensor.detached(precision)
                                  : copies[first->second].tensor()->viewedAs(tensor.meta()));
    }
    return copies;
}

}  // namespace fxlens::eval
