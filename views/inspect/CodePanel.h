#pragma once

#include <QTableView>

#include "views/common/LiveDocument.h"

namespace fxlens {

class CodeModel;

/// The shown subgraph as code, a row for each node. It shares its selection with the canvas.
class CodePanel : public QTableView {
    Q_OBJECT

public:
    explicit CodePanel(LiveDocument& document);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

private:
    void followSelection();

    LiveDocument& document_;
    CodeModel* model_;
    bool following_ = false;
    int fittedWidth_ = 0;
};

}  // namespace fxlens
