#pragma once

namespace fxlens::test {

/// A sanitizer's build is many times slower, and takes more memory and stack.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

}  // namespace fxlens::test
