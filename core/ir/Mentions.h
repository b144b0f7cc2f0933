#pragma once

#include <span>
#include <unordered_map>

#include "core/ir/Node.h"

namespace fxlens {

/// Where a call mentions each of its inputs. The output of a joint graph has thousands, and
/// rewiring one must not visit them all. It points into the call.
class Mentions {
public:
    explicit Mentions(Call& call);

    std::size_t size() const { return arguments_.size(); }
    NodeId operator[](std::uint32_t mention) const { return arguments_[mention]->node(); }
    /// In rising order.
    std::span<const std::uint32_t> of(NodeId input) const;

    /// Changes the call, and keeps its distinct `inputs` in order of first mention.
    void set(std::uint32_t mention, NodeId input, std::vector<NodeId>& inputs);

private:
    std::vector<Argument*> arguments_;
    std::unordered_map<NodeId, std::vector<std::uint32_t>> byInput_;
};

}  // namespace fxlens
