#pragma once

#include "core/document/OpenGraph.h"
#include "core/readers/files/Folder.h"
#include "core/readers/files/GraphFile.h"

namespace fxlens {

/// A file, folder or paste in a document.
struct OpenFile {
    std::string path;
    std::vector<Diagnostic> problems;
    std::vector<MissingGraph> gaps;
    std::vector<GraphEntry> entries;
    /// One for each entry; null while that is packed, which `first` never is.
    std::vector<std::shared_ptr<OpenGraph>> graphs;
    DiskState disk;                     ///< As it was just before the reading.
    std::uint64_t id;                   ///< Another one after a reload.
    std::size_t first = 0;              ///< The entry to show when the file opens.
    std::shared_ptr<LiveCompile> live;  ///< Of a compile that is being debugged; else null.

    /// Does what takes time, so call it off the GUI thread.
    explicit OpenFile(GraphFile file);

    /// The entry that stands where `former` stood in an earlier reading; else the first.
    std::size_t counterpartOf(const GraphEntry& former) const;
    /// Takes over from an earlier reading the graphs whose text is the same. Those that the user
    /// has worked on and whose text is gone are added at the end; returns how many.
    std::size_t inherit(const OpenFile& earlier);
};

/// Unpacks the entry if need be, so call it off the GUI thread. Throws Cancelled.
std::shared_ptr<OpenGraph> openEntry(GraphEntry& entry, const Progress& progress = {});

}  // namespace fxlens
