#pragma once

#include <string>
#include <vector>

#include "core/readers/files/GraphFile.h"

/// How lists of graphs tell those of a recording apart. Other graphs keep their group and name.
namespace fxlens {

constexpr const char* kPatternGraphs = "pattern graphs";

/// Its group, and then its piece of a split, or `kPatternGraphs`.
GroupPath wayTo(const GraphEntry& entry);
/// "0/1 Llama.forward" for the step "compilation 0/1" of its way.
std::string labelOfGroup(const GraphEntry& entry, const std::string& step);
/// "inference, 1 to 256 tokens", or outside torch.compile "XnnpackBackend.preprocess, tag0".
std::string labelOf(const GraphEntry& entry);
/// Why Dynamo compiled its function again, and why it ended the graph early.
std::vector<std::string> causesOf(const GraphEntry& entry);

}  // namespace fxlens
