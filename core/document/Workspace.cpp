#include "core/document/Workspace.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "core/base/Files.h"
#include "core/base/Json.h"
#include "core/document/AnyFile.h"
#include "core/document/inspect/Kernels.h"
#include "core/document/profile/KeptJson.h"
#include "core/recording/RecordWriter.h"
#include "core/recording/Recording.h"
#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

/// Of the graphs in long logs that nobody has looked at.
constexpr std::size_t kMaxPackedNodes = 100'000;
constexpr std::array<std::string_view, 6> kBreakpointKinds{"rule", "operator", "node",
                                                           "pass", "stage",    "named"};

Json toolsJson(const ToolState& tools) {
    Json json = Json::object();
    for (const auto& [name, text] : tools)
        if (Json value = Json::parse(text, nullptr, false); !value.is_discarded())
            json[name] = std::move(value);
    return json;
}

ToolState toolsIn(const Json& record) {
    ToolState tools;
    if (record.contains("tools") && record["tools"].is_object())
        for (const auto& tool : record["tools"].items()) tools[tool.key()] = jsonLine(tool.value());
    return tools;
}

Json reportJson(const gpu::Report& report) { return Json::parse(gpu::encode(gpu::Event(report))); }

std::optional<gpu::Report> reportIn(const Json& json) {
    auto event = gpu::decodeEvent(jsonLine(json));
    auto* report = event ? std::get_if<gpu::Report>(&*event) : nullptr;
    return report ? std::optional(std::move(*report)) : std::nullopt;
}

/// Equal GEMMs share one state, and are ranked together for that.
Json profilesJson(const OpenGraph& graph) {
    Json profiles = Json::array();
    std::map<const ProfileState*, std::size_t> places;
    for (const auto& [node, state] : graph.profiles) {
        if (!state->report && state->sweep.empty()) continue;
        if (const auto [place, isNew] = places.emplace(state.get(), profiles.size()); !isNew) {
            profiles[place->second]["equal"].push_back(indexOf(node));
            continue;
        }
        Json sweep = Json::array();
        for (const auto& [m, report] : state->sweep)
            sweep.push_back({{"m", m}, {"report", reportJson(report)}});
        profiles.push_back({{"node", indexOf(node)},
                            {"edited", state->edited},
                            {"cuda", state->cuda},
                            {"report", state->report ? reportJson(*state->report) : Json()},
                            {"sweep", std::move(sweep)}});
    }
    return profiles;
}

Json breakpointsJson(const Stepper& stepper) {
    Json list = Json::array();
    for (const Breakpoint& breakpoint : stepper.breakpoints())
        list.push_back(
            {{"kind", kBreakpointKinds.at(indexOf(breakpoint.kind))},
             {"name", breakpoint.name.text()},
             {"node", breakpoint.node == NodeId::None ? Json() : Json(indexOf(breakpoint.node))}});
    return list;
}

void addUsersState(Json& state, const OpenGraph& graph) {
    const Stepper& stepper = graph.stepper();
    const std::vector<StepId> line = stepper.history().line();
    state["current"] = indexOf(stepper.history().current());
    state["tip"] = line.empty() ? 0 : indexOf(line.back());
    const Pipeline* passes = stepper.source().chosenPasses();
    state["replaying"] = passes == nullptr;
    if (passes && isBuiltIn(*passes)) state["pipeline"] = pipelineText(*passes);
    state["breakpoints"] = breakpointsJson(stepper);
    state["profiles"] = profilesJson(graph);
    state["tools"] = toolsJson(graph.toolState);
}

/// None unless the graph has, or once had, such a node.
NodeId nodeIn(const Json& id, const Graph& graph) {
    if (!id.is_number_unsigned() || id.get<std::size_t>() >= graph.idLimit()) return NodeId::None;
    const auto node = static_cast<NodeId>(id.get<std::size_t>());
    return graph.subgraphOf(node) == SubgraphId::None ? NodeId::None : node;
}

