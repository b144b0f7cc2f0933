#pragma once

#include "core/ops/Schema.h"
#include "core/syntax/Ast.h"

namespace fxlens {

enum class Family : std::uint8_t {
    Pointwise,
    Reduction,
    View,
    Matmul,  ///< Also convolutions and attention.
    Factory,
    HigherOrder,
    Other,
};

std::string_view nameOf(Family family);

/// All that is known of one overload. It is data: see resources/operators/.
struct Operator {
    std::string name;    ///< "aten.add.Tensor"
    std::string packet;  ///< "aten.add"
    Schema schema;
    Family family = Family::Other;
    /// PyTorch's tags from schemas.txt, and those of traits.txt.
    std::vector<Name> traits;
    /// For a pointwise operator, its value in terms of its parameters. See Formulas.cpp.
    std::optional<Expr> formula;

    bool is(Name trait) const;
};

/// The traits that C++ code names.
namespace trait {

inline const Name kAssertion = "assertion";
inline const Name kCommunicates = "communicates";
inline const Name kCommutative = "commutative";
inline const Name kFallback = "fallback";
inline const Name kNegates = "negates";
inline const Name kPassesThrough = "passes_through";
inline const Name kRandom = "nondeterministic_seeded";
inline const Name kRealizes = "realizes";
inline const Name kUpdatesStatistics = "updates_statistics";

}  // namespace trait

/// The operator that a call_function node calls. Null for any other node and for an unknown
/// operator, which is normal: such a node keeps what its file says. Thread-safe.
const Operator* operatorOf(const Call& call);

/// These three also take a Python-level call, such as `x.relu()`, for its ATen namesake.
Family familyOf(const Call& call);
bool hasTrait(const Call& call, Name trait);
/// "aten.relu"; empty if there is none.
std::string_view packetOf(const Call& call);

/// "cond"; empty for any other kind of call.
std::string_view higherOrderName(const Call& call);
/// The operator that an auto_functionalized call wraps, without "torch.ops."; or else empty.
std::string_view wrappedOperator(const Call& call);

}  // namespace fxlens
