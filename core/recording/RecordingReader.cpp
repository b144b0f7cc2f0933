#include "core/recording/RecordingReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include "core/base/Strings.h"
#include "core/recording/SectionReader.h"

namespace fxlens {
namespace {

using namespace records;

constexpr std::size_t kMaxRecordBytes = 64 << 20;
/// What a record leaves behind besides its text, its nodes and its edits.
constexpr std::size_t kRecordBytes = 800;
constexpr std::size_t kMaxProblems = 20;
constexpr std::string_view kHeaderStart = R"({"type":"fxlens")";
constexpr const char* kNoHeader = "the header is cut off or damaged";

std::string titleOf(const Remark& remark) {
    if (remark.kind.text() == "cache_hit") return "Cache hit";
    std::string_view text = remark.text;
    return remark.isError ? remark.kind.text() : abbreviated(takeLine(text), 80);
}

/// Takes a file's lines in turn, and sorts out its sections and its damage.
class Reader {
public:
    explicit Reader(const InputFile& input) : input_(input) {}

    void add(std::string_view line);
    /// `cause` says why the text ended early, if it did.
    void finish(Catalog& catalog, const std::string& cause);
    int nextLine() const { return number_ + 1; }

private:
    void take(const Record& record, std::string_view line);
    void report(int line, const std::string& cause);
    void noteTornAt(int line);
    GroupPath groupOf(const SectionReader& section, const std::string& compile) const;
    void addGraphs(SectionReader& section, Catalog& catalog) const;

