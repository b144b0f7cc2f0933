#include "views/panels/Breadcrumb.h"

#include <QFileInfo>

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
    document.watch(this, {Document::Event::Subgraph}, [this] { refresh(); });
}

void Breadcrumb::refresh() {
    if (document_.isEmpty()) return clear();
    const Graph& graph = document_.graph();
    QStringList parts{"<b>" + escaped(graph.name(document_.subgraph())) + "</b>"};
    for (SubgraphId at = graph.parent(document_.subgraph()); at != SubgraphId::None;
         at = graph.parent(at))
        parts.prepend(QString("<a href='%1'>%2</a>")
                          .arg(QString::number(indexOf(at)), escaped(graph.name(at))));
    parts.prepend(QFileInfo(toQt(document_.shownFile().path)).fileName().toHtmlEscaped());
    setText(parts.join(" › "));
}

}  // namespace fxlens
