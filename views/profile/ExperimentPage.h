#pragma once

#include <QWidget>
#include <array>

#include "core/gemm/fusion/Experiment.h"

class QCheckBox;
class QComboBox;
class QPlainTextEdit;
class QPushButton;
class QSpinBox;

namespace fxlens {

/// Sizes, dtype and epilogue of a GEMM, to change before the next run.
class ExperimentPage : public QWidget {
    Q_OBJECT

public:
    ExperimentPage();

    /// What the graph says. The user's edits stay for as long as that does not change; when it
    /// does, the page starts from `timed`.
    void setOriginal(const std::optional<Experiment>& original, const Experiment& timed);
    std::optional<Experiment> experiment() const;
    bool isEdited() const { return experiment() != original_; }
    /// Empty unless the page is in use and has been edited.
    std::optional<Experiment> edits() const {
        return isEnabled() && isEdited() ? experiment() : std::nullopt;
    }

signals:
    void edited();
    void runRequested();

private:
    void showOriginal() { fill(original_.value_or(Experiment())); }
    void fill(const Experiment& shown);

    std::optional<Experiment> original_;
    std::array<QSpinBox*, 4> sizes_{};
    QComboBox* dtype_;
    QCheckBox* fastMath_;
    QPlainTextEdit* editor_;
    QPushButton* reset_;
};

}  // namespace fxlens
