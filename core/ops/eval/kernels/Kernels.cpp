#include "core/ops/eval/kernels/Kernels.h"

#include <fmt/format.h>

namespace fxlens::eval {

const Tensor& KernelCall::operand(const Argument& argument) const {
    return tensors_.at(indexOf(argument.node()));
}

Array KernelCall::array(Key key) const {
    return (*this)[key].node() == NodeId::None ? number(key) : operand((*this)[key]).read();
}

std::vector<Array> KernelCall::arrays(Key key) const {
    std::vector<Array> found;
    for (const Argument& item : (*this)[key].items()) found.push_back(operand(item).read());
    return found;
}

void KernelCall::store(Key key, const Array& values) const {
    operand((*this)[key]).write(values, evaluator_.options().precision);
}

const TensorMeta& KernelCall::resultMeta() const {
    const TensorMeta* first = (result_.list() ? result_.list()->at(0) : result_).tensor();
    if (!first) decline();
    return *first;
}

Rng& KernelCall::draws() const {
    return tensorIf("seed") ? evaluator_.drawsFrom(operand((*this)["seed"]), name())
                            : evaluator_.drawsFor(name());
}

void KernelCall::decline() const {
    throw NotEvaluable(fmt::format("there is no reference for this form of {}", name()));
}

std::size_t checkedIndex(double index, std::size_t size, bool wraps) {
    const double place = wraps && index < 0 ? index + real(size) : index;
    if (!(place >= 0 && place < real(size)))
        throw InvalidValues(fmt::format("the index {} is outside the size {}", index, size));
    return static_cast<std::size_t>(place);
}

}  // namespace fxlens::eval
