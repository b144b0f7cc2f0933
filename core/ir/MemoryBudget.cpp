#include "core/ir/MemoryBudget.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr std::int64_t kUsualMebibytes = 768;
constexpr int kMaxJsonNesting = 256;
/// What the allocator adds to each block.
constexpr std::size_t kBlockBytes = 16;

template <class Item>
std::size_t memoryOfAll(const std::vector<Item>& items) {
    std::size_t bytes = items.empty() ? 0 : kBlockBytes;
    for (const Item& item : items) bytes += memoryOf(item);
    return bytes;
}

}  // namespace

std::size_t MemoryBudget::limit() {
    static const std::size_t bytes = [] {
        const char* given = std::getenv("FXLENS_READ_LIMIT_MB");
        const std::int64_t chosen = toInteger(given ? given : "").value_or(kUsualMebibytes);
        return static_cast<std::size_t>(std::clamp<std::int64_t>(chosen, 1, 1 << 24)) << 20;
    }();
    return bytes;
}

void MemoryBudget::take(std::size_t bytes) {
    requireRoom(bytes);
    left_ -= bytes;
}

void MemoryBudget::requireRoom(std::size_t bytes) const {
    if (bytes > left_)
        throw InputError(line_, fmt::format("reading it takes over {} MiB of memory, the limit; "
                                            "FXLENS_READ_LIMIT_MB sets another",
                                            limit() >> 20));
}

std::size_t memoryOf(const Argument& argument) {
    const std::size_t text = argument.name().text().size();
    return sizeof(Argument) + (text > 0 ? text + 64 : 0) + memoryOfAll(argument.items());
}

std::size_t memoryOf(const Call& call) {
    return call.target.text().size() + memoryOfAll(call.args) + memoryOfAll(call.kwargs);
}

std::size_t memoryOf(const Sym& size) {
    if (size.constant()) return sizeof(Sym);
    // Each factor is a pointer, and each level of a function repeats the text of those within.
    const std::string expanded = size.spelledAs({}).text();
    const auto levels = static_cast<std::size_t>(std::ranges::count(expanded, '('));
    return 400 + expanded.size() * (48 + 2 * std::min<std::size_t>(levels, 100));
}

std::size_t memoryOf(const Value& value) {
    const std::size_t bytes = kValueBytes + value.annotation().size();
    if (const TensorMeta* tensor = value.tensor())
        return bytes + memoryOfAll(tensor->shape) +
               (tensor->stride ? memoryOfAll(*tensor->stride) : 0) +
               (tensor->offset ? memoryOf(*tensor->offset) : 0);
    if (const Sym* scalar = value.scalar()) return bytes + memoryOf(*scalar);
    if (const Value::List* items = value.list()) return bytes + memoryOfAll(*items);
    return value.annotation().empty() ? sizeof(Value) : bytes;
}

std::size_t memoryOfJson(std::string_view json) {
    std::size_t bytes = 0;
    int depth = 0;
    for (std::size_t i = 0; i < json.size(); ++i) {
        switch (json[i]) {
            case '"':
                for (++i; i < json.size() && json[i] != '"'; ++i, ++bytes)
                    if (json[i] == '\\') ++i;
                bytes += 48;
                break;
            case ',': bytes += 40; break;
            case ':': bytes += 16; break;
            case ']':
            case '}': --depth; break;
            case '[':
            case '{':
                bytes += 88;
                if (++depth > kMaxJsonNesting)
                    throw std::invalid_argument(
                        fmt::format("it nests deeper than {} levels, the limit", kMaxJsonNesting));
                break;
            default: break;
        }
    }
    return bytes;
}

}  // namespace fxlens
