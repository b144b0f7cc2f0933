#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// All that a document holds, copied so that another thread can write it.
class WorkspaceCopy {
public:
    explicit WorkspaceCopy(Document& document);

    /// The text of a `.fxlens` file. Throws Cancelled.
    std::string text(const Progress& progress = {}) const;
    /// Writes that text, once it has been read back. Returns what that reading left out, which
    /// should be nothing. Throws Cancelled and std::runtime_error, and has then changed no file.
    std::vector<Diagnostic> save(const std::string& path, const Progress& progress = {}) const;
    /// How many graphs of long logs it lacks: those past a limit that were never looked at.
    std::size_t leftOut() const { return leftOut_; }

private:
    struct Part;

    std::vector<std::shared_ptr<const Part>> parts_;
    ToolState tools_;
    std::size_t leftOut_ = 0;
};

/// Gives a graph that comes from a workspace its breakpoints, passes, timings and tools' state.
/// Whatever of these is malformed is left at its default.
void restoreState(OpenGraph& graph);

/// If the shown graph is the one that a workspace was saved at, goes to its subgraph and selection.
void restorePlace(Document& document);

/// Changes with the breakpoints and the document's `toolState`.
std::size_t settingsMarkOf(Document& document);

/// The state of the whole workspace's tools. Empty if the file is no workspace.
std::optional<ToolState> workspaceStateOf(const OpenFile& file);

/// Tells whether steps or timings have been added to graphs since they were opened or saved.
class UnsavedWork {
public:
    /// Of each graph that is open.
    using Marks = std::map<std::weak_ptr<const OpenGraph>, std::size_t, std::owner_less<>>;

    static Marks marksOf(const Document& document);
    /// Takes graphs that it has not seen before as saved.
    void noteOpened(const Document& document);
    void noteSaved(const Marks& marks);
    /// Its graphs are on no disk that the user knows of.
    void noteRecovered(const OpenFile& file);

    bool isIn(const OpenFile& file) const;
    bool isIn(const Document& document) const;

private:
    Marks saved_;
};

}  // namespace fxlens
