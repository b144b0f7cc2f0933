#pragma once

#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// The steps taken, by pass, with other branches under the step where they part. Choosing one goes
/// to the state after it.
class TimelinePanel : public TreePanel {
    Q_OBJECT

public:
    explicit TimelinePanel(LiveDocument& document);

private:
    void refresh();

    LiveDocument& document_;
};

}  // namespace fxlens
