#pragma once

#include "core/document/profile/ModelProfile.h"
#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// A model's products with their times. Under each stand its sizes, and why no more of it is fused.
class ProfileTable : public TreePanel {
    Q_OBJECT

public:
    explicit ProfileTable(LiveDocument& document);
    /// The row that has `target` is the current one.
    void setProfile(const ModelProfile& profile, NodeId target);

private:
    LiveDocument& document_;
};

}  // namespace fxlens
