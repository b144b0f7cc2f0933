#pragma once

#include <string>
#include <string_view>

#include "core/base/HomeFolder.h"

namespace fxlens::report {

/// A path's last part. A home folder on another machine may have any name, so no folder is shown.
inline std::string fileNameIn(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

/// Text from a file must pass through this on its way into HTML or SVG, attributes included.
/// A page is passed around, so it names no home folder.
inline std::string asMarkup(std::string_view text) {
    std::string out;
    out.reserve(text.size());
    for (const char c : withoutHomeFolders(text)) {
        switch (c) {
            case '&': out += "&amp;"; break;
            case '<': out += "&lt;"; break;
            case '>': out += "&gt;"; break;
            case '"': out += "&quot;"; break;
            default: out += c != '\n' && static_cast<unsigned char>(c) < ' ' ? ' ' : c;
        }
    }
    return out;
}

}  // namespace fxlens::report
