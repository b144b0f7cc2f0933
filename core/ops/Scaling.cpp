#include "core/ops/Scaling.h"

#include <algorithm>

namespace fxlens {
namespace {

using Numbers = std::vector<std::int64_t>;

/// Of torch.nn.functional.ScalingType.
enum Recipe : std::uint8_t { TensorWise = 0, RowWise = 1, Blocks1x128 = 4, Blocks128x128 = 5 };

std::int64_t blocksIn(std::int64_t size, std::int64_t block = kScaleBlock) {
    return (size + block - 1) / block;
}

Numbers listed(const Argument& list) { return list.asIntegers().value_or(Numbers()); }

Numbers recipeOf(const ArgumentNamed& argument, std::size_t side) {
    return listed(argument(side == 0 ? "recipe_a" : "recipe_b"));
}

}  // namespace

std::optional<std::array<Argument, 2>> scalesIn(const ArgumentNamed& argument) {
    std::array scales{argument("scale_a"), argument("scale_b")};
    for (Argument& scale : scales) {
        if (scale.isSequence() && scale.items().size() == 1) scale = Argument(scale.items()[0]);
        if (scale.node() == NodeId::None) return std::nullopt;
    }
    for (const char* swizzle : {"swizzle_a", "swizzle_b"})
        if (std::ranges::any_of(listed(argument(swizzle)), std::identity())) return std::nullopt;
    const Numbers contracted = listed(argument("contraction_dim"));
    if (!contracted.empty() && contracted != Numbers{1, 0}) return std::nullopt;
    return scales;
}

bool scalesStartWithK(const ArgumentNamed& argument, std::size_t side) {
    const Numbers recipe = recipeOf(argument, side);
    return recipe == Numbers{Blocks128x128} || (side == 1 && recipe != Numbers{Blocks1x128});
}

std::optional<Fp8Scaling> scalingOf(const ArgumentNamed& argument, std::size_t side,
                                    const Numbers& shape, std::int64_t rows, std::int64_t k) {
    const Numbers recipe = recipeOf(argument, side);
    const auto mayBe = [&](Recipe kind) { return recipe.empty() || recipe == Numbers{kind}; };
    const std::int64_t steps = blocksIn(k);
    // With a recipe, the steps of square blocks are padded to 16 bytes, as cuBLAS has them.
    const std::int64_t padded = recipe.empty() ? steps : blocksIn(steps, 4) * 4;
    if (mayBe(TensorWise) && std::ranges::count(shape, 1) == std::ssize(shape)) return {{0, false}};
    if (mayBe(RowWise) && shape == Numbers{rows, 1}) return {{1, false}};
    if (mayBe(Blocks1x128) && shape == Numbers{rows, steps}) return {{1, true}};
    if (mayBe(Blocks128x128) && shape == Numbers{blocksIn(rows), padded})
        return {{kScaleBlock, true}};
    return std::nullopt;
}

}  // namespace fxlens
