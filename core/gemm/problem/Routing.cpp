#include "core/gemm/problem/Routing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

std::vector<double> weightsOf(std::string_view routing, std::int64_t groups) {
    if (routing == "even") return {1};
    if (routing == "sparse") return {1, 0, 0, 0};
    std::vector<double> weights;
    if (routing.empty() || routing == "uneven" || routing == "skewed") {
        for (std::int64_t i = 1; i <= groups; ++i) {
            const auto place = static_cast<double>(i);
            // Multiples of the golden ratio scatter evenly, and are the same on every machine.
            weights.push_back(routing == "skewed" ? 1 / place
                                                  : 0.5 + std::fmod(place * std::numbers::phi, 1));
        }
        return weights;
    }
    for (const std::string_view word : split(routing, ',')) {
        const std::int64_t weight = toInteger(trimmed(word)).value_or(-1);
        if (weight < 0)
            throw std::invalid_argument(fmt::format(
                "a routing is {}, or whole numbers such as 3,1,0, and not '{}'",
                joined(kRoutings, ", ", [](const auto& known) { return std::string(known.name); }),
                abbreviated(routing, 40)));
        weights.push_back(static_cast<double>(weight));
    }
    return weights;
}

}  // namespace

Extents routedRows(std::string_view routing, std::int64_t rows, std::int64_t groups) {
    const std::vector<double> weights = weightsOf(trimmed(routing), groups);
    if (std::ssize(weights) > groups && trimmed(routing) != "sparse")
        throw std::invalid_argument(fmt::format("the routing has {} weights, and the product {}",
                                                weights.size(), counted(groups, "group")));
    std::vector<double> sums(static_cast<std::size_t>(groups));
    for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] = (i > 0 ? sums[i - 1] : 0) + weights[i % weights.size()];
    if (sums.back() == 0) throw std::invalid_argument("the routing gives no expert any token");
    Extents ends;
    ends.reserve(sums.size());
    for (const double sum : sums)
        ends.push_back(std::llround(sum / sums.back() * static_cast<double>(rows)));
    std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
    return ends;
}

}  // namespace fxlens
