// Debian ships fmt as a shared library only, and fxlens-gpu must run without it. Compiling fmt's
// implementation once here keeps every other file quick to compile.
#include <fmt/format-inl.h>

namespace fmt::detail {
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
#if FMT_VERSION < 110100  // from then on it is no template
template void vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
#endif
}  // namespace fmt::detail
