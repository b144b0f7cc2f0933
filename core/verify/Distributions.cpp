#include "core/verify/Distributions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

// A permutation test. Each element's values are ranked over the runs of both sides. Its mean rank
// shows a shift, the square its spread, and the product with another element's a shared draw.
namespace fxlens::eval {
namespace {

using Side = Trials::Side;
/// A row for each run: first those before the step, and then as many after it.
using Table = std::vector<std::vector<double>>;

constexpr std::size_t kMostElements = 512;  // of each result
constexpr std::size_t kShuffles = 24;
/// In standard deviations over the shuffles. It is high, as the statistic has a long tail.
constexpr double kSignificant = 12;

/// Between -0.5 and 0.5. Values that only constants' last digits tell apart share their rank.
void rankColumn(Table& table, std::size_t column, double tolerance) {
    std::vector<std::pair<double, std::size_t>> order;
    order.reserve(table.size());
    for (const std::vector<double>& row : table)
        order.emplace_back(std::isnan(row[column]) ? kInfinity : row[column], order.size());
    std::sort(order.begin(), order.end());
    for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
        const double least = order[first].first;
        for (end = first + 1; end < order.size(); ++end)
            if (order[end].first != least &&
                !(std::isfinite(least) && order[end].first - least <= tolerance * std::fabs(least)))
                break;
        for (std::size_t i = first; i < end; ++i)
            table[order[i].second][column] = real(first + end) / real(2 * order.size()) - 0.5;
    }
}

/// Whether the two halves of the table differ by more than halves that are picked at random.
bool halvesDiffer(const Table& table) {
    const std::size_t width = table[0].size();
    Shape order = range(0, table.size());
    Rng draws(1);
    // For the rows as they are, and then for each shuffle: the squared gaps, and their sum squared.
    std::array<std::vector<double>, 2> statistics;
    for (std::size_t round = 0; round <= kShuffles; ++round) {
        std::vector<double> gaps(width);
        for (std::size_t i = 0; i < order.size(); ++i) {
            const double sign = 2 * i < order.size() ? 1 : -1, *row = table[order[i]].data();
            double* gap = gaps.data();
            for (std::size_t k = 0; k < width; ++k) gap[k] += sign * row[k];
        }
        statistics[0].push_back(std::inner_product(gaps.begin(), gaps.end(), gaps.begin(), 0.0));
        statistics[1].push_back(std::fabs(std::accumulate(gaps.begin(), gaps.end(), 0.0)));
        const Array picks = draws.uniform({order.size()});
        for (std::size_t i = 0; i < order.size(); ++i)
            std::swap(order[i], order[static_cast<std::size_t>(picks[i] * real(i + 1))]);
    }
    return std::ranges::any_of(statistics, [](const std::vector<double>& values) {
        const double mean = std::accumulate(values.begin() + 1, values.end(), 0.0) / kShuffles;
        double variance = 0;
        for (std::size_t i = 1; i < values.size(); ++i)
            variance += (values[i] - mean) * (values[i] - mean) / kShuffles;
        return values[0] > mean + kSignificant * std::sqrt(variance) + 1e-9;
    });
}

Table timesNeighbours(Table table, std::size_t distance) {
    for (std::vector<double>& row : table) {
        for (std::size_t k = 0; k + distance < row.size(); ++k) row[k] *= row[k + distance];
        row.resize(row.size() - distance);
    }
    return table;
}

}  // namespace

std::optional<std::string> differenceInDistribution(Trials& trials) {
    const double work = std::max(trials.region().work(), 1.0);
    const auto seeds = static_cast<std::size_t>(std::clamp(50'000 / work, 24.0, 200.0));
    Table table;
    std::set<std::size_t> distances{1};
    double tolerance = 1e-5;
    for (const Side side : {Side::Before, Side::After}) {
        for (std::size_t seed = 0; seed < seeds; ++seed) {
            // No seed is used twice, so that the runs are independent.
            const Trials::Returned returned = trials.withSeed(side, (table.size() + 1) << 20U);
            std::vector<double>& row = table.emplace_back();
            for (const Trials::Part& part : returned.parts) {
                if (!part.value) continue;
                const Array values = part.value->read();
                const auto taken =
                    std::span(values.values).first(std::min(values.size(), kMostElements));
                row.insert(row.end(), taken.begin(), taken.end());
                // The next row, and the same place in the next result.
                if (values.rank() > 1) distances.insert(values.fromEnd(1));
                distances.insert(taken.size());
                tolerance = std::max(tolerance, std::min(epsilonOf(part.value->dtype()), 0.01));
            }
            if (row.size() != table[0].size())
                throw NotEvaluable("the sizes of its results depend on random numbers");
        }
    }
    for (std::size_t column = 0; column < table[0].size(); ++column)
        rankColumn(table, column, tolerance);
    if (halvesDiffer(table) || halvesDiffer(timesNeighbours(table, 0)))
        return "has another distribution";
    for (const std::size_t distance : distances)
        if (distance > 0 && distance < table[0].size() &&
            halvesDiffer(timesNeighbours(table, distance)))
            return "shares its random numbers among other elements than before";
    return std::nullopt;
}

}  // namespace fxlens::eval
