#pragma once

#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// What is wrong with the shown graph and its file: lint faults, shape errors and stale metadata.
class ProblemsPanel : public TreePanel {
    Q_OBJECT

public:
    explicit ProblemsPanel(LiveDocument& document);

signals:
    void counted(int problems);

private:
    void refresh();

    LiveDocument& document_;
};

}  // namespace fxlens
