#pragma once

#include "core/readers/text/CallReader.h"

namespace fxlens {

/// Reads arguments as `print(gm.graph)` and FxGraphDrawer write them, which is by str(): a node is
/// `%name`, and a string has no quotes. Throws InputError.
class StrArguments {
public:
    StrArguments(const CallReader::Scope& scope, int line) : scope_(scope), line_(line) {}

    /// Gives `call` its arguments, from what is inside the brackets of `(%x, 1)` and `{dim: 0}`.
    void read(std::string_view args, std::string_view kwargs, Call& call) const;
    Argument one(std::string_view text, int depth = 0) const;

private:
    std::vector<std::string_view> itemsOf(std::string_view text) const;
    std::vector<Argument> entries(std::string_view text, int depth) const;
    Argument atom(std::string_view text) const;

    const CallReader::Scope& scope_;
    int line_;
};

/// `device(type='cuda', index=0)` for "cuda:0".
Argument deviceArgument(std::string_view device);

/// A function's name as FX's code spells it: "operator.add" for "_operator.add".
Name functionNamed(std::string_view name);

/// Stands at the end of a list that FxGraphDrawer cut short.
constexpr std::string_view kCutListMark = "...[total_len=";

}  // namespace fxlens
