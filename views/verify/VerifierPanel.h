#pragma once

#include <QSplitter>

#include "views/verify/ElementViews.h"
#include "views/verify/VerdictController.h"

class QComboBox;
class QLabel;
class QTableView;
class QTextBrowser;

namespace fxlens {

/// What the check of a run found at this state, and the verdict on the step that was taken last,
/// with its counterexample: the code before and after,
/// the inputs, both results and a heat map of their difference.
class VerifierPanel : public QSplitter {
    Q_OBJECT

public:
    /// Each of `actions` gets a button.
    VerifierPanel(LiveDocument& document, VerdictController& controller,
                  const QList<QAction*>& actions);

signals:
    /// The user asks for the kernel to blame.
    void kernelWanted();

private:
    QWidget* makeEvidence();
    void refreshText();
    QString stepHtml() const;
    void showCounterexample();
    void showTensor();
    void choose(std::size_t element);

    LiveDocument& document_;
    VerdictController& controller_;
    QTextBrowser* text_;
    QString html_;
    QWidget* evidence_ = nullptr;
    HeatMap* heatMap_;
    QComboBox* tensors_;
    QLabel* element_;
    QTableView* table_;
    ElementModel* model_;
    eval::Array expected_, actual_;
    std::optional<eval::Array> difference_;
    std::size_t chosen_ = 0;
};

}  // namespace fxlens
