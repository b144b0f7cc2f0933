#pragma once

#include "core/document/Stepper.h"

/// Steps that the user makes by hand. Each returns the step without committing it, and throws
/// std::exception with a sentence for the user if the graph would be broken.
namespace fxlens {

/// The users of `node` read the node with that name instead.
Step replaceUsesByHand(Stepper& stepper, NodeId node, const std::string& name);
Step eraseByHand(Stepper& stepper, NodeId node);

/// A node's call as Python, to edit and hand to `changeCallByHand`.
std::string callText(const Graph& graph, NodeId node);
Step changeCallByHand(Stepper& stepper, NodeId node, const std::string& python);

}  // namespace fxlens
