#include "core/verify/InputProfile.h"

#include <algorithm>
#include <cmath>

#include "core/ops/Operator.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/eval/Array.h"
#include "core/ops/meta/Overloads.h"

namespace fxlens::eval {
namespace {

/// A factor of this size makes an additive mask of a 0 or 1.
constexpr double kMaskFactor = 1000;
constexpr std::size_t kMostThresholds = 16;

bool isCopy(std::string_view packet) {
    return isAmong(packet, "aten.clone aten.cat aten.stack aten.flip aten.roll aten.repeat") ||
           (packet.ends_with("_copy") && !isAmong(packet, "aten._to_copy aten.index_copy"));
}

bool isCast(std::string_view packet) {
    return isAmong(packet, "aten._to_copy aten.to prims.convert_element_type");
}

class Profiler {
public:
    Profiler(const Program& program, InputProfile& profile)
        : program_(program), profile_(profile) {}

    void read(const Node& node) {
        const Call& call = node.call;
        if (call.op == Op::Placeholder || call.op == Op::Output) return;
        const ValueOf valueOf = [&](NodeId id) -> const Value& { return program_[id].stated; };
        const Bindings none;
        meta::Invocation op(valueOf, NodeId::None, none);
        const bool calls = call.op == Op::CallFunction || call.op == Op::CallMethod;
        if (!calls || !meta::chooseOverload(op, call)) {
            profile_.onlyMoves = false;
            return;
        }
        const std::string_view name = op.name();
        const Family family = familyOf(call);
        const TensorMeta *result = node.stated.tensor(), *self = op.tensorIf(0);
        if (!movesElements(call) || (result && self && result->dtype != self->dtype))
            profile_.onlyMoves = false;
        profile_.reduces |= family == Family::Reduction || isAmong(name, "topk sort cummax cummin");
        profile_.hasSoftmax |=
            contains(name, "softmax") || name == "exp" || hasTrait(call, "attention");
        try {
            if (family == Family::Matmul) noteWeight(op);
            if (op.has("offs")) noteOffsets(op);
            if (family == Family::Pointwise && result) noteNumbers(op, *result);
            if (family != Family::Pointwise) noteIndices(op);
        } catch (const meta::Underivable&) {
            return;  // The inputs of an odd call get no role.
        } catch (const meta::ShapeError&) {
            return;
        }
    }

private:
    static bool movesElements(const Call& call) {
        return familyOf(call) == Family::View || isCopy(packetOf(call));
    }

    /// The input that an operand is a copy, cast or view of, or follows from by `others`.
    InputRole* roleBehind(const Argument& operand, std::string_view others = {}) {
        for (NodeId id = operand.node(); id != NodeId::None;) {
            const Call& call = program_[id].call;
            if (call.op == Op::Placeholder) return &profile_.roles.at(indexOf(id));
            const std::string_view packet = packetOf(call);
            if (packet.empty() || call.args.empty() ||
                (!movesElements(call) && !isCast(packet) && !isAmong(packet, others)))
                break;
            // The values of `where` and of `1 - x` come second.
            const bool second = call.args.size() > 1 &&
                                (packet == "aten.where" || call.args[0].node() == NodeId::None);
            id = call.args[second ? 1 : 0].node();
        }
        return nullptr;
    }

    static std::int64_t sizeAt(const TensorMeta& tensor, std::size_t d) {
        return d < tensor.shape.size() ? tensor.shape[d].constant().value_or(1) : 1;
    }

    void noteWeight(const meta::Invocation& op) {
        const char* parameter = op.has("weight") ? "weight" : op.has("mat2") ? "mat2" : "other";
        const TensorMeta* weight = op.tensorIf(parameter);
        InputRole* role = weight ? roleBehind(op[parameter], "aten.mul") : nullptr;
        // Both operands of a batched product are activations.
        const bool ofExperts = op.has("offs") && weight && weight->shape.size() == 3;
        if (!role || (!op.has("weight") && !ofExperts && weight->shape.size() != 2)) return;
        double fanIn =
            op.has("weight") ? 1 : static_cast<double>(sizeAt(*weight, ofExperts ? 1 : 0));
        for (std::size_t d = 1; op.has("weight") && d < weight->shape.size(); ++d)
            fanIn *= static_cast<double>(sizeAt(*weight, d));
        // A power of two, so that ties stay ties.
        if (role->scale == 1)
            role->scale = std::exp2(-std::round(std::log2(std::max(fanIn, 1.0)) / 2));
    }

    void noteOffsets(const meta::Invocation& op) {
        const TensorMeta &a = op.tensor(0), &b = op.tensor(1);
        if (InputRole* role = roleBehind(op["offs"]))
            role->grouped = b.shape.size() == 3 ? sizeAt(a, 0) : sizeAt(b, a.shape.size() - 2);
    }

