#include "core/layout/LevelPlacer.h"

#include <algorithm>
#include <map>

#include "core/layout/DotWorker.h"
#include "core/layout/RowOrdering.h"

namespace fxlens {
namespace {

constexpr const char* kWorkerName = "the layout process";
constexpr std::size_t kMaxCachedLevels = 4096;
/// In vertices, not in seconds, so that the picture does not depend on the machine.
constexpr std::size_t kMaxDotVertices = 600, kDotVerticesPerDrawing = 2400;
constexpr std::size_t kFewChanges = 12;
/// A box that grows by more is a group that was unfolded, and its neighbours must give way.
constexpr int kSmallGrowth = 200;

template <class Item>
std::string_view bytesIn(const std::vector<Item>& items) {
    static_assert(std::has_unique_object_representations_v<Item>);
    return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

}  // namespace

void LevelPlacer::begin(bool withDot) {
    dotBudget_ = withDot ? kDotVerticesPerDrawing : 0;
    problem_.clear();
}

void LevelPlacer::prepare() {
    try {
        if (!child_) child_ = std::make_unique<ChildProcess>(worker_, kWorkerName);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): `askDot` will report it
    }
}

void LevelPlacer::forget() {
    cache_.clear();
    memories_.clear();
}

std::shared_ptr<const LevelLayout> LevelPlacer::place(const Level& level, Identities identities,
                                                      const std::stop_token& stop) {
    std::string key = std::to_string(level.items.size()) + ' ';
    key.append(bytesIn(level.items)).append(bytesIn(level.links));
    auto known = cache_.find(key);
    if (known == cache_.end()) {
        const Rows rows(level);
        Placed placed{placeAnew(level, rows, identities, stop)};
        for (std::size_t i = 0; i < rows.vertices.size(); ++i) {
            const Rows::Vertex& vertex = rows.vertices[i];
            if (i < level.items.size())
                placed.widths.push_back(vertex.left + vertex.right);
            else
                placed.lanes.emplace_back(vertex.link, vertex.step);
        }
        if (cache_.size() == kMaxCachedLevels) cache_.clear();
        known = cache_.emplace(std::move(key), std::make_shared<Placed>(std::move(placed))).first;
    }
    Memory& memory = memories_[identities.group];
    memory = {known->second, std::move(identities)};
    return {memory.placed, &memory.placed->layout};
}

LevelLayout LevelPlacer::placeAnew(const Level& level, const Rows& rows,
                                   const Identities& identities, const std::stop_token& stop) {
    if (const auto memory = memories_.find(identities.group); memory != memories_.end()) {
        const auto& [placed, former] = memory->second;
        const std::size_t count = level.items.size(), formerCount = former.items.size();
        std::map<std::pair<std::uint64_t, std::uint32_t>, std::size_t> vertexOf;
        for (std::size_t item = 0; item < formerCount; ++item)
            vertexOf[{former.items[item], 0}] = item;
        for (std::size_t i = 0; i < placed->lanes.size(); ++i)
            vertexOf[{former.links[placed->lanes[i].first], placed->lanes[i].second}] =
                formerCount + i;
        PreferredX preferred(rows.vertices.size());
        std::size_t kept = 0;
        bool resized = false;
        for (std::size_t i = 0; i < preferred.size(); ++i) {
            const Rows::Vertex& vertex = rows.vertices[i];
            const auto found = vertexOf.find(
                {i < count ? identities.items[i] : identities.links[vertex.link], vertex.step});
            if (found == vertexOf.end()) continue;
            preferred[i] = placed->layout.x[found->second];
            if (i >= count) continue;
            ++kept;
            const int growth = vertex.left + vertex.right - placed->widths[found->second];
            resized = resized || std::abs(growth) > kSmallGrowth;
        }
        if (2 * kept >= count &&
            count + formerCount - 2 * kept <= std::max(kFewChanges, count / 6)) {
            RowOrder order = orderByPreferredX(rows, preferred);
            if (!resized) return placeLevel(level, rows, order, preferred);
            untangle(rows, order);
            return placeLevel(level, rows, order);
        }
    }
    RowOrder order = orderByPreferredX(rows);
    if (const std::size_t crossings = untangle(rows, order); crossings > 0)
        if (auto ofDot = askDot(rows, stop); ofDot && untangle(rows, *ofDot) <= crossings)
            order = std::move(*ofDot);
    return placeLevel(level, rows, order);
}

std::optional<RowOrder> LevelPlacer::askDot(const Rows& rows, const std::stop_token& stop) {
    if (rows.vertices.size() > std::min(dotBudget_, kMaxDotVertices)) return std::nullopt;
    dotBudget_ -= rows.vertices.size();
    try {
        // Held here while a request is out: after a cancel, its late answer must not be read.
        auto child =
            child_ ? std::move(child_) : std::make_unique<ChildProcess>(worker_, kWorkerName);
        child->send(dotRequest(rows));
        PreferredX preferred = readDotAnswer(child->receive(timeout_, stop), rows);
        child_ = std::move(child);
        return orderByPreferredX(rows, std::move(preferred));
    } catch (const std::runtime_error& error) {
        problem_ = std::string("Laid out without dot, because ") + error.what();
        dotBudget_ = 0;
        return std::nullopt;
    }
}

}  // namespace fxlens
