#pragma once

#include "views/common/NodePage.h"

namespace fxlens {

/// The selected node: its operation, result, arguments, users, aliases and source line.
class Inspector : public NodePage {
    Q_OBJECT

public:
    explicit Inspector(LiveDocument& document);

signals:
    void aliasesWanted();
    void inputChangeWanted();

private:
    void refresh() override;
};

}  // namespace fxlens
