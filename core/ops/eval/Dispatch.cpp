#include "core/ops/eval/Dispatch.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"
#include "core/ops/eval/kernels/Kernels.h"
#include "core/ops/meta/HigherOrder.h"
#include "core/ops/meta/Overloads.h"

namespace fxlens::eval {
namespace {

using List = Datum::List;
using Variant = meta::Overload::Variant;

/// The storages that a call makes are named after this node; those of its operands count from 0.
constexpr auto kMaker = static_cast<NodeId>(1U << 24U);

const Name kCustomAttention = "torch.ops.llama.custom_sdpa.default";

Kernel kernelNamed(std::string_view name) {
    const auto& kernels = referenceKernels();
    const auto found = kernels.find(name);
    if (found != kernels.end()) return found->second;
    return hasFormula(name) ? byFormula : nullptr;
}

/// "add_" for a call of _foreach_add_; else empty.
std::string_view methodForEach(const Call& call) {
    const std::string_view target = call.shortTarget();
    for (const std::string_view prefix : {"aten._foreach_", "torch._foreach_"})
        if (target.starts_with(prefix)) return split(target.substr(prefix.size()), '.').front();
    return {};
}

bool makesConstant(std::string_view name) {
    return name.starts_with("full") || name.starts_with("ones") || name.starts_with("zeros") ||
           name == "scalar_tensor" || name == "tensor" || name == "new_full" ||
           name == "new_ones" || name == "new_zeros";
}

/// One call, on the values themselves: constants are literals, and node `i` is `tensors_[i]`.
class Dispatcher {
public:
    Dispatcher(Evaluator& evaluator, const Call& call, const List& values)
        : evaluator_(evaluator),
          call_(substituted(call, [&](NodeId id) { return literal(values.at(indexOf(id))); })) {}

    Datum run() {
        if (hasTrait(call_, trait::kAssertion)) return {};
        if (isFloat4Pack(call_))
            return Tensor(DType::UInt8, packFloat4(tensors_.at(0).read(), tensors_.at(1).read()));
        if (call_.calls(kCustomAttention)) return customAttention();
        if (call_.calls(target::kSetItem)) return setItem();
        if (!methodForEach(call_).empty()) return forEach();

        const Derived derived = deriveLeniently(call_, valueOf_, bindings());
        if (!derived.error.empty()) throw NotEvaluable(derived.error);
        KernelCall op(valueOf_, bindings(), evaluator_, tensors_, derived.value);
        const meta::Overload* overload = meta::chooseOverload(op, call_);
        if (!overload || !derived.value.isKnown()) throw unknown();
        if (auto number = numberFrom(op, derived.value)) return std::move(*number);

        if (overload->variant == Variant::ViewCopy) return copyOfView(op, *overload);

        const std::string_view name = op.name();
        const bool writes = overload->variant == Variant::Writes || op.flag("inplace");
        // These return a view, and yet change its values or the layout of their operand.
        if (name == "_neg_view" || (name.ends_with('_') && !name.ends_with("__")) ||
            (hasComplexOperand() && (contains(name, "conj") || name.ends_with('H'))))
            throw unknown();
        if (!writes)
            if (auto views = viewsIn(derived.value)) return std::move(*views);
        const Kernel kernel =
            hasComplexOperand() || isComplex(derived.value) ? onComplexNumbers : kernelNamed(name);
        if (!kernel) throw unknown();
        const std::size_t drawers = evaluator_.drawers().size();
        const Outputs outputs = kernel(op);
        isLiteral_ = makesConstant(name) ||
                     (!tensors_.empty() && std::ranges::all_of(tensors_, &Tensor::isLiteral) &&
                      drawers == evaluator_.drawers().size());
        if (!writes) return laidOut(derived.value, outputs, 0);
        const Datum written = viewsIn(derived.value).value_or(Datum());
        if (!written.tensor()) throw unknown();
        written.tensor()->write(outputs.arrays.at(0), precision());
        return written;
    }

private:
    const Bindings& bindings() const { return evaluator_.options().bindings; }
    Precision precision() const { return evaluator_.options().precision; }
    NotEvaluable unknown() const {
        return NotEvaluable("there is no reference for " + std::string(call_.shortTarget()));
    }

