#pragma once

#include <QWidget>

#include "core/rewrite/passes/PipelinePlan.h"
#include "views/common/LiveDocument.h"

class QCheckBox;
class QLabel;
class QLineEdit;
class QStandardItem;
class QStandardItemModel;
class QTreeView;

namespace fxlens {

class RuleController;

/// Edits the shown graph's pipeline: which passes run, in what order, with what options, and
/// whether they repeat. Each change starts the passes at the current state.
class PipelinePanel : public QWidget {
    Q_OBJECT

public:
    PipelinePanel(LiveDocument& document, RuleController& controller);

private:
    void follow();
    void fill();
    void toggle(const QStandardItem* item);
    int currentPass() const;
    void movePass(int from, int to);
    void readText();
    void use();

    LiveDocument& document_;
    RuleController& controller_;
    PipelinePlan plan_;
    Pipeline planned_;  ///< What the stepper was running when the plan last agreed with it.
    bool busy_ = false;
    QStandardItemModel* rows_;
    QTreeView* list_;
    QCheckBox* repeat_;
    QLineEdit* text_;
    QLabel* problem_;
};

}  // namespace fxlens
