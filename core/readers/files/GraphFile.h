#pragma once

#include "core/base/Diagnostic.h"
#include "core/base/Progress.h"
#include "core/ir/Graph.h"

namespace fxlens {

struct KernelCalls;
struct RecordedGraph;

/// The way to a graph, outermost first: folders, the file, the rank and the compilation.
using GroupPath = std::vector<std::string>;

/// One graph of a file. In a long log, most stay packed until they are asked for.
struct GraphEntry {
    GroupPath group;
    std::string name;  ///< Its stage where a log says it, else its class.
    std::string file;  ///< What its line numbers count in; in a folder, not the path opened.
    int line = 1;
    std::size_t nodes = 0;
    std::size_t fingerprint = 0;  ///< Equal for equal text.
    std::string caveat;           ///< What its form leaves out, if a user might be misled.

    std::shared_ptr<Graph> ready;
    std::function<Graph(const Progress&)> unpack;
    std::shared_ptr<const RecordedGraph> recorded;  ///< Of a recording or a workspace.
    std::shared_ptr<const KernelCalls> kernels;     ///< From generated code in the same file.

    /// Moves out the graph if it is ready, or else unpacks it. Throws Cancelled.
    Graph take(const Progress& progress = {});
};

/// Why a group lacks graphs.
struct MissingGraph {
    enum class Cause : std::uint8_t { CacheHit, Broken };
    GroupPath group;
    Cause cause = Cause::Broken;
    std::string title, text;
};

/// The graphs of one file, folder or paste.
struct GraphFile {
    std::string path;
    std::vector<GraphEntry> graphs;    ///< Never empty.
    std::vector<Diagnostic> problems;  ///< One for each graph that is broken, and so left out.
    std::vector<MissingGraph> gaps;
};

/// The format is found from the content, which is never executed. If no graph can be read, these
/// throw InputError with the first cause. They also throw Cancelled.
/// For archives and DOT, which need more libraries, see core/document/AnyFile.h.
GraphFile openGraphFile(const std::string& path, const Progress& progress = {});
GraphFile openGraphBytes(std::string name, std::string_view bytes, const Progress& progress = {});

/// Takes graph number `index` out of the file. Throws InputError if there is none.
Graph takeGraph(GraphFile& file, std::size_t index);

/// Throws InputError for the first fault that `lint` finds.
void requireRunnable(const Graph& graph);

}  // namespace fxlens
