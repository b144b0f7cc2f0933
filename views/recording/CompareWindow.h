#pragma once

#include <QDialog>
#include <array>

#include "core/document/inspect/CompareChoices.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QTableView;
class QTreeWidget;

namespace fxlens {

class DiffModel;

/// Two graphs or two recordings side by side, with each rule's firings in both.
class CompareWindow : public QDialog {
    Q_OBJECT

public:
    CompareWindow(LiveDocument& document, QWidget* parent);

    /// Offers what is open now, and compares the likeliest two.
    void present();

signals:
    void openRequested();

private:
    void offerChoices();
    void compare();
    void showDiff(std::shared_ptr<const FileDiff> diff);
    void showGraph();
    void goToDifference(bool forwards);
    void reveal(const QModelIndex& index);

    LiveDocument& document_;
    std::vector<CompareChoice> choices_;
    std::vector<std::uint64_t> files_;  ///< Those that the choices come from.
    std::array<QComboBox*, 2> sides_;
    std::array<std::vector<GraphPlace>, 2> places_;  ///< Of each part that was compared.
    QLabel* status_;
    QCheckBox* all_;
    QTreeWidget* graphs_;
    QTreeWidget* rules_;
    QTableView* code_;
    DiffModel* model_;
    std::shared_ptr<const FileDiff> diff_;

    BackgroundJobs jobs_;
};

}  // namespace fxlens
