#pragma once

#include <QLabel>

#include "views/common/LiveDocument.h"

namespace fxlens {

/// "file › graph › subgraph", where a graph's name leads back to it. Below it stands any
/// caveat about the graph's source.
class Breadcrumb : public QLabel {
    Q_OBJECT

public:
    explicit Breadcrumb(LiveDocument& document);

private:
    void refresh();

    LiveDocument& document_;
};

}  // namespace fxlens
