#include "core/recording/PythonServer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/Json.h"
#include "core/base/Progress.h"
#include "core/base/Strings.h"
#include "core/ops/meta/Metadata.h"
#include "core/recording/PythonPackage.h"
#include "core/recording/RecordWriter.h"
#include "core/recording/RecordingReader.h"

namespace fxlens {
namespace {

/// A queue or a pass may take any time; the user cancels.
constexpr std::chrono::hours kTimeout{24 * 365};
/// The server gives a recorded command 3 seconds to end, and then kills it.
constexpr std::chrono::seconds kRecordingGrace{5};
constexpr std::chrono::milliseconds kPassGrace{300}, kPoll{1};
constexpr std::size_t kMaxAnswerBytes = std::size_t{1} << 30;
constexpr const char* kBoot =
    "import json,sys;files=json.loads(sys.stdin.buffer.readline());exec(files['_serve/boot.py'])";

/// Without parsing the line, which may be long.
bool isOfType(std::string_view line, std::string_view type) {
    line = withoutPrefix(line, "{\"type\":");
    line = withoutPrefix(withoutPrefix(line, " "), "\"");
    return line.starts_with(type) && line.substr(type.size()).starts_with('"');
}

std::string textAt(const std::string& line, const char* key) {
    const Json record = Json::parse(line, nullptr, false);
    return record.contains(key) && record[key].is_string() ? record[key].get<std::string>() : "";
}

void sendRecord(ChildProcess& child, std::string_view record) {
    child.send(record.substr(0, record.size() - 1));
}

std::unique_ptr<ChildProcess> startServer(Command python, std::chrono::milliseconds grace,
                                          const OutputListener& listener,
                                          const std::stop_token& stop) {
    const bool throughShell = std::ranges::any_of(python, [](const std::string& word) {
        return std::filesystem::path(word).filename() == "ssh";
    });
    python.front() = withHome(python.front());
    python.emplace_back("-c");
    python.push_back(throughShell ? '"' + std::string(kBoot) + '"' : kBoot);
    auto child = std::make_unique<ChildProcess>(python, "Python", grace);
    Json files;
    for (const auto& [name, text] : embedded::pythonPackage()) files[std::string(name)] = text;
    child->send(jsonLine(files));
    for (std::string line; !isOfType(line = child->receive(kTimeout, stop), "ready");)
        if (!line.empty()) listener(line + '\n');
    return child;
}

/// Fake tensors need strides, offsets and storages, which a printed graph does not state.
Graph withWholeValues(const Graph& graph) {
    const auto isWhole = [&](NodeId id) {
        const Value& value = graph[id].stated;
        return value.tensor() ? value.tensor()->storage.has_value()
                              : value.isKnown() || graph[id].call.op != Op::CallFunction;
    };
    const bool whole = std::ranges::all_of(graph.subgraphs(), [&](SubgraphId subgraph) {
        return std::ranges::all_of(graph.nodes(subgraph), isWhole);
    });
    return whole ? graph : restated(graph, Metadata(graph));
}

/// The records up to `done`.
std::vector<std::string> answerOf(const std::function<std::string()>& nextLine,
                                  const OutputListener& listener) {
    std::vector<std::string> lines;
    std::size_t bytes = 0;
    for (std::string line; !isOfType(line = nextLine(), "done");) {
        if (isOfType(line, "output")) {
            listener(textAt(line, "text"));
        } else if (!line.starts_with('{')) {
            listener(line + '\n');
        } else {
            bytes += line.size();
            if (bytes > kMaxAnswerBytes) throw ProcessError("Python sent over 1 GiB, the limit");
            lines.push_back(std::move(line));
        }
    }
    return lines;
}

}  // namespace

OutputFile outputFor(const RecordRequest& request, const std::string& path) {
    std::vector<std::string> inputs;
    for (const std::string& word : request.command)
        for (const std::string& name : {word, word.substr(word.find('=') + 1)}) {
            const auto file = std::filesystem::path(withHome(request.directory)) / withHome(name);
            if (std::error_code absent; std::filesystem::is_regular_file(file, absent))
                inputs.push_back(file);
        }
    return {path, OutputFile::Kind::Recording, inputs};
}

bool isWorthKeeping(std::string_view text) {
    return contains(text, R"({"type":"graph")") ||
           contains(text, R"({"type":"note","kind":"cache_hit")");
}

void writeRecording(const OutputFile& output, std::string_view text) {
    if (output.holdsEarlier() && !isWorthKeeping(text))
        throw std::invalid_argument("nothing was recorded, so the earlier recording is kept");
    output.write(text);
}

std::vector<std::string> runCommand(const RecordRequest& request, const std::string& order,
                                    const OutputListener& listener, const std::stop_token& finish,
                                    const std::stop_token& stop, const Dialogue& dialogue) {
    std::stop_source either;
    const auto wake = [&either] { either.request_stop(); };
    const std::stop_callback onFinish(finish, wake), onStop(stop, wake);

    Command python = request.launcher;
    python.push_back(pythonFor(request.command));
    if (request.launcher.empty() && !request.directory.empty() && contains(python[0], "/"))
        python[0] = std::filesystem::path(withHome(request.directory)) / withHome(python[0]);
    const auto child =
        startServer(std::move(python), kRecordingGrace, listener, either.get_token());
    Json whole = Json::parse(order);
    whole.update(Json::parse(dialogue.keys));
    whole["command"] = request.command;
    if (!request.directory.empty()) whole["directory"] = request.directory;
    child->send(jsonLine(whole));

    bool finishing = false;
    const auto nextLine = [&] {
        for (;;) {
            if (stop.stop_requested()) throw Cancelled();
            if (finish.stop_requested() && !std::exchange(finishing, true))
                child->send(R"({"type":"stop"})");
            for (const std::string& line : dialogue.say()) child->send(line);
            if (auto line = child->tryReceive(kPoll, stop); line && !dialogue.hear(*line))
                return std::move(*line);
        }
    };
    return answerOf(nextLine, listener);
}

std::string recordRun(const RecordRequest& request, const OutputListener& listener,
                      const std::stop_token& finish, const std::stop_token& stop,
                      const Dialogue& dialogue) {
    Json order{{"type", "record"}};
    order.update(Json::parse(jsonOf(request.options)));
    const auto lines = runCommand(request, jsonLine(order), listener, finish, stop, dialogue);
    if (lines.empty() || !isOfType(lines.front(), "fxlens"))
        throw ProcessError("nothing was recorded" +
                           (lines.empty() ? "" : ": " + textAt(lines.back(), "message")));
    return joined(lines, "\n") + '\n';
}

std::vector<std::string> PythonServer::ask(const Command& interpreter, const std::string& graph,
                                           const std::string& order, const OutputListener& listener,
                                           const std::stop_token& stop) {
    // Any exception below ends the process, which might be in the middle of an answer.
    std::unique_ptr<ChildProcess> child = std::move(child_);
    if (!child || interpreter_ != interpreter)
        child = startServer(interpreter, kPassGrace, listener, stop);
    interpreter_ = interpreter;
    sendRecord(*child, records::headerRecord("message"));
    sendRecord(*child, graph);
    child->send(order);
    auto lines = answerOf([&] { return child->receive(kTimeout, stop); }, listener);
    child_ = std::move(child);
    return lines;
}

RecordedGraph PythonServer::run(const PassRequest& request, Graph graph,
                                const OutputListener& listener, const std::stop_token& stop) {
    std::size_t nextSubgraph = 0;
    for (const SubgraphId id : graph.subgraphs())
        nextSubgraph = std::max(nextSubgraph, indexOf(id) + 1);
    const auto lines =
        ask(request.interpreter,
            records::graphRecord(withWholeValues(graph), graph.name(), request.hints),
            jsonLine({{"type", request.onlyTriesRules ? "try_rules" : "run"},
                      {"file", request.file},
                      {"function", request.function},
                      {"source", request.source},
                      {"subgraph", indexOf(request.subgraph)},
                      {"next_node", graph.idLimit()},
                      {"next_subgraph", nextSubgraph}}),
            listener, stop);
    try {
        return readAnswer(std::move(graph), lines);
    } catch (const InputError& error) {
        throw ProcessError("Python's answer cannot be used: " + std::string(error.what()));
    }
}

}  // namespace fxlens
