#pragma once

#include <QTextBrowser>

#include "views/common/LiveDocument.h"
#include "views/common/Theme.h"

namespace fxlens {

/// A page of rich text whose links reveal nodes.
class NodePage : public QTextBrowser {
    Q_OBJECT

public:
    explicit NodePage(LiveDocument& document);

protected:
    /// The body may use the classes `faint`, `code`, `added`, `removed` and `pending`.
    void setBody(const QString& html);
    static QString link(NodeId node, std::string_view text);
    static QString heading(const QString& text);

    /// Writes the page anew. Its colours are in its text, so another theme calls this too.
    virtual void refresh() = 0;
    void changeEvent(QEvent* event) override;
    /// For a link that is not to a node.
    virtual void follow(const QUrl& /*url*/) {}

    LiveDocument& document_;
};

}  // namespace fxlens
