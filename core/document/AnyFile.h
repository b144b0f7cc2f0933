#pragma once

#include "core/readers/files/Collector.h"

namespace fxlens {

/// As openGraphFile and openGraphBytes, with every format: also .pt2, other archives and DOT.
GraphFile openAnyFile(const std::string& path, const Progress& progress = {},
                      const Wanted& wanted = {});
GraphFile openAnyBytes(std::string name, std::string_view bytes, const Progress& progress = {});

}  // namespace fxlens
