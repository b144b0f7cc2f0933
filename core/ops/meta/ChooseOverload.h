#pragma once

#include "core/ops/meta/Overloads.h"

namespace fxlens::meta {

/// Binds `op` to the overload that the call means. Null if there is none.
const Overload* chooseOverload(Invocation& op, const Call& call);

}  // namespace fxlens::meta
