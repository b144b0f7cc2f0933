#pragma once

#include "core/ops/eval/Evaluator.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Layouts.h"

namespace fxlens::eval {

/// cond, while_loop, map and the scans.
bool isControlFlow(const Call& call);

/// The result of a call that has no body. `values` holds those of the nodes that it mentions.
Datum dispatch(Evaluator& evaluator, const Call& call, const Datum::List& values);

}  // namespace fxlens::eval
