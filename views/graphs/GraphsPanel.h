#pragma once

#include <QHash>
#include <QTreeView>

#include "views/common/LiveDocument.h"

namespace fxlens {

class GraphsModel;

/// The open files as a tree: folders, ranks, compilations, stages and subgraphs.
class GraphsPanel : public QTreeView {
    Q_OBJECT

public:
    explicit GraphsPanel(LiveDocument& document);

signals:
    /// The indices are into the document's files, and that file's entries.
    void chosen(std::size_t file, std::size_t entry, fxlens::SubgraphId subgraph);
    /// The user chose a row that stands for missing graphs.
    void gapChosen(const QString& explanation);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void refresh(bool follow);
    void restoreFolds();
    void choose(const QModelIndex& index);

    GraphsModel* model_;
    /// The rows that were opened or closed, by the labels that lead to them.
    QHash<QString, bool> unfolded_;
};

}  // namespace fxlens
