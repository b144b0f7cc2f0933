#include "core/rewrite/passes/attention/Autodiff.h"

#include <limits>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::attention {
namespace {

using meta::operator+;  // NOLINT(misc-unused-using-decls): it joins sizes below

NodeId alongRows(OpBuilder& builder, Name reduction, NodeId x) {
    return builder.add(reduction, {x, literal::integers({-1}), Argument::boolean(true)});
}

}  // namespace

DiffValue Autodiff::source(NodeId value, NodeId& gradient) {
    return {value, [&gradient](NodeId given) { gradient = given; }};
}

DiffValue Autodiff::cast(const DiffValue& x, DType dtype) {
    const DType before = builder_[x.value].dtype;
    if (before == dtype) return x;
    return {builder_.cast(x.value, dtype),
            [this, x, before](NodeId gradient) { x.backward(builder_.cast(gradient, before)); }};
}

DiffValue Autodiff::swapped(const DiffValue& x, std::int64_t first, std::int64_t second) {
    return {builder_.swapped(x.value, first, second), [this, x, first, second](NodeId gradient) {
                x.backward(builder_.swapped(gradient, first, second));
            }};
}

DiffValue Autodiff::reshape(const DiffValue& x, const Sizes& shape) {
    return {builder_.reshape(x.value, shape), [this, x](NodeId gradient) {
                x.backward(builder_.reshape(gradient, builder_[x.value].shape));
            }};
}

DiffValue Autodiff::contiguous(const DiffValue& x) {
    return {builder_.contiguous(x.value), x.backward};
}

DiffValue Autodiff::scaled(Name operation, const DiffValue& x, const Argument& factor) {
    return {builder_.add(operation, {x.value, factor}),
            [this, x, operation, factor](NodeId gradient) {
                x.backward(builder_.add(operation, {gradient, factor}));
            }};
}

DiffValue Autodiff::plus(const DiffValue& x, NodeId mask) {
    return {builder_.add(target::kAdd, {x.value, mask}), [this, x](NodeId gradient) {
                x.backward(builder_.cast(gradient, builder_[x.value].dtype));
            }};
}

DiffValue Autodiff::bmm(const DiffValue& a, const DiffValue& b) {
    return {builder_.add(target::kBmm, {a.value, b.value}), [this, a, b](NodeId gradient) {
                b.backward(builder_.add(target::kBmm, {builder_.swapped(a.value, 1, 2), gradient}));
                a.backward(builder_.add(target::kBmm, {gradient, builder_.swapped(b.value, 1, 2)}));
            }};
}

DiffValue Autodiff::matmul(const DiffValue& a, const DiffValue& b) {
    const Sizes left = builder_[a.value].shape;
    const Sizes right = builder_[b.value].shape;
    if (left.size() < 3 || right.size() < 3) throw Declined("An operand has no batch dimension.");
    Sizes batch;
    try {
        batch = meta::broadcast(meta::leading(left, 2), meta::leading(right, 2));
    } catch (const meta::ShapeError&) {
        throw Declined("The batches of its operands do not fit.");
    }
    const auto stacked = [&](const DiffValue& x, const Sizes& shape) {
        const Sizes matrix = meta::slice(shape, shape.size() - 2, shape.size());
        return reshape(expand(x, batch + matrix), Sizes{meta::product(batch)} + matrix);
    };
    const DiffValue first = stacked(a, left);
    const DiffValue second = stacked(b, right);
    return reshape(bmm(first, second), batch + Sizes{left[left.size() - 2], right.back()});
}

DiffValue Autodiff::softmax(const DiffValue& x, bool safe) {
    const DType dtype = builder_[x.value].dtype;
    const DType wide = meta::accumulated(dtype);
    const NodeId scores = builder_.cast(x.value, wide);
    const NodeId shifted =
        builder_.add(target::kSub, {scores, alongRows(builder_, target::kAmax, scores)});
    const NodeId powers = builder_.add("torch.ops.aten.exp.default", {shifted});
    NodeId weights = builder_.cast(
        builder_.add(target::kDiv, {powers, alongRows(builder_, target::kSum, powers)}), dtype);
    if (safe) weights = zerosForHiddenRows(x.value, weights);
    return {weights, [this, x, weights, dtype, wide](NodeId gradient) {
                const NodeId given = builder_.cast(gradient, wide);
                const NodeId y = builder_.cast(weights, wide);
                const NodeId product = builder_.add(target::kMul, {given, y});
                const NodeId total = alongRows(builder_, target::kSum, product);
                const NodeId result =
                    builder_.add("torch.ops.prims.fma.default",
                                 {builder_.add(target::kNeg, {y}), total, product});
                x.backward(builder_.cast(result, dtype));
            }};
}

DiffValue Autodiff::dropout(const DiffValue& x, double probability) {
    if (probability == 0) return x;
    const TensorMeta tensor = builder_[x.value];
    const NodeId random = builder_.add(target::kRand, {builder_.sizes(tensor.shape)},
                                       {{"dtype", literal::dtype(DType::Float32)},
                                        {"device", literal::device(tensor.device)},
                                        {"pin_memory", Argument::boolean(false)}});
    const NodeId kept =
        builder_.add("torch.ops.aten.gt.Scalar", {random, Argument::real(probability)});
    const Argument scale = Argument::real(1 / (1 - probability));
    return {builder_.add(target::kMul, {builder_.add(target::kMul, {kept, x.value}), scale}),
            [this, x, kept, scale](NodeId gradient) {
                const NodeId ones = builder_.cast(kept, builder_[gradient].dtype);
                x.backward(builder_.add(target::kMul,
                                        {gradient, builder_.add(target::kMul, {ones, scale})}));
            }};
}

DiffValue Autodiff::expand(const DiffValue& x, const Sizes& shape) {
    return {builder_.expand(x.value, shape), [this, x, shape](NodeId gradient) {
                const Sizes own = builder_[x.value].shape;
                const std::size_t extra = shape.size() - own.size();
                std::vector<std::int64_t> broadcast;
                for (std::size_t i = 0; i < shape.size(); ++i)
                    if (i < extra || (meta::is(own[i - extra], 1) && !meta::is(shape[i], 1)))
                        broadcast.push_back(static_cast<std::int64_t>(i));
                if (!broadcast.empty())
                    gradient = builder_.view(
                        builder_.add(target::kSum, {gradient, literal::integers(broadcast),
                                                    Argument::boolean(true)}),
                        own);
                x.backward(gradient);
            }};
}

NodeId Autodiff::zerosForHiddenRows(NodeId scores, NodeId weights) {
    const NodeId hidden = builder_.add(
        target::kEqScalar, {scores, Argument::real(-std::numeric_limits<double>::infinity())});
    const NodeId anyShown = builder_.add(
        target::kAnyDim,
        {builder_.add(target::kNot, {hidden}), literal::integer(-1), Argument::boolean(true)});
    const NodeId allHidden = builder_.add(target::kNot, {anyShown});
    const TensorMeta tensor = builder_[weights];
    return builder_.add(
        target::kWhere,
        {allHidden, builder_.full(tensor.shape, literal::integer(0), tensor), weights});
}

}  // namespace fxlens::attention