void restoreBreakpoint(const Json& json, Stepper& stepper) {
    const auto* kind = std::ranges::find(kBreakpointKinds, json.at("kind").get<std::string>());
    if (kind != kBreakpointKinds.end())
        stepper.toggle({static_cast<Breakpoint::Kind>(kind - kBreakpointKinds.begin()),
                        json.at("name").get<std::string>(),
                        nodeIn(json.value("node", Json()), stepper.graph())});
}

void restoreProfile(const Json& json, OpenGraph& graph) {
    const auto state = std::make_shared<ProfileState>(
        ProfileState{.edited = json.value("edited", false),
                     .cuda = json.value("cuda", ""),
                     .report = reportIn(json.value("report", Json()))});
    for (const Json& point : json.value("sweep", Json::array()))
        if (auto report = reportIn(point.at("report")))
            state->sweep[point.at("m").get<std::int64_t>()] = std::move(*report);
    Json nodes = json.value("equal", Json::array());
    nodes.push_back(json.at("node"));
    for (const Json& id : nodes)
        if (const NodeId node = nodeIn(id, graph.stepper().graph()); node != NodeId::None)
            graph.profiles[node] = state;
}

void restorePipeline(const Json& state, Stepper& stepper) {
    if (state.value("replaying", true)) return;
    const std::string names = state.value("pipeline", pipelineText(cleanupPipeline()));
    stepper.setPipeline(names.empty() ? Pipeline() : parsePipeline(names));
}

/// One malformed item must not cost the user the others.
bool tryTo(const std::function<void()>& restore) {
    try {
        restore();
        return true;
    } catch (const Json::exception&) {
        return false;
    } catch (const std::invalid_argument&) {
        return false;
    }
}

std::size_t markOf(const OpenGraph& graph) {
    const auto& recorded = graph.stepper().recorded();  // which grows in a live compile
    std::size_t mark = graph.history().size() - (recorded ? recorded->steps : 0);
    for (const auto& [node, state] : graph.profiles) {
        if (state->report) mark = 31 * mark + std::hash<double>{}(state->report->fused.median);
        for (const auto& [m, report] : state->sweep)
            mark = 31 * mark + std::hash<double>{}(report.fused.median);
    }
    for (const char* tool : {kBaselinesTool, kModelRunTool})
        if (const auto kept = graph.toolState.find(tool); kept != graph.toolState.end())
            mark = 31 * mark + std::hash<std::string>{}(kept->second);
    return mark;
}

bool isAsRead(const OpenGraph& graph) {
    const auto& recorded = graph.stepper().recorded();
    return recorded && graph.history().size() == recorded->history.size() && graph.profiles.empty();
}

std::string kernelRecords(const RunFindings& run) {
    std::string text;
    for (std::size_t at = 0; at < run.kernels.size(); ++at) {
        const RecordedKernel& kernel = run.kernels[at];
        Json nodes = Json::array();
        for (const NodeId id : kernel.nodes) nodes.push_back(indexOf(id));
        text += jsonLine({{"type", "kernel"},
                          {"graph", 0},
                          {"id", at},
                          {"name", kernel.name.text()},
                          {"nodes", std::move(nodes)},
                          {"source", kernel.source.empty() ? Json() : Json(kernel.source.text())}});
        text += '\n';
    }
    return text;
}

bool holdsWorkspace(const OpenFile& file) {
    const auto& first = file.entries.front().recorded;
    return first && first->workspace && first->section->file == file.path;
}

}  // namespace

struct WorkspaceCopy::Part {
    struct NewStep {
        StepId parent;
        Cause cause;
        Edits edits;
    };

    /// Its section has the graph and its earlier steps. Without one, `graph` gives the start.
    std::shared_ptr<const RecordedGraph> recorded;
    std::function<Graph(const Progress&)> graph;
    std::shared_ptr<const KernelCalls> kernels;
    std::vector<NewStep> steps;
    Json state;

