#include "core/document/Workspace.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/passes/Passes.h"
#include "core/recording/RecordWriter.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

/// Of the graphs in long logs that nobody has looked at.
constexpr std::size_t kMaxPackedNodes = 200'000;
constexpr std::array<std::string_view, 3> kBreakpointKinds{"rule", "operator", "node"};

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

Json profilesJson(const OpenGraph& graph) {
    Json profiles = Json::array();
    for (const auto& [node, state] : graph.profiles) {
        if (!state->report && state->sweep.empty()) continue;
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

void addUsersState(Json& state, const OpenGraph& graph) {
    const Stepper& stepper = graph.stepper;
    const std::vector<StepId> line = stepper.history().line();
    state["current"] = indexOf(stepper.history().current());
    state["tip"] = line.empty() ? 0 : indexOf(line.back());
    state["replaying"] = stepper.isReplaying();
    if (!stepper.pipelineOwner())
        state["pipeline"] =
            joined(stepper.pipeline(), ",", [](const Pass* pass) { return pass->name.text(); });
    state["breakpoints"] = Json::array();
    for (const Breakpoint& breakpoint : stepper.breakpoints())
        state["breakpoints"].push_back(
            {{"kind", kBreakpointKinds.at(indexOf(breakpoint.kind))},
             {"name", breakpoint.name.text()},
             {"node", breakpoint.node == NodeId::None ? Json() : Json(indexOf(breakpoint.node))}});
    state["profiles"] = profilesJson(graph);
    state["tools"] = toolsJson(graph.toolState);
}

/// None unless the graph has, or once had, such a node.
NodeId nodeIn(const Json& object, const Graph& graph) {
    const Json node = object.value("node", Json());
    return node.is_number_unsigned() && node.get<std::size_t>() < graph.idLimit()
               ? static_cast<NodeId>(node.get<std::size_t>())
               : NodeId::None;
}

void restoreBreakpoint(const Json& json, Stepper& stepper) {
    const auto* kind = std::ranges::find(kBreakpointKinds, json.at("kind").get<std::string>());
    if (kind != kBreakpointKinds.end())
        stepper.toggle({static_cast<Breakpoint::Kind>(kind - kBreakpointKinds.begin()),
                        json.at("name").get<std::string>(), nodeIn(json, stepper.graph())});
}

void restoreProfile(const Json& json, OpenGraph& graph) {
    ProfileState state{.edited = json.value("edited", false),
                       .cuda = json.value("cuda", ""),
                       .report = reportIn(json.value("report", Json()))};
    for (const Json& point : json.value("sweep", Json::array()))
        if (auto report = reportIn(point.at("report")))
            state.sweep[point.at("m").get<std::int64_t>()] = std::move(*report);
    if (const NodeId node = nodeIn(json, graph.stepper.graph()); node != NodeId::None)
        graph.profiles[node] = std::make_shared<ProfileState>(std::move(state));
}

void restorePipeline(const Json& state, Stepper& stepper) {
    if (state.value("replaying", true)) return;
    const std::string names = state.value("pipeline", "");
    stepper.setPipeline(names.empty() ? cleanupPipeline() : parsePipeline(names));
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
    std::size_t mark = graph.stepper.history().size();
    for (const auto& [node, state] : graph.profiles) {
        if (state->report) mark = 31 * mark + std::hash<double>{}(state->report->fused.median);
        for (const auto& [m, report] : state->sweep)
            mark = 31 * mark + std::hash<double>{}(report.fused.median);
    }
    return mark;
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
    std::vector<NewStep> steps;
    Json state;

    Part(const GraphEntry& entry, const OpenGraph* open) : graph(entry.unpack) {
        if (open) recorded = open->stepper.recorded();
        state = {{"type", "state"},      {"graph", id()},      {"name", entry.name},
                 {"group", entry.group}, {"file", entry.file}, {"caveat", entry.caveat}};
        if (!open) return;
        const History& history = open->stepper.history();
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
            if (open == &document.shown()) part->state["shown"] = true;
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
            text += records::graphRecord(part.graph({progress.stop}), part.state.at("name"));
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

void restoreState(OpenGraph& graph) {
    const auto& recorded = graph.stepper.recorded();
    if (!recorded || recorded->state.empty()) return;
    const Json state = Json::parse(recorded->state);
    graph.toolState = toolsIn(state);
    tryTo([&] { restorePipeline(state, graph.stepper); });
    for (const Json& breakpoint : state.value("breakpoints", Json::array()))
        tryTo([&] { restoreBreakpoint(breakpoint, graph.stepper); });
    for (const Json& profile : state.value("profiles", Json::array()))
        tryTo([&] { restoreProfile(profile, graph); });
}

std::optional<ToolState> workspaceStateOf(const OpenFile& file) {
    const GraphEntry& first = file.entries.front();
    if (!first.recorded || !first.recorded->workspace || first.recorded->section->file != file.path)
        return std::nullopt;
    return toolsIn(Json::parse(*first.recorded->workspace));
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
    saved_.merge(marksOf(document));
}

void UnsavedWork::noteSaved(const Marks& marks) {
    for (const auto& [graph, mark] : marks) saved_[graph] = mark;
}

void UnsavedWork::noteRecovered(const OpenFile& file) {
    for (const auto& graph : file.graphs)
        if (graph) saved_[graph] = 0;
}

bool UnsavedWork::isIn(const OpenFile& file) const {
    return std::ranges::any_of(file.graphs, [this](const std::shared_ptr<OpenGraph>& graph) {
        const auto saved = saved_.find(graph);
        return graph && saved != saved_.end() && saved->second != markOf(*graph);
    });
}

bool UnsavedWork::isIn(const Document& document) const {
    return std::ranges::any_of(document.files(),
                               [this](const OpenFile& file) { return isIn(file); });
}

}  // namespace fxlens
