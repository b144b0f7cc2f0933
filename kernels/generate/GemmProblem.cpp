#include "kernels/generate/GemmProblem.h"

#include <algorithm>

#include <fmt/core.h>

namespace fxlens {

bool GemmOperand::isDense() const { return view.stride[kMajor ? 2 : 1] == 1 && pitch() >= inner(); }

bool GemmOperand::isAligned() const {
    constexpr std::int64_t kElementsIn16Bytes = 8;
    return isDense() && (view.offset | pitch() | batchStride()) % kElementsIn16Bytes == 0;
}

GemmOperand GemmOperand::packed() const {
    constexpr std::int64_t kElementsIn128Bytes = 64;
    const std::int64_t padded =
        (inner() + kElementsIn128Bytes - 1) / kElementsIn128Bytes * kElementsIn128Bytes;
    GemmOperand copy = *this;
    copy.view.offset = 0;
    copy.view.stride = {batchStride() == 0 ? 0 : padded * outer(), kMajor ? padded : 1,
                        kMajor ? 1 : padded};
    return copy;
}

std::string GemmProblem::summary() const {
    return fmt::format("{} {} {}{}x{}x{}", infoOf(dtype).abbreviation, op,
                       batch > 1 ? fmt::format("{} x ", batch) : "", m, n, k);
}

std::vector<bool> GemmProblem::neededInstructions() const {
    std::vector<ScalarProgram::Id> results;
    std::ranges::transform(outputs, std::back_inserter(results), &Output::value);
    return epilogue.neededBy(results);
}

bool GemmProblem::isSmooth() const {
    const std::vector<bool> needed = neededInstructions();
    for (std::size_t i = 0; i < needed.size(); ++i) {
        const Primitive* primitive = epilogue.instructions()[i].primitive;
        if (needed[i] && primitive && !primitive->smooth) return false;
    }
    return true;
}

}  // namespace fxlens
