#pragma once

#include <QTreeView>
#include <functional>

namespace fxlens {

class TreeModel;

struct TreeRow {
    QStringList cells;  ///< Those that it lacks at the end are empty.
    QString tip;        ///< Plain text.
    std::function<void()> choose;
    bool current = false;  ///< Bold, and at the top level selected when the rows are set.
    bool faint = false;
    std::vector<TreeRow> children;  ///< Only rows of the top level have any.
};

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
