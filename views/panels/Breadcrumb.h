#pragma once

#include <QLabel>

#include "views/common/LiveDocument.h"

namespace fxlens {

/// "file › graph › subgraph", where each part leads back.
class Breadcrumb : public QLabel {
    Q_OBJECT

public:
    explicit Breadcrumb(LiveDocument& document);

private:
    void refresh();

    LiveDocument& document_;
};

}  // namespace fxlens