    void noteIndex(const Argument& operand, std::int64_t size) {
        InputRole* role = roleBehind(operand, "aten.where aten.clamp aten.clamp_min");
        if (role && size > 0 && (role->indexed == 0 || size < role->indexed)) role->indexed = size;
    }

    void noteIndices(const meta::Invocation& op) {
        const std::string_view name = op.name();
        if (const auto ignored = op["ignore_index"].asNumber()) addThreshold(*ignored);
        if (const auto padding = op["padding_idx"].asNumber(); padding > 0) addThreshold(*padding);
        if (name == "embedding")
            return noteIndex(op[op.has("indices") ? "indices" : "input"],
                             sizeAt(op.tensor("weight"), 0));
        if (op.has("num_weights")) return noteIndex(op["indices"], op.integer("num_weights"));
        if (name == "one_hot") return noteIndex(op[0], op.integer("num_classes"));
        if (op.has("ignore_index")) {
            const TensorMeta& scores = op.tensor("self");
            return noteIndex(op["target"], sizeAt(scores, scores.shape.size() > 1 ? 1 : 0));
        }
        if (!op.tensorIf(0)) return;
        if (op.tensorIf("index") && op.has("dim"))
            return noteIndex(op["index"], sizeAt(op.self(), op.dim("dim", op.self().shape.size())));
        const Argument& list = op[name == "getitem" ? "index" : "indices"];
        if (name == "getitem") noteIndex(list, sizeAt(op.self(), 0));
        for (std::size_t d = 0; list.isSequence() && d < list.items().size(); ++d)
            noteIndex(list.items()[d], sizeAt(op.self(), d));
    }

    void noteNumbers(const meta::Invocation& op, const TensorMeta& result) {
        const std::string_view name = op.name();
        const bool scales = isAmong(name, "mul div pow true_divide add sub rsub");
        const bool compares = result.dtype == DType::Bool;
        for (int i = 0; static_cast<std::size_t>(i) < op.parameterCount(); ++i) {
            if (op[i].kind() == Argument::Kind::Bool || !op[i].asNumber()) continue;
            const double number = *op[i].asNumber();
            const bool isValue = isAmong(name, "where masked_fill full full_like scalar_tensor");
            if (!scales && !isValue && std::fabs(number) < 1e15) addThreshold(number);
            const TensorMeta* other = op.tensorIf(i == 0 ? 1 : 0);
            const bool masks =
                name == "mul" ? meta::isFloat(result.dtype) && makesMask(op[i == 0 ? 1 : 0], number)
                              : compares && isAmong(name, "eq ne") && other &&
                                    meta::isIntegral(other->dtype) && (number == 0 || number == 1);
            if (InputRole* role =
                    masks ? roleBehind(op[i == 0 ? 1 : 0], "aten.rsub aten.sub") : nullptr)
                role->isMask = true;
        }
    }

    /// As in `mask * -10000` and `(mask - 1) * 10000`.
    bool makesMask(const Argument& operand, double factor) const {
        if (factor < kMaskFactor || operand.node() == NodeId::None) return factor <= -kMaskFactor;
        const Call& call = program_[operand.node()].call;
        return packetOf(call) == "aten.sub" && call.args.size() > 1 &&
               call.args[1].asNumber() == 1.0;
    }

    void addThreshold(double number) {
        std::vector<double>& all = profile_.thresholds;
        if (number != 0 && all.size() < kMostThresholds && std::ranges::count(all, number) == 0)
            all.push_back(number);
    }

    const Program& program_;
    InputProfile& profile_;
};

}  // namespace

InputProfile profileOf(const SizedRegion& region) {
    InputProfile profile;
    for (const Node& node : region.before.nodes)
        if (node.call.op == Op::Placeholder)
            profile.roles.push_back({.isMask = node.stated.tensor()->dtype == DType::Bool});
    for (const Node& node : region.before.nodes) Profiler(region.before, profile).read(node);
    // Indices that were valid before the step must still be tried.
    const std::vector<InputRole> first = profile.roles;
    for (const Node& node : region.after.nodes) Profiler(region.after, profile).read(node);
    for (std::size_t i = 0; i < first.size(); ++i) {
        InputRole& role = profile.roles[i];
        if (first[i].indexed > 0) role.indexed = first[i].indexed;
        const DType dtype = region.before.nodes[i].stated.tensor()->dtype;
        if (dtype == DType::Bool || !meta::isIntegral(dtype)) role.indexed = 0;
        if (role.indexed > 0) role.isMask = false;
    }
    return profile;
}

}  // namespace fxlens::eval
