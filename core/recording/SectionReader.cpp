#include "core/recording/SectionReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/recording/Facts.h"
#include "core/recording/FindingsReader.h"
#include "core/recording/PublicCommand.h"

namespace fxlens::records {
namespace {

/// Deeper ones are shown beside their parents.
constexpr std::size_t kMaxPassDepth = 32;

[[noreturn]] void refuse(const std::string& cause) { throw std::invalid_argument(cause); }

/// A string or a number, as text.
std::string labelAt(const Record& record, const char* key) {
    const Record* label = optionalAt(record, key);
    return label && label->is_number() ? std::to_string(label->get<std::int64_t>())
                                       : stringAt(record, key);
}

std::size_t countAt(const Record& record, const char* key) {
    const Record* count = optionalAt(record, key);
    return count ? numberOf(*count) : 0;
}

std::vector<NodeId> nodesOf(const Record* list) {
    std::vector<NodeId> nodes;
    if (list) std::ranges::transform(listOf(*list), std::back_inserter(nodes), idOf<NodeId>);
    return nodes;
}

StepId stateOf(const Record& number, const History& history) {
    if (numberOf(number) >= history.size())
        refuse(fmt::format("there is no state {} yet", numberOf(number)));
    return idOf<StepId>(number);
}

GraphTitle titleIn(const Record& graph) {
    return {labelAt(graph, "compile"), stringAt(graph, "function"),   stringAt(graph, "source"),
            stringAt(graph, "broke"),  stringAt(graph, "recompiled"), stringAt(graph, "piece"),
            stringAt(graph, "variant")};
}

void noteSources(const Record& node, RecordedGraph& graph) {
    if (node.size() > 8 && !node[8].is_null())
        graph.cameFrom[idOf<NodeId>(node[0])] = nodesOf(&node[8]);
}

void noteRule(RecordedGraph& graph, std::size_t pass,
              const std::shared_ptr<const RecordedRule>& rule) {
    if (pass != kNoPass && std::ranges::count(graph.passes[pass].rules, rule) == 0)
        graph.passes[pass].rules.push_back(rule);
}

/// Misses name nodes as they were called at that moment, which only the walk back can tell.
void nameMisses(RecordedGraph& graph) {
    std::vector<RecordedMiss*> latestFirst;
    latestFirst.reserve(graph.misses.size());
    for (RecordedMiss& miss : graph.misses)
        if (miss.anchorName.empty()) latestFirst.push_back(&miss);
    std::ranges::sort(latestFirst, std::greater(), &RecordedMiss::after);
    for (RecordedMiss* miss : latestFirst) {
        graph.history.goTo(miss->after);
        miss->anchorName = graph.history.graph()[miss->anchor].name;
        miss->nodeName = graph.history.graph()[miss->node].name;
    }
}

void tellFacts(GraphInFile& read) {
    if (std::exchange(read.hasNewFacts, false))
        read.graph->history = withFacts(read.graph->history, read.facts);
}

}  // namespace

SectionReader::SectionReader(const Record& header, std::string_view line, IdBudget& budget,
                             MemoryBudget& memory)
    : budget_(budget), decoder_(memory) {
    const std::size_t version = countAt(header, "version");
    if (version == 0) refuse("the header has no version");
    if (version > kFormatVersion)
        refuse(
            fmt::format("the file is of format version {}, and this fxlens reads up to {}; "
                        "open it with a newer fxlens",
                        version, kFormatVersion));
    ofRun_ = stringAt(header, "kind") != "workspace";
    rank = labelAt(header, "rank");
    process = labelAt(header, "pid");
    awaitsClose_ = flagAt(header, "closes");
    section_->interpreter = stringAt(header, "interpreter");
    section_->text.append(withPublicCommand(line)) += '\n';
}

void SectionReader::assume(Graph graph) { start({History(std::move(graph))}, 1, {}); }

void SectionReader::add(const Record& record, std::string_view line, int lineNumber) {
    const std::string type = stringAt(record, "type");
    try {
        dispatch(type, record, lineNumber);
    } catch (const Record::exception& error) {
        const std::string_view text = error.what();
        refuse(fmt::format("the {} record is malformed: {}", abbreviated(type, 20),
                           abbreviated(text.substr(text.find("] ") + 2), 200)));
    } catch (const std::logic_error& error) {
        refuse(fmt::format("the {} record does not fit: {}", abbreviated(type, 20), error.what()));
    }
    const Record* about = optionalAt(record, "graph");
    const auto place = about && about->is_number_unsigned()
                           ? graphPlaces_.find(about->get<std::size_t>())
                           : graphPlaces_.end();
    const bool leftOut = place != graphPlaces_.end() && graphs[place->second].stuck;
    if (type != "state" && !leftOut) section_->text.append(line) += '\n';
}

void SectionReader::noteCutOff(const std::string& cause) {
    if (cause.empty() || !cutOff().empty()) return;
    section_->cutOff = cause;
    // A workspace keeps neither a torn line nor the command's exit.
    section_->text.append(jsonLine({{"type", "cut_off"}, {"text", cause}})) += '\n';
}

void SectionReader::finish(const std::string& file) {
    section_->file = file;
    for (const GraphInFile& read : graphs)
        for (const RecordedPass& pass : std::views::reverse(read.graph->passes))
            if (!pass.seconds)
                noteCutOff("the recording is cut off in the pass " + pass.name.text());
    if (awaitsClose_) noteCutOff("the recording is cut off");
    for (GraphInFile& read : graphs) {
        RecordedGraph& graph = *read.graph;
        tellFacts(read);
        const StepId tip = read.tip == StepId::None ? graph.history.current() : read.tip;
        nameMisses(graph);
        prepareRules(graph);
        if (graph.history.size() > graph.steps + 1) {
            // The way last taken down the tree is the one that redo follows.
            graph.history.goTo(StepId::Start);
            graph.history.goTo(tip);
        }
        graph.history.goTo(read.current);
    }
}

RecordedGraph SectionReader::soFar(GraphInFile& read) {
    tellFacts(read);
    nameMisses(*read.graph);
    read.graph->history.goTo(static_cast<StepId>(read.graph->steps));
    RecordedGraph copy = *read.graph;
    prepareRules(copy);
    return copy;
}

void SectionReader::dispatch(const std::string& type, const Record& record, int lineNumber) {
    if (type == "shared") return decoder_.addShared(record);
    if (type == "nodes") return addNodes(record);
    if (type == "graph") return addGraph(record, lineNumber);
    if (type == "rule") return addRule(record);
    if (type == "end") return endPass(record);
    if (type == "exit") return addExit(record);
    if (type == "close") awaitsClose_ = false;
    if (type == "cut_off") section_->cutOff = stringAt(record, "text");
    if (type == "checking") {
        section_->checked = true;
        section_->checkedTracing = flagAt(record, "tracing");
    }
    const bool remark = type == "error" || type == "note", finding = isFinding(type);
    if (!remark && !finding && type != "step" && type != "pass" && type != "miss" &&
        type != "state" && type != "facts")
        return;
    if (remark && !optionalAt(record, "graph")) return addRemark(record, type == "error", nullptr);

    const auto place = graphPlaces_.find(numberOf(record.at("graph")));
    if (place == graphPlaces_.end()) refuse("its graph is not in the file");
    GraphInFile& target = graphs[place->second];
    if (remark) return addRemark(record, type == "error", &target);
    if (type == "facts" && flagAt(record, "pattern")) target.graph->isPattern = true;
    if (type == "state") return addState(record, target);
    if (type == "facts") {
        target.hasNewFacts = true;
        return declareFacts(record, target.facts);
    }
    if (target.stuck) return;
    if (finding) return addFinding(type, record, decoder_, *target.graph);
    if (type == "step") return addStep(record, target);
    type == "pass" ? addPass(record, target) : addMiss(record, *target.graph);
}

void SectionReader::addNodes(const Record& record) {
    const auto subgraph = idOf<SubgraphId>(record.at("subgraph"));
    for (const Record& node : listOf(record.at("nodes")))
        earlyNodes_[subgraph].emplace_back(edit::InsertNode{idOf<NodeId>(node.at(0)), subgraph,
                                                            NodeId::None, decoder_.node(node)});
}

void SectionReader::addGraph(const Record& record, int lineNumber) {
    const std::size_t id = numberOf(record.at("id"));
    if (graphPlaces_.contains(id)) refuse("its id is taken");
    const std::vector<Record>& subgraphs = listOf(record.at("subgraphs"));
    if (subgraphs.empty() || numberOf(subgraphs[0].at("id")) != 0) refuse("it has no subgraph 0");
    Edits insertions;
    insertions.reserve(subgraphs[0].at("nodes").size());
    for (const Record& body : subgraphs) {
        const auto subgraph = idOf<SubgraphId>(body.at("id"));
        if (&body != subgraphs.data())
            insertions.emplace_back(
                edit::InsertSubgraph{subgraph, static_cast<SubgraphId>(countAt(body, "parent")),
                                     stringAt(body, "name")});
        if (auto early = earlyNodes_.extract(subgraph))
            std::ranges::move(early.mapped(), std::back_inserter(insertions));
        for (const Record& node : listOf(body.at("nodes")))
            insertions.emplace_back(edit::InsertNode{idOf<NodeId>(node.at(0)), subgraph,
                                                     NodeId::None, decoder_.node(node)});
    }
    if (!earlyNodes_.empty()) refuse("the nodes before it are for a subgraph that it lacks");
    if (const Record* bindings = optionalAt(record, "bindings"))
        for (const auto& [symbol, size] : bindings->get<Bindings>())
            insertions.emplace_back(edit::BindSymbol{symbol, size});

    const std::string className = stringAt(subgraphs[0], "name");
    RecordedGraph graph{.history = History(graphOf(className, std::move(insertions), budget_)),
                        .id = id,
                        .name = optionalAt(record, "name") ? stringAt(record, "name") : className,
                        .title = titleIn(record)};
    if (const Record* hints = optionalAt(record, "hints"); hints && hints->is_object())
        for (const auto& hint : hints->items())
            if (hint.value().is_number_integer())
                graph.hints[hint.key()] = hint.value().get<std::int64_t>();
    if (const Record* from = optionalAt(record, "from"))
        graph.derivedFrom = {numberOf(from->at("graph")),
                             static_cast<StepId>(countAt(*from, "after"))};
    for (const Record& body : subgraphs)
        for (const Record& node : listOf(body.at("nodes"))) noteSources(node, graph);
    start(std::move(graph), lineNumber, labelAt(record, "compile"));
}

void SectionReader::addStep(const Record& record, GraphInFile& target) {
    target.stuck = true;
    RecordedGraph& graph = *target.graph;
    const Record* anchor = optionalAt(record, "anchor");
    Step step{.cause = {.pass = decoder_.textAt(record, "pass"),
                        .rule = decoder_.textAt(record, "rule"),
                        .anchor = anchor ? idOf<NodeId>(*anchor) : NodeId::None,
                        .matched = nodesOf(optionalAt(record, "matched")),
                        .reason = stringAt(record, "reason"),
                        .skipped = flagAt(record, "skipped"),
                        .stage = decoder_.textAt(record, "stage"),
                        .source = decoder_.textAt(record, "source"),
                        .byDesign = decoder_.textAt(record, "by_design")}};
    step.edits.reserve(listOf(record.at("edits")).size());
    for (const Record& edit : listOf(record.at("edits"))) step.edits.push_back(decoder_.edit(edit));
    // A damaged pass or rule record has been reported, and need not cost the steps too.
    const std::size_t pass = passAt(record, "in", graph);
    const Record* definition = optionalAt(record, "definition");
    const auto rule = definition ? ruleNumbered(*definition) : nullptr;
    const Record* parent = optionalAt(record, "parent");
    const std::size_t nth = countAt(record, "nth");
    const std::size_t previous = graph.history.size() - 1;

    records::addStep(graph.history, parent ? idOf<StepId>(*parent) : static_cast<StepId>(previous),
                     std::move(step), budget_);
    target.stuck = false;
    if (!ofRun_ || parent || previous != graph.steps) return;
    ++graph.steps;
    graph.passOfStep.push_back(pass);
    graph.ruleOfStep.push_back(rule);
    graph.nthOfStep.push_back(nth);
    if (rule) noteRule(graph, pass, rule);
}

void SectionReader::addPass(const Record& record, GraphInFile& target) {
    RecordedGraph& graph = *target.graph;
    RecordedPass pass{.name = decoder_.textAt(record, "name"),
                      .slot = decoder_.textAt(record, "slot"),
                      .stage = decoder_.textAt(record, "stage"),
                      .source = decoder_.textAt(record, "source"),
                      .parent = passAt(record, "parent", graph),
                      .start = static_cast<StepId>(graph.steps)};
    pass.builtin = flagAt(record, "builtin");
    pass.nth = countAt(record, "nth");
    if (const auto body = static_cast<SubgraphId>(countAt(record, "subgraph"));
        body != SubgraphId::Root && graph.history.graph().contains(body))
        pass.subgraph = graph.history.graph().name(body);
    std::size_t depth = 0;
    for (std::size_t at = pass.parent; at != kNoPass; at = graph.passes[at].parent) ++depth;
    if (depth == kMaxPassDepth) pass.parent = graph.passes[pass.parent].parent;
    if (const Record* rules = optionalAt(record, "rules"))
        for (const Record& id : listOf(*rules))
            if (auto rule = ruleNumbered(id)) pass.rules.push_back(std::move(rule));
    const PassPlace place{graphPlaces_.at(graph.id), graph.passes.size()};
    if (!passPlaces_.emplace(numberOf(record.at("id")), place).second) refuse("its id is taken");
    graph.passes.push_back(std::move(pass));
}

void SectionReader::endPass(const Record& record) {
    const auto place = passPlaces_.find(numberOf(record.at("pass")));
    if (place == passPlaces_.end()) return;
    RecordedGraph& graph = *graphs[place->second.graph].graph;
    RecordedPass& pass = graph.passes[place->second.pass];
    pass.seconds = record.at("seconds").get<double>();
    pass.omittedMisses = countAt(record, "omitted");
    pass.end = static_cast<StepId>(graph.steps);
}

void SectionReader::addRule(const Record& record) {
    const Record* parts = optionalAt(record, "pattern");
    const Record* check = optionalAt(record, "check");
    rules_[numberOf(record.at("id"))] = std::make_shared<const RecordedRule>(
        RecordedRule{.name = decoder_.textAt(record, "name"),
                     .builtin = flagAt(record, "builtin"),
                     .pattern = parts ? patternOf(*parts) : nullptr,
                     .source = stringAt(record, "source"),
                     .code = stringAt(record, "code"),
                     .checkSource = check ? stringAt(*check, "source") : "",
                     .checkCode = check ? stringAt(*check, "code") : ""});
}

void SectionReader::addMiss(const Record& record, RecordedGraph& graph) {
    const Record* node = optionalAt(record, "node");
    const Record* second = optionalAt(record, "second");
    RecordedMiss miss{.rule = ruleNumbered(record.at("definition")),
                      .after = stateOf(record.at("after"), graph.history),
                      .pass = passAt(record, "in", graph),
                      .anchor = idOf<NodeId>(record.at("anchor")),
                      .node = idOf<NodeId>(node ? *node : record.at("anchor")),
                      .message = stringAt(record, "message"),
                      .reason = decoder_.textAt(record, "reason"),
                      .source = decoder_.textAt(record, "source"),
                      .fitted = countAt(record, "fitted"),
                      .total = countAt(record, "total"),
                      .culprits = nodesOf(optionalAt(record, "culprits")),
                      .second = second ? patternOf(*second) : nullptr};
    const auto isUnknown = [&](NodeId id) {
        return indexOf(id) >= graph.history.graph().idLimit();
    };
    if (!miss.rule) refuse("its rule is not in the file");
    if (isUnknown(miss.anchor) || isUnknown(miss.node)) refuse("its node is not in the graph");
    std::erase_if(miss.culprits, isUnknown);
    miss.fitted = std::min(miss.fitted, miss.total);
    noteRule(graph, miss.pass, miss.rule);
    graph.misses.push_back(std::move(miss));
}

void SectionReader::addRemark(const Record& record, bool isError, GraphInFile* target) {
    Remark remark{.isError = isError,
                  .kind = stringAt(record, isError ? "exception" : "kind"),
                  .text = stringAt(record, isError ? "message" : "text"),
                  .traceback = stringAt(record, "traceback"),
                  .source = stringAt(record, "source"),
                  .compile = labelAt(record, "compile")};
    if (!target) return remarks.push_back(std::move(remark));
    RecordedGraph& graph = *target->graph;
    const std::size_t after = optionalAt(record, "after") ? countAt(record, "after") : graph.steps;
    remark.after = static_cast<StepId>(std::min(after, graph.steps));
    remark.pass = passAt(record, "in", graph);
    graph.remarks.push_back(std::move(remark));
}

void SectionReader::addExit(const Record& record) {
    const std::string signal = labelAt(record, "signal"), status = labelAt(record, "status");
    if (!signal.empty()) {
        remarks.push_back({.kind = "exit", .text = "Ended by signal " + signal});
        noteCutOff("the recording is cut off, as the command was ended by signal " + signal);
    } else if (status != "0") {
        remarks.push_back({.kind = "exit", .text = "Exit status " + status});
    }
}

void SectionReader::addState(const Record& record, GraphInFile& target) {
    RecordedGraph& graph = *target.graph;
    const auto stateAt = [&](const char* key) {
        return static_cast<StepId>(std::min(countAt(record, key), graph.history.size() - 1));
    };
    target.closed = flagAt(record, "closed");
    target.current = stateAt("current");
    if (optionalAt(record, "tip")) target.tip = stateAt("tip");
    target.file = stringAt(record, "file");
    target.caveat = stringAt(record, "caveat");
    if (const Record* group = optionalAt(record, "group")) {
        target.group = group->get<std::vector<std::string>>();
        target.group->resize(std::min<std::size_t>(target.group->size(), 64));
    }
    if (optionalAt(record, "name")) graph.name = stringAt(record, "name");
    graph.wasShown = flagAt(record, "shown");
    graph.state = record.dump();
}

void SectionReader::start(RecordedGraph graph, int lineNumber, std::string compile) {
    graph.section = section_;
    section_->graphs.push_back(graph.id);
    graphPlaces_[graph.id] = graphs.size();
    graphs.push_back(
        {std::make_shared<RecordedGraph>(std::move(graph)), lineNumber, std::move(compile)});
}

std::size_t SectionReader::passAt(const Record& record, const char* key,
                                  const RecordedGraph& graph) const {
    const Record* id = optionalAt(record, key);
    const auto place = id ? passPlaces_.find(numberOf(*id)) : passPlaces_.end();
    return place != passPlaces_.end() && graphs[place->second.graph].graph.get() == &graph
               ? place->second.pass
               : kNoPass;
}

std::shared_ptr<const RecordedRule> SectionReader::ruleNumbered(const Record& id) const {
    const auto found = rules_.find(numberOf(id));
    return found == rules_.end() ? nullptr : found->second;
}

}  // namespace fxlens::records
