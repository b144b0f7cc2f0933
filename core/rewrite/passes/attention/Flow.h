#pragma once

#include "core/rewrite/passes/Sketch.h"

namespace fxlens::attention {

/// A tensor, and what writes the backward from its gradient on. Attention uses each tensor that has
/// a gradient once, so that is a plain chain.
struct Flow {
    NodeId value;
    std::function<void(NodeId gradient)> backward;
};

/// The steps of attention, forward and backward, decomposed as in Inductor's joint graphs. It must
/// outlive its flows.
class Steps {
public:
    explicit Steps(Sketch& sketch) : sketch_(sketch) {}

    /// An input, whose gradient will be left in `gradient`.
    static Flow source(NodeId value, NodeId& gradient);

    Flow cast(const Flow& x, DType dtype);
    Flow swapped(const Flow& x, std::int64_t first, std::int64_t second);
    Flow reshape(const Flow& x, const Sizes& shape);
    Flow contiguous(const Flow& x);
    /// `operation` multiplies or divides by `factor`.
    Flow scaled(Name operation, const Flow& x, const Argument& factor);
    Flow plus(const Flow& x, NodeId mask);
    Flow bmm(const Flow& a, const Flow& b);
    Flow matmul(const Flow& a, const Flow& b);
    /// Along the last dimension. A safe one gives zeros for a row that is all -inf.
    Flow softmax(const Flow& x, bool safe);
    Flow dropout(const Flow& x, double probability);

private:
    Flow expand(const Flow& x, const Sizes& shape);
    NodeId zerosForHiddenRows(NodeId scores, NodeId weights);

    Sketch& sketch_;
};

}  // namespace fxlens::attention
