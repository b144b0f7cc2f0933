#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// What a recording is opened as if it could not be written.
constexpr const char* kUnsavedRecording = "Unsaved recording";

/// A workspace's file, as it was when this window last read or wrote it.
struct WorkspaceFile {
    std::string path;
    DiskState disk;

    /// False once it is deleted, or written by anyone else.
    bool isAsLeft() const { return diskStateOf(path) == disk; }
    /// Whether saving there would destroy what someone else has written.
    bool hasOthersWork() const {
        const DiskState now = diskStateOf(path);
        return now.bytes > 0 && now != disk;
    }
};

/// All that a document holds, copied so that another thread can write it.
class WorkspaceCopy {
public:
    explicit WorkspaceCopy(Document& document);

    /// The text of a `.fxlens` file. Throws Cancelled.
    std::string text(const Progress& progress = {}) const;
    /// Writes that text, once it has been read back. Returns what that reading left out, which
    /// should be nothing. Throws Cancelled and std::runtime_error, and has then changed no file.
    /// It also refuses if the file is no longer as `expected`.
    std::vector<Diagnostic> save(const std::string& path, const Progress& progress = {},
                                 const std::optional<DiskState>& expected = {}) const;
    /// How many graphs of long logs it lacks: those past a limit that were never looked at.
    std::size_t leftOut() const { return leftOut_; }

private:
    struct Part;

    std::vector<std::shared_ptr<const Part>> parts_;
    ToolState tools_;
    std::size_t leftOut_ = 0;
};

/// A recorded graph, with the breakpoints, passes, timings and tools' state that a workspace kept.
/// Whatever of these is malformed is left at its default.
std::shared_ptr<OpenGraph> restoredGraph(const std::shared_ptr<const RecordedGraph>& recorded);

/// If the shown graph is the one that a workspace was saved at, goes to its subgraph and selection.
void restorePlace(Document& document);

/// Changes with the breakpoints and the document's `toolState`.
std::size_t settingsMarkOf(Document& document);

/// The state of the whole workspace's tools. Empty if the file is no workspace.
std::optional<ToolState> workspaceStateOf(const OpenFile& file);

/// Tells whether steps or timings have been added to graphs since they were opened or saved,
/// or were in a workspace that has since been deleted or written over.
class UnsavedWork {
public:
    /// Of each graph that is open.
    using Marks = std::map<std::weak_ptr<const OpenGraph>, std::size_t, std::owner_less<>>;

    static Marks marksOf(const Document& document);
    /// Takes graphs that it has not seen before as saved.
    void noteOpened(const Document& document);
    void noteSaved(const Marks& marks, const WorkspaceFile& file);
    /// Its graphs are on no disk that the user knows of.
    void noteRecovered(const OpenFile& file);

    bool isIn(const OpenFile& file) const;
    bool isIn(const Document& document) const;

private:
    struct Saved {
        std::size_t mark = 0;
        std::shared_ptr<const WorkspaceFile> file;  ///< Null if no workspace has held the graph.
    };

    std::map<std::weak_ptr<const OpenGraph>, Saved, std::owner_less<>> saved_;
};

}  // namespace fxlens