    static bool isComplex(const Value& value) {
        return value.tensor() && meta::isComplex(value.tensor()->dtype);
    }
    bool hasComplexOperand() const { return std::ranges::any_of(metas_, isComplex); }

    Argument literal(const Datum& datum) {
        if (const Argument* constant = datum.constant()) return *constant;
        if (const List* items = datum.list()) {
            std::vector<Argument> literals;
            literals.reserve(items->size());
            for (const Datum& item : *items) literals.push_back(literal(item));
            return Argument::tuple(std::move(literals));
        }
        if (!datum.tensor()) return {};
        TensorMeta meta = tensors_.emplace_back(*datum.tensor()).meta();
        meta.storage =
            storages_
                .try_emplace(tensors_.back().storageId(), static_cast<std::uint32_t>(metas_.size()))
                .first->second;
        metas_.emplace_back(std::move(meta));
        return static_cast<NodeId>(tensors_.size() - 1);
    }

    /// The result, if all of it is made of views and sizes.
    std::optional<Datum> viewsIn(const Value& value) const {
        if (const Sym* scalar = value.scalar(); scalar && scalar->constant())
            return Argument::integer(*scalar->constant());
        if (const TensorMeta* meta = value.tensor(); meta && meta->storage < tensors_.size())
            return meta->storage ? std::optional<Datum>(tensors_[*meta->storage].viewedAs(*meta))
                                 : std::nullopt;
        if (!value.list()) return std::nullopt;
        List items;
        for (const Value& item : *value.list()) {
            auto view = viewsIn(item);
            if (!view) return std::nullopt;
            items.push_back(std::move(*view));
        }
        return items;
    }

    Datum laidOut(const Value& value, const Outputs& outputs, std::size_t index) const {
        if (const Value::List* items = value.list()) {
            List results;
            results.reserve(items->size());
            for (const Value& item : *items)
                results.push_back(laidOut(item, outputs, results.size()));
            return results;
        }
        if (!value.tensor()) return viewsIn(value).value_or(Datum());
        TensorMeta meta = *value.tensor();
        if (index >= outputs.arrays.size()) return Tensor::opaque(std::move(meta));
        const Array& array = outputs.arrays[index];
        if (!std::ranges::all_of(meta.shape,
                                 [](const Sym& size) { return size.constant().has_value(); }))
            meta = {.dtype = meta.dtype, .shape = sizesFrom(array.shape), .device = meta.device};
        Tensor tensor(std::move(meta));
        // A constant is rounded even in exact arithmetic, as a pass that folds it would have it.
        tensor.write(array, isLiteral_ ? Precision() : precision());
        if (isLiteral_) tensor.markLiteral();
        return tensor;
    }

    Datum copyOfView(const KernelCall& op, const meta::Overload& overload) const {
        Outputs outputs;
        const Value views = op.finish(overload.rule(op)).value;
        for (const Datum& view : leavesOf(viewsIn(views).value_or(Datum()))) {
            if (!view.tensor()) throw unknown();
            outputs.arrays.push_back(view.tensor()->read());
        }
        return laidOut(op.result(), outputs, 0);
    }

    Datum runAnother(const Call& call) const {
        return dispatch(evaluator_, call, List(tensors_.begin(), tensors_.end()));
    }

    Datum forEach() const {
        std::size_t count = 0;
        for (const Argument& argument : call_.args)
            count = std::max(count, argument.items().size());
        List items;
        for (std::size_t i = 0; i < count; ++i) {
            Call each{Op::CallMethod, methodForEach(call_), {}, call_.kwargs};
            for (const Argument& argument : call_.args)
                each.args.push_back(argument.isSequence() ? argument.items().at(i) : argument);
            if (each.target.text().starts_with("addc") && each.args.size() == 4) {
                each.kwargs.push_back(Argument::keyword("value", each.args.back()));
                each.args.pop_back();
            }
            items.push_back(runAnother(each));
        }
        return items;
    }

