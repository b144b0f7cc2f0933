#pragma once

#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// The graph's profiled GEMMs, by the time that fusing their epilogues saves.
class RankingTable : public TreePanel {
    Q_OBJECT

public:
    explicit RankingTable(LiveDocument& document);
    void refresh();

private:
    LiveDocument& document_;
};

}  // namespace fxlens
