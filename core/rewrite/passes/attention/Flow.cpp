#include "core/rewrite/passes/attention/Flow.h"

#include <limits>

#include "core/ops/meta/Tensors.h"

namespace fxlens::attention {
namespace {

using meta::operator+;  // NOLINT(misc-unused-using-decls): it joins sizes below

NodeId alongRows(Sketch& sketch, Name reduction, NodeId x) {
    return sketch.add(reduction, {x, literal::integers({-1}), Argument::boolean(true)});
}

}  // namespace

Flow Steps::source(NodeId value, NodeId& gradient) {
    return {value, [&gradient](NodeId given) { gradient = given; }};
}

Flow Steps::cast(const Flow& x, DType dtype) {
    const DType before = sketch_[x.value].dtype;
    if (before == dtype) return x;
    return {sketch_.cast(x.value, dtype),
            [this, x, before](NodeId gradient) { x.backward(sketch_.cast(gradient, before)); }};
}

Flow Steps::swapped(const Flow& x, std::int64_t first, std::int64_t second) {
    return {sketch_.swapped(x.value, first, second), [this, x, first, second](NodeId gradient) {
                x.backward(sketch_.swapped(gradient, first, second));
            }};
}

Flow Steps::reshape(const Flow& x, const Sizes& shape) {
    return {sketch_.reshape(x.value, shape), [this, x](NodeId gradient) {
                x.backward(sketch_.reshape(gradient, sketch_[x.value].shape));
            }};
}

Flow Steps::contiguous(const Flow& x) { return {sketch_.contiguous(x.value), x.backward}; }

Flow Steps::scaled(Name operation, const Flow& x, const Argument& factor) {
    return {sketch_.add(operation, {x.value, factor}),
            [this, x, operation, factor](NodeId gradient) {
                x.backward(sketch_.add(operation, {gradient, factor}));
            }};
}

Flow Steps::plus(const Flow& x, NodeId mask) {
    return {sketch_.add(target::kAdd, {x.value, mask}), [this, x](NodeId gradient) {
                x.backward(sketch_.cast(gradient, sketch_[x.value].dtype));
            }};
}

Flow Steps::bmm(const Flow& a, const Flow& b) {
    return {sketch_.add(target::kBmm, {a.value, b.value}), [this, a, b](NodeId gradient) {
                b.backward(sketch_.add(target::kBmm, {sketch_.swapped(a.value, 1, 2), gradient}));
                a.backward(sketch_.add(target::kBmm, {gradient, sketch_.swapped(b.value, 1, 2)}));
            }};
}

Flow Steps::matmul(const Flow& a, const Flow& b) {
    const Sizes left = sketch_[a.value].shape;
    const Sizes right = sketch_[b.value].shape;
    if (left.size() < 3 || right.size() < 3) throw Unfit("An operand has no batch dimension.");
    Sizes batch;
    try {
        batch = meta::broadcast(meta::leading(left, 2), meta::leading(right, 2));
    } catch (const meta::ShapeError&) {
        throw Unfit("The batches of its operands do not fit.");
    }
    const auto stacked = [&](const Flow& x, const Sizes& shape) {
        const Sizes matrix = meta::slice(shape, shape.size() - 2, shape.size());
        return reshape(expand(x, batch + matrix), Sizes{meta::product(batch)} + matrix);
    };
    const Flow first = stacked(a, left);
    const Flow second = stacked(b, right);
    return reshape(bmm(first, second), batch + Sizes{left[left.size() - 2], right.back()});
}

Flow Steps::softmax(const Flow& x, bool safe) {
    const DType dtype = sketch_[x.value].dtype;
    const DType wide = meta::accumulated(dtype);
    const NodeId scores = sketch_.cast(x.value, wide);
    const NodeId shifted =
        sketch_.add(target::kSub, {scores, alongRows(sketch_, target::kAmax, scores)});
    const NodeId powers = sketch_.add("torch.ops.aten.exp.default", {shifted});
    NodeId weights = sketch_.cast(
        sketch_.add(target::kDiv, {powers, alongRows(sketch_, target::kSum, powers)}), dtype);
    if (safe) weights = zerosForHiddenRows(x.value, weights);
    return {weights, [this, x, weights, dtype, wide](NodeId gradient) {
                const NodeId given = sketch_.cast(gradient, wide);
                const NodeId y = sketch_.cast(weights, wide);
                const NodeId product = sketch_.add(target::kMul, {given, y});
                const NodeId total = alongRows(sketch_, target::kSum, product);
                const NodeId result = sketch_.add("torch.ops.prims.fma.default",
                                                  {sketch_.add(target::kNeg, {y}), total, product});
                x.backward(sketch_.cast(result, dtype));
            }};
}

Flow Steps::dropout(const Flow& x, double probability) {
    if (probability == 0) return x;
    const TensorMeta tensor = sketch_[x.value];
    const NodeId random = sketch_.add(target::kRand, {sketch_.sizes(tensor.shape)},
                                      {{"dtype", literal::dtype(DType::Float32)},
                                       {"device", literal::device(tensor.device)},
                                       {"pin_memory", Argument::boolean(false)}});
    const NodeId kept =
        sketch_.add("torch.ops.aten.gt.Scalar", {random, Argument::real(probability)});
    const Argument scale = Argument::real(1 / (1 - probability));
    return {sketch_.add(target::kMul, {sketch_.add(target::kMul, {kept, x.value}), scale}),
            [this, x, kept, scale](NodeId gradient) {
                const NodeId ones = sketch_.cast(kept, sketch_[gradient].dtype);
                x.backward(sketch_.add(target::kMul,
                                       {gradient, sketch_.add(target::kMul, {ones, scale})}));
            }};
}

Flow Steps::expand(const Flow& x, const Sizes& shape) {
    return {sketch_.expand(x.value, shape), [this, x, shape](NodeId gradient) {
                const Sizes own = sketch_[x.value].shape;
                const std::size_t extra = shape.size() - own.size();
                std::vector<std::int64_t> broadcast;
                for (std::size_t i = 0; i < shape.size(); ++i)
                    if (i < extra || (meta::is(own[i - extra], 1) && !meta::is(shape[i], 1)))
                        broadcast.push_back(static_cast<std::int64_t>(i));
                if (!broadcast.empty())
                    gradient = sketch_.view(
                        sketch_.add(target::kSum, {gradient, literal::integers(broadcast),
                                                   Argument::boolean(true)}),
                        own);
                x.backward(gradient);
            }};
}

NodeId Steps::zerosForHiddenRows(NodeId scores, NodeId weights) {
    const NodeId hidden = sketch_.add(
        target::kEqScalar, {scores, Argument::real(-std::numeric_limits<double>::infinity())});
    const NodeId anyShown = sketch_.add(
        target::kAnyDim,
        {sketch_.add(target::kNot, {hidden}), literal::integer(-1), Argument::boolean(true)});
    const NodeId allHidden = sketch_.add(target::kNot, {anyShown});
    const TensorMeta tensor = sketch_[weights];
    return sketch_.add(
        target::kWhere,
        {allHidden, sketch_.full(tensor.shape, literal::integer(0), tensor), weights});
}

}  // namespace fxlens::attention
