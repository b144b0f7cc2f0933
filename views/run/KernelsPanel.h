#pragma once

#include <QSplitter>
#include <optional>
#include <vector>

#include "views/common/LiveDocument.h"

class QPlainTextEdit;
class QTextBrowser;
class QTreeWidget;

namespace fxlens {

/// The kernels of the shown graph in the order in which they run, and the source and the nodes of
/// the chosen one. Choosing a kernel selects a node of it, and selecting a node chooses its kernel.
class KernelsPanel : public QSplitter {
    Q_OBJECT

public:
    explicit KernelsPanel(LiveDocument& document);

    /// Chooses the kernel that the check of the run blames, if there is one.
    void chooseCulprit();

signals:
    /// Those of the chosen kernel, while the panel is in view.
    void nodesChanged(const std::vector<fxlens::NodeId>& nodes);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    const RunFindings* run() const;
    void reload();
    void followSelection();
    void choose(std::optional<std::size_t> kernel);
    void goToChosen();
    void follow(const QUrl& link);
    QString nodesHtml() const;
    QString elsewhereHtml() const;

    LiveDocument& document_;
    QTreeWidget* list_;
    QTextBrowser* about_;
    QPlainTextEdit* source_;
    std::optional<std::size_t> chosen_;
    bool isStale_ = true;
};

}  // namespace fxlens
