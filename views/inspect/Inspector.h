#pragma once

#include "views/common/NodePage.h"

namespace fxlens {

/// The selected node: its operation, values, kernel, result, arguments, users, aliases and source
/// line.
class Inspector : public NodePage {
    Q_OBJECT

public:
    explicit Inspector(LiveDocument& document);

signals:
    void aliasesWanted();
    void inputChangeWanted();
    void kernelWanted();

private:
    void refresh() override;
};

}  // namespace fxlens
