#include "core/verify/OtherSizes.h"

#include <algorithm>
#include <cmath>

#include "core/ops/Operator.h"
#include "core/ops/OperatorTable.h"
#include "core/verify/Thresholds.h"

namespace fxlens::eval {
namespace {

using Size = std::int64_t;

constexpr std::size_t kMostSymbols = 4;
constexpr double kLargestLandmark = 140'000;

/// The numbers at which a growing size may change what the program computes.
std::set<Size> landmarksIn(const Program& program) {
    std::set<Size> landmarks;
    bool hasPositions = false;
    for (const Node& node : program.nodes) {
        const Call& call = node.call;
        const TensorMeta* result = node.stated.tensor();
        if (!result || call.op == Op::Placeholder) continue;
        const std::string_view packet = packetOf(call);
        hasPositions |= result->dtype == DType::Int64 || packet == "aten.arange";
        if (const double limit = wholeNumbersUpTo(result->dtype);
            hasPositions && limit <= kLargestLandmark)
            landmarks.insert(static_cast<Size>(limit));
        const Family family = familyOf(call);
        const bool cuts =
            call.target.text().ends_with("getitem") ||
            isAmong(packet, "aten.slice aten.narrow aten.slice_scatter aten.tril aten.triu");
        if (!cuts && !(hasPositions && family == Family::Pointwise)) continue;
        std::vector<Argument> numbers = leavesOf(call.args);
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            const Argument each = numbers[i];
            numbers.insert(numbers.end(), each.items().begin(), each.items().end());
            if (const double number = std::fabs(each.asNumber().value_or(0));
                number > 4 && number <= kLargestLandmark)
                landmarks.insert(static_cast<Size>(number));
        }
    }
    return landmarks;
}

template <class Choose>
Bindings changed(Bindings bindings, const Choose& choose) {
    Size place = 0;
    for (auto& [symbol, size] : bindings) size = choose(symbol, size, place++);
    return bindings;
}

}  // namespace

std::vector<std::vector<Bindings>> otherSizesFor(const SizedRegion& region) {
    const Bindings& given = region.bindings;
    if (given.empty()) return {};
    const auto all = [&](auto choose) {
        return changed(given, [&](const std::string&, Size size, Size place) -> Size {
            return choose(size, place);
        });
    };
    std::vector<std::vector<Bindings>> groups{
        {all([](Size size, Size place) { return size + 2 * place + 1; }),
         all([](Size size, Size place) { return size * (place + 2); }),
         all([](Size size, Size) { return size + 1; }),
         all([](Size size, Size) { return 2 * size; })},
        {all([](Size, Size place) { return place + 2; }),
         all([](Size size, Size) { return std::max<Size>(size / 2, 2); })}};

    std::set<Size> landmarks = landmarksIn(region.before);
    landmarks.merge(landmarksIn(region.after));
    if (landmarks.empty()) return groups;
    const Size past = *landmarks.rbegin() * 5 / 4 + 1;
    for (const auto& [symbol, size] : given) {
        if (size >= past || size <= 0 || groups.size() >= 2 + kMostSymbols) continue;
        const std::string& name = symbol;
        const Size was = size, multiple = (past / size + 1) * size;
        const auto one = [&](Size value, bool withEquals) {
            return changed(given, [&](const std::string& each, Size old, Size) {
                return each == name || (withEquals && old == was) ? value : old;
            });
        };
        groups.push_back({one(past, false), one(multiple, false), one(multiple, true)});
    }
    return groups;
}

}  // namespace fxlens::eval
