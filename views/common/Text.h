#pragma once

#include <QString>
#include <string_view>

namespace fxlens {

inline QString toQt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Text from a file must pass through one of these two before Qt can take it for markup.
inline QString escaped(std::string_view text) { return toQt(text).toHtmlEscaped(); }
inline QString plainTip(const QString& text) {
    return text.isEmpty() ? text
                          : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

}  // namespace fxlens
