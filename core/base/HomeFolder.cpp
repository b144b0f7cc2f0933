#include "core/base/HomeFolder.h"

#include <algorithm>
#include <cstdlib>

namespace fxlens {
namespace {

constexpr std::string_view kAroundPaths = " \t\r\n\"'`()<>[]{},;:=";

bool startsWithFolder(std::string_view text, std::string_view folder) {
    return text.starts_with(folder) &&
           (text.size() == folder.size() || text[folder.size()] == '/' ||
            kAroundPaths.find(text[folder.size()]) != text.npos);
}

/// How much of `text`, which starts with a path, is a home folder.
std::size_t homeLengthOf(std::string_view text, std::string_view ownHome) {
    if (ownHome.size() > 1 && startsWithFolder(text, ownHome)) return ownHome.size();
    if (startsWithFolder(text, "/root")) return std::string_view("/root").size();
    const std::string_view path = text.substr(0, text.find_first_of(kAroundPaths));
    for (const std::string_view parent : {"/home/", "/Users/", "/users/"})
        if (const std::size_t at = path.find(parent); at != path.npos)
            return std::min(path.find('/', at + parent.size()), path.size());
    return 0;
}

}  // namespace

std::string withoutHomeFolders(std::string_view text) {
    const char* variable = std::getenv("HOME");
    std::string_view ownHome = variable ? variable : "";
    if (ownHome.ends_with('/')) ownHome.remove_suffix(1);
    std::string out;
    for (std::size_t at = 0; at < text.size();) {
        const bool startsPath =
            text[at] == '/' && (at == 0 || kAroundPaths.find(text[at - 1]) != text.npos);
        const std::size_t length = startsPath ? homeLengthOf(text.substr(at), ownHome) : 0;
        out += length > 0 ? '~' : text[at];
        at += std::max<std::size_t>(length, 1);
    }
    return out;
}

}  // namespace fxlens
