#pragma once

#include "core/base/ChildProcess.h"
#include "core/base/OutputFile.h"
#include "core/recording/RecordOptions.h"
#include "core/recording/Recording.h"

/// The two ways in which the window starts the user's Python. Both throw ProcessError and
/// Cancelled.
namespace fxlens {

/// Hears what the user's code prints, on the caller's thread.
using OutputListener = std::function<void(const std::string&)>;

struct RecordRequest {
    Command launcher, command;
    std::string directory;  ///< On the launcher's machine. Empty for the default one.
    RecordOptions options;
};

/// Where the request's recording may go. Throws std::invalid_argument.
OutputFile outputFor(const RecordRequest& request, const std::string& path);
/// Writes the text of a recording. Throws as OutputFile does, and also rather than replace an
/// earlier recording by one without graphs.
void writeRecording(const OutputFile& output, std::string_view text);
/// Whether the text of a recording has a graph, or says that one came from PyTorch's cache.
bool isWorthKeeping(std::string_view text);

/// What is said besides a request and its answer, while the command runs.
struct Dialogue {
    std::string keys = "{}";  ///< More of the request, as JSON.
    /// Whether it takes a line, which then is no part of the answer.
    std::function<bool(const std::string&)> hear = [](const std::string&) { return false; };
    /// The lines to send. It is called after each line, and about every 10 ms.
    std::function<std::vector<std::string>()> say = [] { return std::vector<std::string>(); };
};

/// Has a new server run the command as `order` says, which is a request less its command and
/// directory. Returns the records of the answer. `finish` and `stop` are as below.
std::vector<std::string> runCommand(const RecordRequest& request, const std::string& order,
                                    const OutputListener& listener, const std::stop_token& finish,
                                    const std::stop_token& stop, const Dialogue& dialogue = {});

/// Runs the command and returns the text of its recording. `finish` ends the command early and
/// keeps what was recorded; `stop` abandons it.
std::string recordRun(const RecordRequest& request, const OutputListener& listener,
                      const std::stop_token& finish, const std::stop_token& stop,
                      const Dialogue& dialogue = {});

struct PassRequest {
    Command interpreter;  ///< After a launcher, if there is one.
    std::string file, function;
    std::string source;  ///< The file's text.
    SubgraphId subgraph = SubgraphId::Root;
    Bindings hints;  ///< The sizes that the graph's symbols had in its run, if it has one.
    bool onlyTriesRules = false;  ///< See `loadThroughPython`.
};

/// Runs the user's passes on graphs, and times graphs. The process is kept for the next request,
/// unless something went wrong with it.
class PythonServer {
public:
    /// The result's history starts at `graph`, and is at its last step. An exception in the pass
    /// is among its remarks.
    RecordedGraph run(const PassRequest& request, Graph graph, const OutputListener& listener,
                      const std::stop_token& stop);
    /// Sends a `graph` record and a request about it. Returns the records of the answer.
    std::vector<std::string> ask(const Command& interpreter, const std::string& graph,
                                 const std::string& order, const OutputListener& listener,
                                 const std::stop_token& stop);

private:
    Command interpreter_;
    std::unique_ptr<ChildProcess> child_;
};

}  // namespace fxlens
