#pragma once

#include "core/document/profile/ModelGemms.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

/// The products and regions of the shown graph, found off the GUI thread when they are asked for.
class LiveGemms : public QObject {
    Q_OBJECT

public:
    explicit LiveGemms(const Document& document);

    /// Starts a search, unless the latest was of the same state and sizes.
    void request(const Bindings& sizes);
    /// Null unless they are of the graph as it is shown now.
    std::shared_ptr<const ModelGemms> current() const { return isUpToDate() ? model_ : nullptr; }
    /// Why the latest search found none; or else empty.
    const QString& failure() const { return failure_; }

signals:
    /// A search has succeeded or failed.
    void ended();

private:
    bool isUpToDate() const;

    const Document& document_;
    std::weak_ptr<OpenGraph> graph_;
    StepId state_ = StepId::None;
    Bindings sizes_;
    std::shared_ptr<const ModelGemms> model_;
    QString failure_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