    Part(const GraphEntry& entry, const OpenGraph* open)
        : graph(entry.unpack), kernels(entry.kernels) {
        if (open) recorded = open->stepper().recorded();
        // A live compile has no text yet, so its steps are written like the user's.
        if (recorded && recorded->section->text.empty()) recorded = nullptr;
        state = {{"type", "state"},      {"graph", id()},      {"name", entry.name},
                 {"group", entry.group}, {"file", entry.file}, {"caveat", entry.caveat}};
        if (!open) return;
        const History& history = open->history();
        for (std::size_t at = recorded ? recorded->history.size() : 1; at < history.size(); ++at) {
            const auto step = static_cast<StepId>(at);
            steps.push_back(
                {history.parent(step), history.step(step).cause, history.step(step).edits});
        }
        if (!recorded)
            graph = [now = history.graph(),
                     back = history.route(history.current(), StepId::Start)](const Progress&) {
                Graph start = now;
                replay(start, back);
                return start;
            };
        addUsersState(state, *open);
    }

    std::size_t id() const { return recorded ? recorded->id : 0; }

    void appendStepsAndState(std::string& text) const {
        for (const NewStep& step : steps)
            text += records::stepRecord(id(), step.parent, step.cause, step.edits);
        text.append(jsonLine(state)) += '\n';
    }
};

WorkspaceCopy::WorkspaceCopy(Document& document) : tools_(document.toolState()) {
    std::size_t packedNodes = 0;
    for (const OpenFile& file : document.files()) {
        const bool named = document.files().size() > 1 && !workspaceStateOf(file);
        for (std::size_t at = 0; at < file.entries.size(); ++at) {
            const OpenGraph* open = file.graphs[at].get();
            if (!open) packedNodes += file.entries[at].nodes;
            if (!open && packedNodes > kMaxPackedNodes) {
                ++leftOut_;
                continue;
            }
            const auto part = std::make_shared<Part>(file.entries[at], open);
            Json& group = part->state["group"];
            if (named)
                group.insert(group.begin(), std::filesystem::path(file.path).filename().string());
            if (open == &document.shown()) {
                part->state["shown"] = true;
                part->state["subgraph"] = indexOf(document.subgraph());
                if (document.selection() != NodeId::None)
                    part->state["selected"] = indexOf(document.selection());
            }
            parts_.push_back(part);
        }
    }
}

std::string WorkspaceCopy::text(const Progress& progress) const {
    const std::string header = records::headerRecord("workspace");
    std::map<const Section*, std::vector<const Part*>> unwritten;
    for (const auto& part : parts_)
        if (part->recorded) unwritten[part->recorded->section.get()].push_back(part.get());
    std::string text = header;
    for (std::size_t at = 0; at < parts_.size(); ++at) {
        progress.report(at, parts_.size());
        const Part& part = *parts_[at];
        if (!part.recorded) {
            if (at > 0) text += header;
            const Graph graph = part.graph({progress.stop});
            text += records::graphRecords(graph, part.state.at("name"));
            if (part.kernels) text += kernelRecords(findingsOf(*part.kernels, graph));
            part.appendStepsAndState(text);
            continue;
        }
        const auto section = unwritten.extract(part.recorded->section.get());
        if (!section) continue;
        text += section.key()->text;
        std::set<std::size_t> closed(section.key()->graphs.begin(), section.key()->graphs.end());
        for (const Part* member : section.mapped()) {
            member->appendStepsAndState(text);
            closed.erase(member->id());
        }
        for (const std::size_t id : closed)
            text.append(jsonLine({{"type", "state"}, {"graph", id}, {"closed", true}})) += '\n';
    }
    return text.append(jsonLine({{"type", "workspace"}, {"tools", toolsJson(tools_)}})) += '\n';
}

std::vector<Diagnostic> WorkspaceCopy::save(const std::string& path, const Progress& progress,
                                            const std::optional<DiskState>& expected) const {
    const std::string bytes = text(progress);
    std::vector<Diagnostic> problems;
    try {
        problems = openAnyBytes(path, bytes, {progress.stop}).problems;
    } catch (const InputError& error) {
        throw std::runtime_error(std::string("it would not open again, as ") + error.what());
    }
    if (expected && WorkspaceFile{path, *expected}.hasOthersWork())
        throw std::runtime_error("another window or program has just changed " + path);
    writeFile(path, bytes);
    return problems;
}

