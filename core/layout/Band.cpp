#include "core/layout/Band.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <sstream>
#include <stdexcept>

namespace fxlens {
namespace {

constexpr std::size_t kMaxCount = 100'000;

class LineReader {
public:
    explicit LineReader(const std::string& line) : stream_(line) {
        stream_.imbue(std::locale::classic());
    }

    template <class Value>
    Value read() {
        Value value{};
        if (!(stream_ >> value)) fail();
        return value;
    }

    std::size_t readBelow(std::size_t limit) {
        const auto value = read<std::size_t>();
        if (value >= limit) fail();
        return value;
    }

    Point readPoint() { return {read<double>(), read<double>()}; }

    [[noreturn]] static void fail() { throw std::runtime_error("a layout message is malformed"); }

private:
    std::istringstream stream_;
};

void append(std::string& line, Point point) {
    line += fmt::format(" {:.1f} {:.1f}", point.x, point.y);
}

}  // namespace

std::string encode(const Band& band) {
    std::string line = fmt::format("{} {}", band.items.size(), band.links.size());
    for (const Band::Item& item : band.items)
        line += fmt::format(" {} {} {}", static_cast<char>(item.role), item.width, item.height);
    for (const Band::Link& link : band.links) line += fmt::format(" {} {}", link.from, link.to);
    return line;
}

std::string encode(const BandLayout& layout) {
    std::string line = fmt::format("{:.1f}", layout.height);
    for (const Point center : layout.centers) append(line, center);
    for (const Curve& curve : layout.curves) {
        line += fmt::format(" {}", curve.size());
        for (const Point point : curve) append(line, point);
    }
    return line;
}

Band decodeBand(const std::string& line) {
    LineReader reader(line);
    Band band;
    band.items.resize(reader.readBelow(kMaxCount));
    band.links.resize(reader.readBelow(kMaxCount));
    for (Band::Item& item : band.items)
        item = {static_cast<Band::Item::Role>(reader.read<char>()), reader.read<double>(),
                reader.read<double>()};
    for (Band::Link& link : band.links)
        link = {reader.readBelow(band.items.size()), reader.readBelow(band.items.size())};
    return band;
}

BandLayout decodeLayout(const std::string& line, const Band& of) {
    LineReader reader(line);
    BandLayout layout{std::vector<Point>(of.items.size()), std::vector<Curve>(of.links.size()),
                      reader.read<double>()};
    for (Point& center : layout.centers) center = reader.readPoint();
    for (Curve& curve : layout.curves) {
        curve.resize(reader.readBelow(kMaxCount));
        if (curve.size() < 4 || curve.size() % 3 != 1) LineReader::fail();
        for (Point& point : curve) point = reader.readPoint();
    }
    return layout;
}

std::vector<int> ranksOf(const Band& band) {
    const std::size_t count = band.items.size();
    std::vector<std::vector<std::size_t>> users(count);
    std::vector<std::size_t> unplacedInputs(count), order;
    for (const Band::Link& link : band.links) {
        users[link.from].push_back(link.to);
        ++unplacedInputs[link.to];
    }
    std::vector<int> ranks(count, 1);
    for (std::size_t item = 0; item < count; ++item)
        if (unplacedInputs[item] == 0) order.push_back(item);
    for (std::size_t at = 0; at < order.size(); ++at) {
        for (const std::size_t user : users[order[at]]) {
            ranks[user] = std::max(ranks[user], ranks[order[at]] + 1);
            if (--unplacedInputs[user] == 0) order.push_back(user);
        }
    }
    const int lowest = count == 0 ? 0 : std::ranges::max(ranks);
    std::ranges::reverse(order);
    for (const std::size_t item : order) {
        int highestUser = INT_MAX;
        for (const std::size_t user : users[item]) highestUser = std::min(highestUser, ranks[user]);
        if (highestUser != INT_MAX) ranks[item] = highestUser - 1;
        if (band.items[item].role == Band::Item::Role::Entry) ranks[item] = 0;
        if (band.items[item].role == Band::Item::Role::Exit) ranks[item] = lowest + 1;
    }
    return ranks;
}

BandLayout layOutInRows(const Band& band) {
    const std::vector<int> ranks = ranksOf(band);
    std::vector<std::vector<std::size_t>> rows(band.items.size() + 2);
    for (std::size_t item = 0; item < ranks.size(); ++item)
        rows[static_cast<std::size_t>(ranks[item])].push_back(item);
    std::erase_if(rows, [](const auto& row) { return row.empty(); });

    BandLayout layout{.centers = std::vector<Point>(band.items.size())};
    for (const auto& row : rows) {
        double width = -kItemGap, height = 0;
        for (const std::size_t item : row) {
            width += band.items[item].width + kItemGap;
            height = std::max(height, band.items[item].height);
        }
        if (layout.height > 0) layout.height += kRankGap;
        double left = -width / 2;
        for (const std::size_t item : row) {
            layout.centers[item] = {left + band.items[item].width / 2, layout.height + height / 2};
            left += band.items[item].width + kItemGap;
        }
        layout.height += height;
    }
    for (const auto& [from, to] : band.links) {
        const Point start = layout.centers[from], end = layout.centers[to];
        Curve curve{{start.x, start.y + band.items[from].height / 2}};
        extendDownTo(curve, {end.x, end.y - band.items[to].height / 2});
        layout.curves.push_back(std::move(curve));
    }
    return layout;
}

}  // namespace fxlens
