#include "core/readers/files/Catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/readers/files/ExcerptReader.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxGraphs = 200'000;
/// Graphs stay parsed until there are this many nodes.
constexpr std::size_t kReadyNodes = 20'000;
/// A graph of a few nodes with endless arguments counts as a large one.
constexpr std::size_t kMostBytesOfANode = 2000;
/// Parsing takes over ten times the text's size in memory, and each thread keeps its heap.
constexpr std::size_t kMaxBytesBeingParsed = 8 << 20;
constexpr std::size_t kMaxThreads = 6;
constexpr std::size_t kEntryBytes = 600;

GroupPath groupOf(const InputFile& input, const LogPlace& place) {
    GroupPath group = input.group;
    if (!place.rank.empty()) group.push_back("rank " + place.rank);
    if (!place.process.empty()) group.push_back("process " + place.process);
    if (!place.compileId.empty()) group.push_back("compilation " + place.compileId);
    return group;
}

GraphEntry entryOf(const InputFile& input, const Excerpt& excerpt, const Graph& graph,
                   std::string caveat) {
    const std::string& stage = excerpt.place.stage;
    // Inductor's stages have the same names in both halves of a training step.
    const bool backward = graph.find("tangents_1") != NodeId::None && stage != "Backward" &&
                          !stage.starts_with("Joint") && !stage.ends_with("joint");
    return {.group = groupOf(input, excerpt.place),
            .name = stage.empty() ? graph.name() : stage + (backward ? " (backward)" : ""),
            .file = input.name,
            .line = excerpt.line,
            .nodes = graph.size(),
            .fingerprint = std::hash<std::string>{}(excerpt.text),
            .caveat = std::move(caveat)};
}

}  // namespace

void Catalog::addExcerpt(const InputFile& input, Excerpt excerpt) {
    if (!isLong()) {
        try {
            std::string caveat;
            Graph graph = graphOf(excerpt, progress_, &caveat);
            addGraph(input, excerpt, std::move(graph), std::move(caveat));
        } catch (const InputError& error) {
            addProblem(input, excerpt.place, error);
        }
        return;
    }
    bytesBeingParsed_ += excerpt.text.size();
    while (!parsing_.empty() &&
           (parsing_.size() >= kMaxThreads || bytesBeingParsed_ > kMaxBytesBeingParsed))
        finishOldest();
    const auto shared = std::make_shared<const Excerpt>(std::move(excerpt));
    const auto parse = [input, shared, stop = progress_.stop, keep = !wanted_.only] {
        std::string caveat;
        const Graph graph = graphOf(*shared, {stop}, &caveat);
        GraphEntry entry = entryOf(input, *shared, graph, std::move(caveat));
        const PackedGraph kept = keep ? packed(*shared) : PackedGraph();
        entry.unpack = kept.unpack;
        return Parsed{std::move(entry), kept.bytes};
    };
    const bool large = shared->text.size() > kMaxBytesBeingParsed / 2;
    parsing_.push_back(
        {input, shared, std::async(large ? std::launch::deferred : std::launch::async, parse)});
}

void Catalog::addGraph(const InputFile& input, const Excerpt& source, Graph graph,
                       std::string caveat) {
    const std::size_t index = file().graphs.size();
    GraphEntry entry = entryOf(input, source, graph, std::move(caveat));
    nodes_ += std::max(graph.idLimit(), source.text.size() / kMostBytesOfANode);
    if (wanted_.only.value_or(index) == index)
        entry.ready = std::make_shared<Graph>(std::move(graph));
    append(std::move(entry), source.place.attempt);
}

void Catalog::addEntry(GraphEntry entry) {
    file();
    append(std::move(entry), 0);
}

void Catalog::addProblem(const InputFile& input, const LogPlace& place, const InputError& error) {
    file();
    appendProblem(input, place, error);
}

void Catalog::addCacheHit(const InputFile& input, const LogPlace& place) {
    const GroupPath group = groupOf(input, place);
    if (cacheHits_.size() == kMaxGraphs || !cacheHits_.insert(group).second) return;
    file_.gaps.push_back(
        {group, MissingGraph::Cause::CacheHit, "Cache hit",
         "PyTorch took this compilation from its cache, so Inductor's passes did not run and their "
         "stages are missing or replayed. Run again with TORCHINDUCTOR_FORCE_DISABLE_CACHES=1 to "
         "see them."});
}

GraphFile& Catalog::file() {
    while (!parsing_.empty()) finishOldest();
    return file_;
}

void Catalog::finishOldest() {
    Parsing oldest = std::move(parsing_.front());
    parsing_.pop_front();
    const Excerpt& excerpt = *oldest.excerpt;
    bytesBeingParsed_ -= excerpt.text.size();
    std::size_t packedBytes = 0;
    try {
        auto [entry, bytes] = oldest.parsed.get();
        packedBytes = bytes;
        if (wanted_.only == file_.graphs.size())
            entry.ready = std::make_shared<Graph>(graphOf(excerpt, progress_));
        append(std::move(entry), excerpt.place.attempt);
    } catch (const InputError& error) {
        appendProblem(oldest.input, excerpt.place, error);
    }
    countMemory(oldest.input, excerpt.line, packedBytes);
}

/// A graph that was only parsed leaves its names and comments behind.
void Catalog::countMemory(const InputFile& input, int line, std::size_t packedBytes) {
    const std::size_t before = std::exchange(bytesOfNames_, bytesOfAllNames());
    try {
        memory_.take(kEntryBytes + packedBytes + bytesOfNames_ - before);
    } catch (const InputError& error) {
        throw OverLimit{error.what(), input.depth == 0 ? line : 1};
    }
}

void Catalog::append(GraphEntry entry, int attempt) {
    const std::size_t index = file_.graphs.size();
    if (index == kMaxGraphs)
        throw OverLimit{fmt::format("there are over {} graphs, the limit", kMaxGraphs)};
    Attempt& latest = attempts_[entry.group];
    if (attempt > latest.number) {
        for (const std::size_t earlier : latest.entries) {
            file_.graphs[earlier].name += " (abandoned)";
            std::string& caveat = file_.graphs[earlier].caveat;
            caveat.append(caveat.empty() ? "" : " ")
                .append("Dynamo gave this attempt up and traced the frame again.");
        }
        latest = {attempt};
    }
    latest.entries.push_back(index);
    file_.graphs.push_back(std::move(entry));
    if (isLong() && index > 0 && !wanted_.wholeList && index >= wanted_.only.value_or(0))
        throw Enough();
}

void Catalog::appendProblem(const InputFile& input, const LogPlace& place,
                            const InputError& error) {
    if (file_.problems.size() == kMaxGraphs)
        throw OverLimit{fmt::format("there are over {} broken graphs, the limit", kMaxGraphs)};
    file_.problems.push_back(error.in(input.name));
    const std::string what = place.stage.empty() ? "Broken" : place.stage + ": broken";
    file_.gaps.push_back({groupOf(input, place), MissingGraph::Cause::Broken,
                          fmt::format("{} at line {}", what, error.line()),
                          file_.problems.back().text()});
}

bool Catalog::isLong() const { return nodes_ > kReadyNodes; }

}  // namespace fxlens
