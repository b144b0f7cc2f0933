#pragma once

#include <string>
#include <string_view>

namespace fxlens {

/// For text that is passed around: each path in it starts with `~` in place of a home folder, be it
/// this user's or one under `home`, `Users` or `/root` on the machine that the text came from.
std::string withoutHomeFolders(std::string_view text);

}  // namespace fxlens
