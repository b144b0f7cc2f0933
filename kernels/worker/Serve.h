#pragma once

#include <iosfwd>

namespace fxlens {

/// Answers the window's requests until the input ends. See core/gemm/protocol/GpuProtocol.h.
void serveProfiles(std::istream& requests, std::ostream& events);

}  // namespace fxlens
