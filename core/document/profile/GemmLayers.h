#pragma once

#include "core/document/profile/ModelGemms.h"

namespace fxlens {

/// A printed graph names no modules. This gives each product the one that its source line calls, as
/// "q_proj", where the line leaves no doubt.
void nameLayersBySource(ModelGemms& model);

}  // namespace fxlens