std::shared_ptr<OpenGraph> restoredGraph(const std::shared_ptr<const RecordedGraph>& recorded) {
    const Json state = recorded->state.empty() ? Json::object() : Json::parse(recorded->state);
    Stepper stepper(recorded);
    tryTo([&] { restorePipeline(state, stepper); });
    for (const Json& breakpoint : state.value("breakpoints", Json::array()))
        tryTo([&] { restoreBreakpoint(breakpoint, stepper); });
    auto graph = std::make_shared<OpenGraph>(std::move(stepper));
    graph->toolState = toolsIn(state);
    graph->run = {recorded, &recorded->run};
    for (const Json& profile : state.value("profiles", Json::array()))
        tryTo([&] { restoreProfile(profile, *graph); });
    return graph;
}

void restorePlace(Document& document) {
    const auto& recorded = document.stepper().recorded();
    if (!recorded || !recorded->wasShown) return;
    const Json state = Json::parse(recorded->state);
    const Graph& graph = document.graph();
    tryTo([&] {
        const auto subgraph = static_cast<SubgraphId>(state.value("subgraph", 0U));
        const OpenFile& file = document.shownFile();
        if (graph.contains(subgraph) && file.graphs[file.first].get() == &document.shown())
            document.show(file.graphs[file.first], subgraph);
    });
    if (const NodeId node = nodeIn(state.value("selected", Json()), graph); graph.contains(node))
        document.select(node);
}

std::size_t settingsMarkOf(Document& document) {
    std::string settings = jsonLine(toolsJson(document.toolState()));
    for (const OpenFile& file : document.files())
        for (const auto& graph : file.graphs)
            if (graph && !graph->stepper().breakpoints().empty())
                settings += jsonLine(breakpointsJson(graph->stepper()));
    return std::hash<std::string>{}(settings);
}

std::optional<ToolState> workspaceStateOf(const OpenFile& file) {
    if (!holdsWorkspace(file)) return std::nullopt;
    return toolsIn(Json::parse(*file.entries.front().recorded->workspace));
}

UnsavedWork::Marks UnsavedWork::marksOf(const Document& document) {
    Marks marks;
    for (const OpenFile& file : document.files())
        for (const auto& graph : file.graphs)
            if (graph) marks[graph] = markOf(*graph);
    return marks;
}

void UnsavedWork::noteOpened(const Document& document) {
    std::erase_if(saved_, [](const auto& entry) { return entry.first.expired(); });
    for (const OpenFile& file : document.files()) {
        const bool isWorkspace = file.disk.stamp != 0 && holdsWorkspace(file);
        const auto holder =
            isWorkspace ? std::make_shared<WorkspaceFile>(WorkspaceFile{file.path, file.disk})
                        : nullptr;
        for (const auto& graph : file.graphs) {
            if (!graph) continue;
            const Saved now{file.path == kUnsavedRecording ? 0 : markOf(*graph), holder};
            const auto [saved, isNew] = saved_.emplace(graph, now);
            // A reload keeps such a graph only if the file still has it.
            if (!isNew && holder && isAsRead(*graph) && saved->second.file &&
                saved->second.file->path == file.path)
                saved->second = now;
        }
    }
}

void UnsavedWork::noteSaved(const Marks& marks, const WorkspaceFile& file) {
    const auto holder = std::make_shared<const WorkspaceFile>(file);
    for (const auto& [graph, mark] : marks) saved_[graph] = {mark, holder};
}

void UnsavedWork::noteRecovered(const OpenFile& file) {
    for (const auto& graph : file.graphs)
        if (graph) saved_[graph] = {};
}

bool UnsavedWork::isIn(const OpenFile& file) const {
    std::set<const WorkspaceFile*> holders;
    for (const auto& graph : file.graphs) {
        const auto saved = saved_.find(graph);
        if (!graph || saved == saved_.end()) continue;
        if (saved->second.mark != markOf(*graph)) return true;
        if (saved->second.file) holders.insert(saved->second.file.get());
    }
    return !std::ranges::all_of(holders, &WorkspaceFile::isAsLeft);
}

bool UnsavedWork::isIn(const Document& document) const {
    return std::ranges::any_of(document.files(),
                               [this](const OpenFile& file) { return isIn(file); });
}

}  // namespace fxlens
