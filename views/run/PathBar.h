#pragma once

#include <QWidget>
#include <optional>
#include <vector>

#include "core/document/inspect/CompilePath.h"
#include "views/common/LiveDocument.h"

class QAbstractButton;

namespace fxlens {

/// The shown compilation from Python to its kernels: a button for each stage, with its verdict. It
/// hides itself unless a recording of torch.compile is shown.
class PathBar : public QWidget {
    Q_OBJECT

public:
    explicit PathBar(LiveDocument& document);

    void refresh();

signals:
    /// After the document has gone there.
    void chosen(const fxlens::PathStage& stage);

private:
    LiveDocument& document_;
    std::vector<PathStage> path_;
    std::vector<QAbstractButton*> buttons_;
    /// Stages may share a state, so the one that was clicked counts as shown until that is left.
    std::optional<std::size_t> clicked_;
};

}  // namespace fxlens
