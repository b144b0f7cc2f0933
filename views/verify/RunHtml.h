#pragma once

#include <QString>

namespace fxlens {

class Document;
struct RecordedCheck;
struct Theme;

/// The link that `faultHtml` puts on the kernel to blame.
constexpr const char* kKernelLink = "kernel:";

/// A fault of the shown graph: the verdict, the user's line, the operators and the kernel.
QString faultHtml(const Document& document, const RecordedCheck& check, const Theme& theme);
/// Each stage of the shown compilation with its verdict; or empty.
QString pathHtml(const Document& document, const Theme& theme);

}  // namespace fxlens
