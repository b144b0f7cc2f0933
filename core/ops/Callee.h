#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "core/ops/Operator.h"

namespace fxlens {

/// What the target of a call stands for. This is the one way from a Python name to ATen.
struct Callee {
    struct PythonSignature {
        Schema schema;
        std::string rule;  ///< The name of its rule for metadata.
    };
    enum class Home : std::uint8_t {
        Unknown,
        Registry,  ///< torch.ops
        Torch,     ///< A function of torch, or a method.
        Python,    ///< The module `operator` or `math`, or a builtin.
    };

    Home home = Home::Unknown;
    /// "Tensor.add", "F.relu", "torch.linalg_norm", "operator.add", "sqrt", "aten.add.Tensor"
    std::string name;
    const Operator* exact = nullptr;  ///< The overload that the target names.
    /// What a call may mean, in the order to try them.
    std::vector<PythonSignature> signatures;
    std::vector<const Operator*> overloads;
    /// The operator whose family, traits and effects it shares.
    const Operator* namesake = nullptr;
};

/// Thread-safe, and after the first call for a target only a look-up by pointer.
const Callee& calleeOf(Op op, Name target);
inline const Callee& calleeOf(const Call& call) { return calleeOf(call.op, call.target); }

/// Remembers `Compute(op, target)` for good, for calls of functions and of methods.
template <auto Compute>
const auto& perTarget(Op op, Name target) {
    using Result = decltype(Compute(op, target));
    const std::size_t kind = op == Op::CallMethod ? 1 : 0;
    // Each thread has an index of its own, so that the usual case takes no lock.
    thread_local std::array<std::unordered_map<Name, const Result*>, 2> seen;
    const Result*& result = seen[kind][target];
    if (!result) {
        static std::mutex mutex;
        static std::array<std::unordered_map<Name, Result>, 2> all;
        const std::lock_guard lock(mutex);
        const auto [entry, added] = all[kind].try_emplace(target);
        if (added) entry->second = Compute(op, target);
        result = &entry->second;
    }
    return *result;
}

}  // namespace fxlens
