#pragma once

#include "core/ops/OperatorTable.h"
#include "core/ops/eval/Evaluator.h"
#include "core/ops/meta/Invocation.h"

namespace fxlens::eval {

/// A call as a kernel sees it: its arguments as a metadata rule sees them, their elements, and the
/// results that the rule has derived.
class KernelCall : public meta::Invocation {
public:
    KernelCall(const ValueOf& valueOf, const Bindings& bindings, Evaluator& evaluator,
               const std::vector<Tensor>& tensors, const Value& result)
        : Invocation(valueOf, NodeId::None, bindings),
          evaluator_(evaluator),
          tensors_(tensors),
          result_(result) {}

    const Tensor& operand(const Argument& argument) const;
    /// Of a tensor or a number.
    Array array(Key key) const;
    Array array(Key key, double defaultValue) const { return has(key) ? array(key) : defaultValue; }
    std::vector<Array> arrays(Key key) const;
    double scalar(Key key, double defaultValue = 0) const {
        return array(key, defaultValue).values.at(0);
    }
    std::size_t count(Key key) const { return numbersOf({size(key)})[0]; }
    Shape shape(Key key) const { return numbersOf(tensor(key).shape); }
    /// A dimension of the first operand.
    std::size_t axis(Key key = "dim") const { return dim(key, self().shape.size()); }
    /// Changes an operand in place.
    void store(Key key, const Array& values) const;

    const Value& result() const { return result_; }
    /// The first, if there are several.
    const TensorMeta& resultMeta() const;
    Shape resultShape() const { return numbersOf(resultMeta().shape); }

    Rng& draws() const;
    /// Says that this form of the call has no reference.
    [[noreturn]] void decline() const;

private:
    Evaluator& evaluator_;
    const std::vector<Tensor>& tensors_;
    const Value& result_;
};

/// Each has the elements of a result in row-major order, or broadcasts to them. Results after the
/// last are opaque.
struct Outputs {
    std::vector<Array> arrays;

    Outputs(Array only) { arrays.push_back(std::move(only)); }
    Outputs(std::initializer_list<Array> all = {}) : arrays(all) {}
};

using In = const KernelCall&;
using Kernel = Outputs (*)(In);

using KernelTable = std::vector<OperatorRow<Kernel>>;

/// The rows of all the tables below. Their names have no namespace and no overload.
const OperatorIndex<Kernel>& referenceKernels();

KernelTable pointwiseKernels();
KernelTable copyKernels();
KernelTable factoryKernels();
KernelTable reductionKernels();
KernelTable lossKernels();
KernelTable normalizationKernels();
KernelTable indexingKernels();
KernelTable matmulKernels();
KernelTable attentionKernels();
KernelTable convolutionKernels();
KernelTable resamplingKernels();

bool hasFormula(std::string_view name);
Outputs byFormula(In op);
Outputs onComplexNumbers(In op);
/// The result of `item` or of arithmetic on Python numbers; empty for any other call.
std::optional<Argument> numberFrom(In op, const Value& result);
/// The byte of two fp4 values.
Array packFloat4(const Array& high, const Array& low);

/// A place along a dimension. Throws InvalidValues.
std::size_t checkedIndex(double index, std::size_t size, bool wraps = false);
/// 1 where dropout keeps an element.
Array keptBy(In op, const Shape& shape, double probability);

/// Of [..., head, position, feature]. Several query heads may share a key's.
struct Attention {
    Array query, key, value;
    Array bias = 0;
    Array dropout = 1;  ///< A factor for the weights.
    bool causal = false;
    std::optional<double> scale;
};

struct Attended {
    Array output, logSums;
};

Attended attend(const Attention& attention);
/// A mask of booleans or floats, as what it adds to the scores.
Array biasFrom(const Tensor& mask);

}  // namespace fxlens::eval
