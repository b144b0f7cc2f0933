#pragma once

#include <QTreeView>

#include "views/common/TreeModel.h"

namespace fxlens {

/// Shows TreeRows, and chooses the row that the user clicks or moves to.
class TreePanel : public QTreeView {
    Q_OBJECT

public:
    explicit TreePanel(const QStringList& headers);

protected:
    void setRows(std::vector<TreeRow> rows);
    void keyPressEvent(QKeyEvent* event) override;

private:
    void choose(const QModelIndex& index);

    TreeModel* model_;
};

}  // namespace fxlens