    Datum setItem() const {
        const auto& args = call_.args;
        const Datum part =
            runAnother({Op::CallFunction, target::kGetItem, {args.at(0), args.at(1)}});
        if (!part.tensor() || !part.tensor()->sharesStorageWith(tensors_.at(0))) throw unknown();
        const auto number = args.at(2).asNumber();
        part.tensor()->write(number ? Array(*number) : tensors_.at(indexOf(args[2].node())).read(),
                             precision());
        return tensors_[0];
    }

    Datum customAttention() const {
        const auto argument = [&](std::size_t position, Name name) {
            const Argument* given =
                position < call_.args.size() ? &call_.args[position] : call_.kwarg(name);
            return given ? *given : Argument();
        };
        if (argument(3, "start_pos").asInteger() != 0 ||
            argument(5, "drpout_p").asNumber().value_or(0) != 0)
            throw unknown();
        const auto headsFirst = [&](std::size_t i) {
            return transposed(tensors_.at(i).read(), 1, 2);
        };
        Attention attention{headsFirst(0), headsFirst(1), headsFirst(2)};
        if (const NodeId mask = argument(4, "attn_mask").node(); mask != NodeId::None)
            attention.bias = biasFrom(tensors_[indexOf(mask)]);
        attention.causal = argument(6, "is_causal").asNumber().value_or(0) != 0;
        attention.scale = argument(7, "scale").asNumber();
        return laidOut(deriveLeniently(call_, valueOf_).value,
                       transposed(attend(attention).output, 1, 2), 0);
    }

    Evaluator& evaluator_;
    std::vector<Tensor> tensors_;
    std::vector<Value> metas_;
    std::unordered_map<const void*, std::uint32_t> storages_;  ///< The first operand in each.
    const ValueOf valueOf_ = [this](NodeId id) -> const Value& { return metas_.at(indexOf(id)); };
    const Call call_;
    bool isLiteral_ = false;
};

}  // namespace

const OperatorIndex<Kernel>& referenceKernels() {
    static const auto kernels = indexOfRows<Kernel>(
        {pointwiseKernels(), copyKernels(), factoryKernels(), reductionKernels(), lossKernels(),
         normalizationKernels(), indexingKernels(), matmulKernels(), attentionKernels(),
         convolutionKernels(), resamplingKernels()});
    return kernels;
}

bool isControlFlow(const Call& call) {
    const std::string_view name = higherOrderName(call);
    return name == "cond" || name == "while_loop" || name == "map_impl" || name == "scan" ||
           name == "associative_scan";
}

Datum dispatch(Evaluator& evaluator, const Call& call, const List& values) {
    return Dispatcher(evaluator, call, values).run();
}

bool hasKernel(const Call& call) {
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return false;
    if (hasTrait(call, trait::kAssertion) || isFloat4Pack(call) || call.calls(kCustomAttention) ||
        call.calls(target::kSetItem) || isControlFlow(call) || plainCallOf(call))
        return true;
    if (const auto method = methodForEach(call); !method.empty())
        return hasKernel({Op::CallMethod, method});
    return std::ranges::any_of(
        meta::candidatesFor(call.op, call.target).overloads, [](const meta::Overload& overload) {
            return overload.variant == Variant::ViewCopy || kernelNamed(overload.name) != nullptr;
        });
}

Derived deriveLeniently(const Call& call, const ValueOf& valueOf, const Bindings& bindings) {
    const NodeId first = call.args.empty() ? NodeId::None : call.args[0].node();
    const TensorMeta* self = first == NodeId::None ? nullptr : valueOf(first).tensor();
    if (self && call.calls(kCustomAttention))
        return {meta::inFormat(meta::fresh(*self, self->shape), meta::Format::Contiguous)};
    Derived derived = derive(call, valueOf, kMaker, bindings);
    if (!derived.needsCopy) return derived;
    return derive({Op::CallMethod, "reshape", call.args}, valueOf, kMaker, bindings);
}

}  // namespace fxlens::eval
