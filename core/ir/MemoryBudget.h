#pragma once

#include "core/ir/Node.h"

namespace fxlens {

/// The memory that reading one graph or one recording may take. A few bytes of a file can stand
/// for thousands, so each reader adds up an estimate of what it keeps.
class MemoryBudget {
public:
    /// 768 MiB, or what FXLENS_READ_LIMIT_MB says.
    static std::size_t limit();

    /// Sets the line that a refusal names.
    MemoryBudget& at(int line) {
        line_ = line;
        return *this;
    }
    /// Both throw InputError past the limit. The second is for what is freed again at once.
    void take(std::size_t bytes);
    void requireRoom(std::size_t bytes) const;

private:
    std::size_t left_ = limit();
    int line_ = 1;
};

/// A node and its entries in a reader's tables, without its arguments and its value.
constexpr std::size_t kNodeBytes = 450;
/// A value without its sizes.
constexpr std::size_t kValueBytes = 200;

std::size_t memoryOf(const Argument& argument);
std::size_t memoryOf(const Call& call);
std::size_t memoryOf(const Sym& size);
std::size_t memoryOf(const Value& value);

/// Of the tree that parsing `json` would give. Throws std::invalid_argument if it nests deeper than
/// the recursion of its readers can bear.
std::size_t memoryOfJson(std::string_view json);

}  // namespace fxlens
