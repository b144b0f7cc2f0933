#pragma once

#include "core/rewrite/passes/OpBuilder.h"

namespace fxlens::attention {

/// A tensor, and what writes the backward from its gradient on. Attention uses each tensor that has
/// a gradient once, so that is a plain chain.
struct DiffValue {
    NodeId value;
    std::function<void(NodeId gradient)> backward;
};

/// The steps of attention, forward and backward, decomposed as in Inductor's joint graphs. It must
/// outlive its flows.
class Autodiff {
public:
    explicit Autodiff(OpBuilder& builder) : builder_(builder) {}

    /// An input, whose gradient will be left in `gradient`.
    static DiffValue source(NodeId value, NodeId& gradient);

    DiffValue cast(const DiffValue& x, DType dtype);
    DiffValue swapped(const DiffValue& x, std::int64_t first, std::int64_t second);
    DiffValue reshape(const DiffValue& x, const Sizes& shape);
    DiffValue contiguous(const DiffValue& x);
    /// `operation` multiplies or divides by `factor`.
    DiffValue scaled(Name operation, const DiffValue& x, const Argument& factor);
    DiffValue plus(const DiffValue& x, NodeId mask);
    DiffValue bmm(const DiffValue& a, const DiffValue& b);
    DiffValue matmul(const DiffValue& a, const DiffValue& b);
    /// Along the last dimension. A safe one gives zeros for a row that is all -inf.
    DiffValue softmax(const DiffValue& x, bool safe);
    DiffValue dropout(const DiffValue& x, double probability);

private:
    DiffValue expand(const DiffValue& x, const Sizes& shape);
    NodeId zerosForHiddenRows(NodeId scores, NodeId weights);

    OpBuilder& builder_;
};

}  // namespace fxlens::attention
