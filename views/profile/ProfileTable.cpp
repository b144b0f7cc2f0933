#include "views/profile/ProfileTable.h"

#include <QHeaderView>
#include <algorithm>

#include "views/common/Text.h"

namespace fxlens {
namespace {

QString timeText(const std::optional<double>& microseconds) {
    return microseconds ? QString::number(*microseconds, 'f', 1) : QString();
}

QStringList cellsOf(const ProfileRow& row) {
    const QString count = row.nodes.size() > 1 ? QString(" ×%1").arg(row.nodes.size()) : "";
    return {toQt(row.layer) + count, timeText(row.now) + toQt(row.footnote), timeText(row.fused),
            timeText(row.saved()),
            row.share ? QString::number(100 * *row.share, 'f', 1) + "%" : ""};
}

}  // namespace

ProfileTable::ProfileTable(LiveDocument& document)
    : TreePanel({"Layer, and M×N×K", "Now, µs", "Fused", "Saves", "Share"}), document_(document) {
    setRootIsDecorated(false);
    setItemsExpandable(false);
    setTextElideMode(Qt::ElideMiddle);  // a layer's name differs from the next at its end
    header()->setMinimumSectionSize(40);
}

void ProfileTable::setProfile(const ModelProfile& profile, NodeId target) {
    std::vector<TreeRow> rows;
    for (const ProfileRow& row : profile.rows) {
        const bool current = std::ranges::count(row.nodes, target) > 0;
        const auto choose = [this, node = current ? target : row.nodes.front()] {
            document_.reveal(node);
        };
        const QString tip =
            toQt(row.layer + "\n" + row.sizes + "\n" + row.why + "\n" + row.source).trimmed();
        rows.push_back(
            {.cells = cellsOf(row),
             .tip = tip,
             .choose = choose,
             .current = current,
             .children = {{.cells = {toQt((row.sizes.empty() ? "" : row.sizes + ". ") + row.why)},
                           .tip = tip,
                           .choose = choose,
                           .faint = true}}});
    }
    setRows(std::move(rows));
    for (int row = 0; row < model()->rowCount(); ++row)
        setFirstColumnSpanned(0, model()->index(row, 0), true);
}

}  // namespace fxlens
