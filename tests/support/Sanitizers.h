#pragma once

namespace fxlens::test {

/// A sanitizer's build is many times slower, and takes more memory and stack.
#ifdef FXLENS_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

}  // namespace fxlens::test