    const InputFile& input_;
    IdBudget budget_;
    MemoryBudget memory_;
    std::list<SectionReader> sections_;
    std::map<std::string, std::size_t> processesOfRank_;
    int number_ = 0;
    /// A line that is not JSON is damage only if its section goes on after it.
    std::optional<Diagnostic> torn_;
    bool skipping_ = false, isWorkspace_ = false;
    std::shared_ptr<const std::string> workspace_;
    std::vector<Diagnostic> problems_;
    std::vector<MissingGraph> gaps_;
};

void Reader::add(std::string_view line) {
    ++number_;
    line = trimmed(withoutPrefix(line, "\xEF\xBB\xBF"));
    // The section keeps the line, and the record's strings copy it.
    memory_.at(number_).take(line.empty() ? 1 : 2 * line.size() + kRecordBytes);
    if (line.empty() || (skipping_ && !contains(line, kHeaderStart))) return;
    Record record;
    try {
        record = parseRecord(line, memory_);
    } catch (const std::invalid_argument& error) {
        // `cat` puts the next file's header right after a torn tail.
        const std::size_t header = line.rfind(kHeaderStart);
        if (header != std::string_view::npos && header > 0) {
            if (!sections_.empty()) noteTornAt(number_);
            --number_;
            return add(line.substr(header));
        }
        if (sections_.empty()) throw InputError(number_, kNoHeader);
        if (!torn_) {
            torn_ = Diagnostic{input_.name, number_, error.what()};
            return;
        }
    }
    const bool isHeader =
        record.is_object() && record.contains("type") && record["type"] == "fxlens";
    if (sections_.empty() && !isHeader) throw InputError(number_, kNoHeader);
    if (torn_ && !isHeader) {
        report(torn_->line, torn_->cause + "; what follows in its section is left out");
        skipping_ = true;
    }
    if (torn_) noteTornAt(torn_->line);
    torn_.reset();
    if (!isHeader) return skipping_ ? void() : take(record, line);
    try {
        sections_.emplace_back(record, line, budget_, memory_);
        isWorkspace_ = isWorkspace_ || stringAt(record, "kind") == "workspace";
        skipping_ = false;
    } catch (const std::invalid_argument& error) {
        throw InputError(number_, error.what());
    }
}

void Reader::take(const Record& record, std::string_view line) {
    std::string type;
    try {
        type = stringAt(record, "type");
        if (type == "workspace")
            workspace_ = std::make_shared<const std::string>(line);
        else
            sections_.back().add(record, line, number_);
    } catch (const std::invalid_argument& error) {
        // Without these, later records would be wrong or would each fail in turn.
        skipping_ = type == "shared" || type == "nodes" || type == "graph" ||
                    problems_.size() >= kMaxProblems;
        report(number_, error.what() +
                            std::string(skipping_ ? "; what follows in its section is left out"
                                        : type == "step" ? "; the graph's later steps are left out"
                                                         : "; it is left out"));
    }
}

void Reader::report(int line, const std::string& cause) {
    if (problems_.size() > kMaxProblems) return;
    problems_.push_back({input_.name, line, cause});
    gaps_.push_back({input_.group, MissingGraph::Cause::Broken,
                     fmt::format("Damaged at line {}", line), problems_.back().text()});
}

void Reader::noteTornAt(int line) {
    sections_.back().noteCutOff(fmt::format("the recording is cut off in line {}", line));
}

void Reader::finish(Catalog& catalog, const std::string& cause) {
    if (sections_.empty()) throw InputError(1, kNoHeader);
    if (!cause.empty()) report(number_, cause);
    if (isWorkspace_ && !workspace_) {
        report(number_, "the workspace is cut off; this is all that is left of it");
        workspace_ = std::make_shared<const std::string>("{}");
    } else if (torn_) {
        gaps_.push_back({input_.group, MissingGraph::Cause::Broken, "Cut off",
                         fmt::format("The recording is cut off in line {}.", torn_->line)});
    }
    if (torn_) noteTornAt(torn_->line);
    std::string lostElsewhere;  // in a section without graphs, such as that of the command's exit
    for (SectionReader& section : sections_) {
        section.finish(input_.name);
        if (!section.graphs.empty())
            ++processesOfRank_[section.rank];
        else if (lostElsewhere.empty())
            lostElsewhere = section.cutOff();
    }
    for (SectionReader& section : sections_) {
        section.noteCutOff(lostElsewhere);
        addGraphs(section, catalog);
        for (const Remark& remark : section.remarks)
            gaps_.push_back({groupOf(section, remark.compile),
                             remark.kind.text() == "cache_hit" ? MissingGraph::Cause::CacheHit
                                                               : MissingGraph::Cause::Broken,
                             titleOf(remark),
                             remark.traceback.empty() ? remark.headline() : remark.traceback});
    }
    GraphFile& file = catalog.file();
    if (processesOfRank_.empty() && gaps_.empty())
        gaps_.push_back(
            {input_.group, MissingGraph::Cause::Broken, "Empty", "Nothing was recorded."});
    std::ranges::move(problems_, std::back_inserter(file.problems));
    std::ranges::move(gaps_, std::back_inserter(file.gaps));
}

GroupPath Reader::groupOf(const SectionReader& section, const std::string& compile) const {
    GroupPath group = input_.group;
    if (!section.rank.empty()) group.push_back("rank " + section.rank);
    const auto processes = processesOfRank_.find(section.rank);
    if (processes != processesOfRank_.end() && processes->second > 1 && !section.process.empty())
        group.push_back("process " + section.process);
    if (!compile.empty()) group.push_back("compilation " + compile);
    return group;
}

void Reader::addGraphs(SectionReader& section, Catalog& catalog) const {
    if (section.graphs.empty()) return;
    const std::size_t hash = std::hash<std::string>{}(section.graphs[0].graph->section->text);
    for (GraphInFile& read : section.graphs) {
        if (read.closed) continue;
        read.graph->workspace = workspace_;
        const std::shared_ptr<const RecordedGraph> graph = read.graph;
        GroupPath group = read.group ? input_.group : groupOf(section, read.compile);
        if (read.group) std::ranges::copy(*read.group, std::back_inserter(group));
        catalog.addEntry(
            {.group = std::move(group),
             .name = graph->name,
             .file = read.file.empty() ? input_.name : read.file,
             .line = read.line,
             .nodes = graph->history.graph().size(),
             .fingerprint = hash + graph->id,
             .caveat = read.stuck ? "A damaged record ends this graph's steps early." : read.caveat,
             .unpack = [graph](const Progress&) { return graph->history.graph(); },
             .recorded = graph});
    }
}

}  // namespace

void readRecording(const InputFile& input, ByteStream& text, Catalog& catalog,
                   const Progress& progress) {
    Reader reader(input);
    std::string line, earlyEnd;
    const auto nextBlock = [&]() -> std::string_view {
        try {
            return text.next();
        } catch (const InputError& error) {
            earlyEnd = error.what();
            return {};
        }
    };
    for (std::string_view block = nextBlock(); !block.empty(); block = nextBlock()) {
        for (std::size_t end; (end = block.find('\n')) != std::string_view::npos;) {
            progress.throwIfCancelled();
            reader.add(line.append(block.substr(0, end)));
            line.clear();
            block.remove_prefix(end + 1);
        }
        if (line.append(block).size() > kMaxRecordBytes)
            throw InputError(
                reader.nextLine(),
                fmt::format("the record is over the limit of {} MiB", kMaxRecordBytes >> 20));
    }
    if (!line.empty()) reader.add(line);
    reader.finish(catalog, earlyEnd);
}

RecordedGraph readAnswer(Graph graph, const std::vector<std::string>& lines) {
    IdBudget budget;
    MemoryBudget memory;
    SectionReader section({{"version", unsigned{kFormatVersion}}}, {}, budget, memory);
    section.assume(std::move(graph));
    int number = 0;
    try {
        for (const std::string& line : lines) section.add(parseRecord(line, memory), {}, ++number);
    } catch (const std::invalid_argument& error) {
        throw InputError(number, error.what());
    }
    GraphInFile& read = section.graphs.front();
    read.current = read.graph->history.current();
    section.finish({});
    std::ranges::move(section.remarks, std::back_inserter(read.graph->remarks));
    return std::move(*read.graph);
}

}  // namespace fxlens
