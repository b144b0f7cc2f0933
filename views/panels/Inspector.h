#pragma once

#include "views/common/NodePage.h"

namespace fxlens {

/// The selected node: its operation, result, arguments, users and source line.
class Inspector : public NodePage {
    Q_OBJECT

public:
    explicit Inspector(LiveDocument& document);

private:
    void refresh();
};

}  // namespace fxlens
