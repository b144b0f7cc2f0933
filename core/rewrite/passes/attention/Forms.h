#pragma once

#include "core/ir/Graph.h"
#include "core/rewrite/pattern/Pattern.h"

namespace fxlens::attention {

/// One way in which models write softmax(q kᵀ) v out.
struct Form {
    enum class Heads : std::uint8_t {
        InFront,      ///< [batch, heads, length, size]
        Strided,      ///< The same, but in memory so that matmul must copy.
        AfterLength,  ///< [batch, length, heads, size], which is permuted first
        InBatch,      ///< [batch, length, size], for bmm
        Merged,       ///< In front, and viewed into the batch for bmm.
    };
    enum class Scale : std::uint8_t {
        None,
        DividesScores,
        MultipliesScores,
        DividesQuery,
        TensorDividesScores,
        /// Its root multiplies query and key, and the softmax is safe: the math form of SDPA.
        Split,
    };
    enum class Mask : std::uint8_t {
        None,
        Added,
        AddedFloat,  ///< In float32, whatever the query's dtype.
        Padding,     ///< [batch, keys], with 0 where a key is hidden
        Causal,      ///< Booleans, for a where
        CausalAndAdded,
    };
    /// The casts around the softmax.
    enum class Casts : std::uint8_t {
        Implicit,
        HalfWeights,    ///< To float32 before it; weights and values to float16 after the dropout.
        FloatSoftmax,   ///< To float32 before it, and back before the dropout.
        ScoresRounded,  ///< The same, after a cast of the scores to the query's dtype.
        ScoresRoundTrip,  ///< The same, after casts to float32 and back.
    };
    enum Trait : std::uint8_t {
        kTrains = 1,      ///< Also matched with its backward.
        kDropout = 2,     ///< In training.
        kBatchOfOne = 4,  ///< Also matched without the copies that a larger batch needs.
        kCaches = 8,      ///< The permuted key and value are results too.
        kNotOnCuda = 16,
        kWideMask = 32,  ///< Also matched with a float32 mask on half-precision scores.
    };

    int number;  ///< That of PyTorch's pattern for it.
    Heads heads;
    Scale scale;
    Mask mask;
    Casts casts;
    int traits;

    bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// A form as it is traced for one precision, batch size and direction.
struct Variant {
    Name name;  ///< As in PyTorch: "_sfdp_pattern_16_half_bs1_training".
    Form form;
    bool training = false;
    /// A small instance. Its results are the attention, any cached key and value, and in training
    /// the gradients of query, key and value.
    Graph example;
    /// It captures the example's inputs by name, `scale` and `dropout`, and ignores other
    /// constants.
    Pattern pattern;
};

/// The numbers that the examples hold for `scale` and `dropout`.
constexpr double kExampleScale = 0.625, kExampleDropout = 0.2;

/// In the order in which PyTorch tries them, without those that are traced like an earlier one.
const std::vector<Variant>& variants();

}  // namespace fxlens::attention
