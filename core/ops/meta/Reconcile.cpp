#include "core/ops/meta/Reconcile.h"

#include <algorithm>

#include "core/ops/Operator.h"
#include "core/ops/meta/Invocation.h"

namespace fxlens {
namespace {

/// Autocast leaves no mark on Python-level calls. It narrows products, and widens some others.
bool suggestsAutocast(const Call& call, DType stated, DType derived) {
    if (operatorOf(call)) return false;
    const auto isHalf = [](DType dtype) {
        return dtype == DType::Float16 || dtype == DType::BFloat16;
    };
    const Family family = familyOf(call);
    if (family == Family::Matmul) return isHalf(stated) && derived == DType::Float32;
    return isHalf(derived) && stated == DType::Float32 &&
           (family == Family::Reduction || hasTrait(call, "autocast"));
}

}  // namespace

void reconcile(const Node& node, NodeId id, Value& derived) {
    const auto isOwn = [&](const Sym& size) {
        return !size.constant() && size.text().ends_with(meta::unbackedNumber(id));
    };
    const TensorMeta *stated = node.stated.tensor(), *found = derived.tensor();
    if (!stated || !found) {
        if (derived.scalar() && node.stated.scalar() && isOwn(*derived.scalar()))
            derived = node.stated;
        return;
    }
    if (stated->shape.size() != found->shape.size()) return;
    const bool dtype =
        stated->dtype != found->dtype && suggestsAutocast(node.call, stated->dtype, found->dtype);
    const bool shape = std::ranges::any_of(found->shape, isOwn);
    const bool stride =
        shape || (found->shape.size() == 4 && stated->stride && stated->shape == found->shape &&
                  packetOf(node.call) == "aten.scaled_dot_product_attention");
    if (!dtype && !stride) return;
    TensorMeta tensor = *found;
    if (dtype) tensor.dtype = stated->dtype;
    if (shape) tensor.shape = stated->shape;
    if (stride) tensor.stride = stated->stride;
    derived = std::move(tensor);
}

}  // namespace fxlens
