#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// Where the user has been, for going back and forward as in a browser.
class NavigationHistory {
public:
    explicit NavigationHistory(Document& document) : document_(document) {}

    /// Notes where the document is now. What lay ahead is dropped if that is a new place.
    void note();
    bool canGo(bool forward) const { return next(forward) < places_.size(); }
    void go(bool forward);

private:
    struct Place {
        std::weak_ptr<OpenGraph> graph;
        SubgraphId subgraph;
        NodeId node;
    };

    /// The nearest place whose graph is still open, or one past the last.
    std::size_t next(bool forward) const;

    Document& document_;
    std::vector<Place> places_;
    std::size_t at_ = 0;
};

}  // namespace fxlens
