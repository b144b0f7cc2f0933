#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace fxlens {

/// An interned string: one pointer to copy, compare and hash. Lives until the program ends.
class Name {
public:
    Name() = default;
    Name(std::string_view text);
    Name(const char* text) : Name(std::string_view(text)) {}
    Name(const std::string& text) : Name(std::string_view(text)) {}

    const std::string& text() const;
    bool empty() const { return text_ == nullptr; }
    bool operator==(const Name&) const = default;
    std::size_t hash() const { return std::hash<const void*>{}(text_); }

private:
    const std::string* text_ = nullptr;
};

/// About how much memory all Names so far hold. It never falls.
std::size_t bytesOfAllNames();

}  // namespace fxlens

template <>
struct std::hash<fxlens::Name> {
    std::size_t operator()(fxlens::Name name) const { return name.hash(); }
};
