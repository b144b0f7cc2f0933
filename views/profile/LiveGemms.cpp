#include "views/profile/LiveGemms.h"

namespace fxlens {

LiveGemms::LiveGemms(const Document& document)
    : document_(document), jobs_([this](const QString& message) {
          failure_ = message;
          emit ended();
      }) {}

bool LiveGemms::isUpToDate() const {
    return !document_.isEmpty() && graph_.lock() == document_.shownGraph() &&
           state_ == document_.history().current();
}

void LiveGemms::request(const Bindings& sizes) {
    if (isUpToDate() && sizes == sizes_) return;
    jobs_.discard();
    model_.reset();
    failure_.clear();
    graph_ = document_.shownGraph();
    if (document_.isEmpty()) return;
    state_ = document_.history().current();
    sizes_ = sizes;
    jobs_.start([this, sizes, state = state_, recorded = document_.stepper().recorded(),
                 graph = std::make_shared<Graph>(document_.graph())](const Job& job) {
        job.post([this, found = std::make_shared<const ModelGemms>(
                            modelGemmsOf(std::move(*graph), state, recorded.get(), sizes, job))] {
            model_ = found;
            emit ended();
        });
    });
}

}  // namespace fxlens
