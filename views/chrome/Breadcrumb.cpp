#include "views/chrome/Breadcrumb.h"

#include <QFileInfo>
#include <span>

#include "core/recording/GraphTitles.h"
#include "views/common/Text.h"

namespace fxlens {

Breadcrumb::Breadcrumb(LiveDocument& document) : document_(document) {
    setTextFormat(Qt::RichText);
    setMargin(5);
    setMinimumWidth(1);
    connect(this, &QLabel::linkActivated, this, [this](const QString& link) {
        const auto target = static_cast<SubgraphId>(link.toUInt());
        while (document_.subgraph() != target && document_.subgraph() != SubgraphId::Root)
            document_.leaveSubgraph();
    });
    document.watch(this, {Document::Event::Subgraph, Document::Event::State},
                   [this] { refresh(); });
}

void Breadcrumb::refresh() {
    if (document_.isEmpty()) return clear();
    const Graph& graph = document_.graph();
    const GraphEntry& entry = document_.shownEntry();
    const auto nameOf = [&](SubgraphId id) {
        return escaped(id == SubgraphId::Root ? labelOf(entry) : graph.name(id));
    };
    QStringList parts{"<b>" + nameOf(document_.subgraph()) + "</b>"};
    for (SubgraphId at = graph.parent(document_.subgraph()); at != SubgraphId::None;
         at = graph.parent(at))
        parts.prepend(QString("<a href='%1'>%2</a>").arg(QString::number(indexOf(at)), nameOf(at)));
    // The folders of a debug directory would fill the line; the last two steps say enough.
    QStringList way{QFileInfo(toQt(document_.shownFile().path)).fileName().toHtmlEscaped()};
    const GroupPath groups = wayTo(entry);
    if (groups.size() > 2) way << "…";
    for (const std::string& step : std::span(groups).last(std::min<std::size_t>(groups.size(), 2)))
        way << escaped(labelOfGroup(entry, step));
    const QString caveat = escaped(document_.shownCaveat());
    setWordWrap(!caveat.isEmpty());
    setText((way + parts).join(" › ") + (caveat.isEmpty() ? "" : "<br><i>" + caveat + "</i>"));
}

}  // namespace fxlens
