#include "core/ir/print/UnitsText.h"

#include <fmt/format.h>

#include <array>

namespace fxlens {
namespace {

std::string scaled(const Sym& amount, double base, const std::array<const char*, 6>& units) {
    const auto constant = amount.constant();
    if (!constant) return amount.text() + " " + units[0];
    auto value = static_cast<double>(*constant);
    std::size_t unit = 0;
    for (; value >= base && unit + 1 < units.size(); ++unit) value /= base;
    return fmt::format("{:.{}g} {}", value, value < 999 ? 3 : 4, units[unit]);
}

}  // namespace

std::string bytesText(const Sym& bytes) {
    return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

std::string flopsText(const Sym& flops) {
    return scaled(flops, 1000, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"});
}

}  // namespace fxlens
