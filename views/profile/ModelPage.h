#pragma once

#include <QWidget>

#include "core/document/profile/ModelGemms.h"
#include "views/common/LiveDocument.h"

class QLabel;
class QPushButton;

namespace fxlens {

class ProfileTable;

/// The profile of the whole graph, its total, and what was measured in the model itself.
class ModelPage : public QWidget {
    Q_OBJECT

public:
    explicit ModelPage(LiveDocument& document);
    /// `model` may be null.
    void refresh(const ModelGemms* model, NodeId target, bool busy);

signals:
    void profileRequested();
    void measureRequested();

private:
    LiveDocument& document_;
    QPushButton* profile_;
    QPushButton* measure_;
    ProfileTable* table_;
    QLabel* total_;
};

}  // namespace fxlens
