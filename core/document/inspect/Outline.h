#pragma once

#include "core/document/OpenFile.h"

namespace fxlens {

/// A row of the tree of files, folders, ranks, compilations, graphs and subgraphs.
struct OutlineRow {
    enum class Kind : std::uint8_t { Group, Graph, Gap, Note };

    Kind kind = Kind::Group;
    std::string label, detail;
    std::size_t parent = 0, position = 0;
    std::vector<std::size_t> children;
    std::size_t file = 0, entry = 0;
    SubgraphId subgraph = SubgraphId::Root;
    std::size_t nodes = 0;  ///< Of a top-level graph, as its file has it.
    bool isAside = false;   ///< Seldom wanted, so it starts folded.
};

/// The first row is the root, whose children are the files. A folder that holds only one other
/// shares its row, and so does a file with its only graph.
std::vector<OutlineRow> outlineOf(const std::vector<OpenFile>& files);

}  // namespace fxlens
