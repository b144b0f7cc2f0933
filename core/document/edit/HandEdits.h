#pragma once

#include "core/document/stepping/Stepper.h"

/// Steps that the user makes by hand. Each returns the step without committing it, and throws
/// std::exception with a sentence for the user if the graph would be broken.
namespace fxlens {

/// The users of `node` read the node with that name instead.
Step replaceUsesByHand(const Stepper& stepper, NodeId node, const std::string& name);
Step eraseByHand(const Stepper& stepper, NodeId node);

/// A node's call as Python, to edit and hand to `changeCallByHand`.
std::string callText(const Graph& graph, NodeId node);
Step changeCallByHand(const Stepper& stepper, NodeId node, const std::string& python);

}  // namespace fxlens
