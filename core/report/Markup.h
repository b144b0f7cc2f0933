#pragma once

#include <string>
#include <string_view>

namespace fxlens::report {

/// Text from a file must pass through this on its way into HTML or SVG, attributes included.
inline std::string asMarkup(std::string_view text) {
    std::string out;
    out.reserve(text.size());
    for (const char c : text) {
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
