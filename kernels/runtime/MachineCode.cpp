// NVIDIA does not document the encoding. This is what nvdisasm shows for sm_90a: an instruction has
// 128 bits, of which the first 9 are its operation, and 16 to 23 the first register that it writes.

#include "kernels/runtime/MachineCode.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace fxlens {
namespace {

constexpr unsigned kZeroRegister = 255;
/// The assembler's own counts include two that no instruction names.
constexpr int kReserved = 2;

struct Instruction {
    std::uint64_t low, high;

    unsigned bits(unsigned first, unsigned count) const {
        return (first < 64 ? low >> first : high >> (first - 64)) % (1U << count);
    }
};

/// Zeros where the bytes run out.
template <class Record>
Record recordAt(std::string_view bytes, std::size_t offset) {
    Record record{};
    if (offset <= bytes.size() && sizeof record <= bytes.size() - offset)
        std::memcpy(&record, &bytes[offset], sizeof record);
    return record;
}

std::string_view sectionNamed(std::string_view image, std::string_view name) {
    const auto from = [](std::string_view bytes, std::size_t offset) {
        return bytes.substr(std::min(offset, bytes.size()));
    };
    const auto file = recordAt<Elf64_Ehdr>(image, 0);
    const auto header = [&](std::size_t index) {
        return recordAt<Elf64_Shdr>(image, file.e_shoff + index * sizeof(Elf64_Shdr));
    };
    for (std::size_t i = 0; i < file.e_shnum; ++i) {
        const Elf64_Shdr section = header(i);
        const auto names = from(image, header(file.e_shstrndx).sh_offset + section.sh_name);
        if (names.substr(0, names.find('\0')) == name)
            return from(image, section.sh_offset).substr(0, section.sh_size);
    }
    return {};
}

/// How many neighbouring registers it writes. Most that write none name register 0.
unsigned widthOf(Instruction instruction) {
    const unsigned operation = instruction.bits(0, 9);
    const bool isUniform = operation >= 0x80 && operation < 0x100;
    const bool isJump = operation >= 0x140 && operation < 0x160;
    if (isUniform || isJump) return 0;
    switch (operation) {
        case 0x02F:  // ELECT, SYNCS.EXCH, S2UR and REDUX write uniform registers
        case 0x1B2:
        case 0x1C3:
        case 0x1C4: return 0;
        case 0x005: return 1 + instruction.bits(80, 1);    // CS2R
        case 0x025: return 2;                              // IMAD.WIDE
        case 0x03B: return 1U << instruction.bits(72, 2);  // LDSM
        case 0x03C: return 4;                              // HMMA
        case 0x181:                                        // LDG, LDC, LDL and LDS
        case 0x182:
        case 0x183:
        case 0x184: return 1U << (std::max(instruction.bits(73, 3), 4U) - 4);
        case 0x1F0:  // HGMMA and QGMMA, with N in steps of 8
        case 0x1F3: return 4 * (instruction.bits(53, 5) + 1);
        default: return 1;
    }
}

}  // namespace

int registersInCode(std::string_view image) {
    const std::string_view code = sectionNamed(image, ".text.fused_gemm");
    unsigned end = 0;
    for (std::size_t at = 0; at < code.size(); at += sizeof(Instruction)) {
        const auto instruction = recordAt<Instruction>(code, at);
        const unsigned first = instruction.bits(16, 8), width = widthOf(instruction);
        if (first != kZeroRegister && width > 0) end = std::max(end, first + width);
    }
    return end > 0 ? static_cast<int>(end) + kReserved : 0;
}

}  // namespace fxlens
