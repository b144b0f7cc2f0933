#include "views/common/NodePage.h"

#include "views/common/Text.h"

namespace fxlens {

NodePage::NodePage(LiveDocument& document) : document_(document) {
    setOpenLinks(false);
    setFrameShape(QFrame::NoFrame);
    QTextBrowser::document()->setDocumentMargin(10);
    connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& url) {
        if (url.scheme() != "node") return follow(url);
        document_.reveal(static_cast<NodeId>(url.path().toUInt()));
    });
}

void NodePage::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        QMetaObject::invokeMethod(this, &NodePage::refresh, Qt::QueuedConnection);
}

void NodePage::setBody(const QString& html) {
    const Theme theme = Theme::of(palette());
    QTextBrowser::document()->setDefaultStyleSheet(
        QString("a { color: %1; text-decoration: none } .faint { color: %2 }"
                "h4 { color: %2; margin-top: 12px; margin-bottom: 3px } p { margin: 3px 0 }"
                ".code { font-family: '%3', monospace } .pending { color: %4 }"
                ".added { background: %5 } .removed { background: %6 }")
            .arg(theme.selection.name(), theme.faint.name(), monospaceFont().family(),
                 theme.pending.name(), theme.wash(theme.added).name(),
                 theme.wash(theme.removed).name()));
    setHtml(html);
}

QString NodePage::link(NodeId node, std::string_view text) {
    return QString("<a href='node:%1'>%2</a>").arg(QString::number(indexOf(node)), escaped(text));
}

QString NodePage::heading(const QString& text) { return "<h4>" + text + "</h4>"; }

}  // namespace fxlens
