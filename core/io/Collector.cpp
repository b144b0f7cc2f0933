#include "core/io/Collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "core/io/ExcerptReader.h"
#include "core/io/ExportedProgram.h"
#include "core/io/Folder.h"
#include "core/text/CleanText.h"
#include "core/text/LogScanner.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxUnpackedBytes = std::size_t{16} << 30;
constexpr std::size_t kMaxGraphs = 200'000;
constexpr int kMaxDepth = 4;
/// Graphs stay parsed until there are this many nodes.
constexpr std::size_t kReadyNodes = 20'000;

constexpr std::string_view kCacheAdvice =
    "PyTorch took this compilation from its cache, so Inductor's passes did not run and their "
    "stages are "
    "missing or replayed. Run again with TORCHINDUCTOR_FORCE_DISABLE_CACHES=1 to see them.";

/// A limit on the whole input, which no member of a folder must swallow.
struct OverLimit {
    std::string cause;
};

bool isArchive(std::string_view head) {
    return head.starts_with("PK\x03\x04") ||
           head.starts_with(
               "\xFD"
               "7zXZ") ||
           head.starts_with("\x28\xB5\x2F\xFD") ||
           (head.starts_with("BZh") && head.find("1AY&SY") == 4) || head.find("ustar") == 257;
}

GroupPath groupOf(const InputFile& input, const LogPlace& place) {
    GroupPath group = input.group;
    if (!place.rank.empty()) group.push_back("rank " + place.rank);
    if (!place.compileId.empty()) group.push_back("compilation " + place.compileId);
    return group;
}

}  // namespace

GraphFile Collector::openPath(const std::string& path) && {
    file_.path = path;
    return gather([&] {
        std::error_code ignored;
        const InputFile top{.name = path,
                            .seekable = std::filesystem::is_regular_file(path, ignored)};
        if (!std::filesystem::is_directory(path, ignored)) return readPath(top);
        const std::vector<FolderFile> files = filesIn(path, progress_);
        for (const FolderFile& file : files) bytesInAll_ += file.size;
        for (const FolderFile& file : files) {
            InputFile member = inside(top, file.path);
            member.seekable = true;
            const std::size_t after = bytesRead_ + file.size;
            readPath(member);
            bytesRead_ = after;
        }
        if (found() == 0)
            throw InputError(
                1, fmt::format("no FX graph in the folder's {}", counted(files.size(), "file")));
    });
}

GraphFile Collector::openBytes(std::string name, std::string_view bytes) && {
    file_.path = std::move(name);
    bytesInAll_ = bytes.size();
    return gather([&] { read({file_.path}, metered(ByteStream::of(bytes))); });
}

InputFile Collector::inside(const InputFile& container, std::string_view path) {
    InputFile input{container.name, container.group, container.depth + 1};
    if (!input.name.ends_with('/')) input.name += '/';
    input.name += path;
    for (const std::string_view part : split(path, '/'))
        if (!part.empty() && part != ".") input.group.emplace_back(part);
    return input;
}

GraphFile Collector::gather(const std::function<void()>& walk) {
    try {
        walk();
        if (unmarked_ && found() == 0) readExcerpt({file_.path}, *unmarked_);
    } catch (const Enough&) {
        return std::move(file_);
    } catch (const OverLimit& limit) {
        throw InputError(1, limit.cause);
    }
    if (!file_.graphs.empty()) return std::move(file_);
    if (!file_.problems.empty()) {
        const Diagnostic& first = file_.problems[0];
        throw first.file == file_.path ? InputError(first.line, first.cause)
                                       : InputError(1, first.text());
    }
    if (!cacheHits_.empty()) throw InputError(1, fmt::format("no FX graph here. {}", kCacheAdvice));
    throw InputError(1, !sawText_
                            ? "the file is empty"
                            : "no FX graph here: expected what print_readable() or print(gm.graph) "
                              "writes, or a log of TORCH_LOGS=graph_code,aot_graphs");
}

void Collector::readPath(const InputFile& input) {
    // Opened at the first read, so that a failure counts as a fault of this input.
    auto file = std::make_shared<std::optional<FileReader>>();
    read(input, metered(ByteStream([this, file, &input] {
             if (!*file) file->emplace(input.name);
             if (input.depth == 0) bytesInAll_ = (*file)->size();
             return (*file)->next(progress_);
         })));
}

ByteStream Collector::metered(ByteStream bytes) {
    return ByteStream([this, source = std::move(bytes)]() mutable {
        progress_.report(std::min(bytesRead_, bytesInAll_), bytesInAll_);
        const std::string_view block = source.next();
        bytesRead_ += block.size();
        return block;
    });
}

void Collector::read(const InputFile& input, ByteStream bytes) {
    try {
        readAnyFormat(input, std::move(bytes));
    } catch (const InputError& error) {
        if (input.depth == 0 && file_.graphs.empty()) throw;
        addProblem(input, {}, error);
    }
}

void Collector::readAnyFormat(const InputFile& input, ByteStream bytes) {
    const bool plain = !bytes.head().starts_with("\x1F\x8B");
    ByteStream unpacked([this, source = gunzipped(std::move(bytes))]() mutable {
        progress_.throwIfCancelled();
        const std::string_view block = source.next();
        if ((bytesUnpacked_ += block.size()) > kMaxUnpackedBytes)
            throw OverLimit{
                fmt::format("the text is over the limit of {} GiB", kMaxUnpackedBytes >> 30)};
        return block;
    });
    if (input.depth == 0 && bytesInAll_ > kMaxUnpackedBytes && !isArchive(unpacked.head()))
        throw OverLimit{
            fmt::format("the file is over the limit of {} GiB", kMaxUnpackedBytes >> 30)};
    if (isArchive(unpacked.head())) {
        if (!formats_.readArchive)
            throw InputError(1, "this is an archive; `fxlens print` turns its graph into text");
        if (input.depth >= kMaxDepth)
            throw InputError(1, fmt::format("archives nest deeper than {} levels", kMaxDepth));
        InputFile archive = input;
        archive.seekable = input.seekable && plain;
        return formats_.readArchive(archive, unpacked, *this);
    }
    ByteStream text = inUtf8(std::move(unpacked));
    if (isExportedProgram(text.head())) {
        const std::string json = text.rest(kMaxExcerptBytes);
        GraphEntry entry{.group = input.group,
                         .file = input.name,
                         .fingerprint = std::hash<std::string>{}(json)};
        return add(std::move(entry), readExportedProgram(json, progress_), nullptr);
    }
    if (text.head().find('\0') == std::string_view::npos) return readText(input, std::move(text));
    if (input.depth == 0) throw InputError(1, "the file is not text");
}

void Collector::readText(const InputFile& input, ByteStream text) {
    LogScanner scanner({.graph =
                            [&](Excerpt excerpt) {
                                if (hasMarkOfFx(excerpt))
                                    readExcerpt(input, excerpt);
                                else if (input.depth == 0 && !unmarked_)
                                    unmarked_ = std::move(excerpt);
                            },
                        .cacheHit =
                            [&](const LogPlace& place) {
                                const GroupPath group = groupOf(input, place);
                                if (cacheHits_.insert(group).second)
                                    file_.gaps.push_back({group, GraphGap::Cause::CacheHit,
                                                          "Cache hit: no pass ran",
                                                          std::string(kCacheAdvice)});
                            }});
    CleanLines lines(std::move(text));
    try {
        while (const auto line = lines.next()) {
            sawText_ = sawText_ || !trimmed(*line).empty();
            scanner.add(*line, lines.number());
        }
    } catch (const InputError&) {
        scanner.finish();
        throw;
    }
    scanner.finish();
}

void Collector::readExcerpt(const InputFile& input, const Excerpt& excerpt) {
    GraphEntry entry{.group = groupOf(input, excerpt.place),
                     .name = excerpt.place.stage,
                     .file = input.name,
                     .line = excerpt.line,
                     .fingerprint = std::hash<std::string>{}(excerpt.text)};
    const bool dot = excerpt.form == Excerpt::Form::Dot;
    if (dot && input.depth > 0 && (!formats_.readDot || !contains(excerpt.text, "op_code=")))
        return;
    try {
        Graph graph = dot && formats_.readDot ? formats_.readDot(excerpt, entry.caveat)
                                              : graphOf(excerpt, progress_);
        if (excerpt.form == Excerpt::Form::Table)
            entry.caveat = "The table does not name the module of a Python function.";
        add(std::move(entry), std::move(graph), dot ? nullptr : &excerpt);
    } catch (const InputError& error) {
        addProblem(input, excerpt.place, error);
    }
}

void Collector::add(GraphEntry entry, Graph graph, const Excerpt* source) {
    const std::size_t index = file_.graphs.size();
    if (index == kMaxGraphs)
        throw OverLimit{fmt::format("there are over {} graphs, the limit", kMaxGraphs)};
    // Inductor's stages have the same names in both halves of a training step.
    const bool backward = graph.find("tangents_1") != NodeId::None &&
                          !entry.name.starts_with("Backward") && !contains(entry.name, "oint");
    entry.name = entry.name.empty() ? graph.name() : entry.name + (backward ? " (backward)" : "");
    entry.nodes = graph.size();
    nodesRead_ += graph.idLimit();
    const bool many = index > 0 && nodesRead_ > kReadyNodes;
    if (wanted_.only ? index == *wanted_.only : !many || !source)
        entry.ready = std::make_shared<Graph>(std::move(graph));
    else if (!wanted_.only)
        entry.unpack = packed(*source);
    file_.graphs.push_back(std::move(entry));
    if (many && !wanted_.wholeList && index >= wanted_.only.value_or(0)) throw Enough();
}

void Collector::addProblem(const InputFile& input, const LogPlace& place, const InputError& error) {
    if (file_.problems.size() == kMaxGraphs)
        throw OverLimit{fmt::format("there are over {} broken graphs, the limit", kMaxGraphs)};
    file_.problems.push_back(error.in(input.name));
    file_.gaps.push_back(
        {groupOf(input, place), GraphGap::Cause::Broken,
         fmt::format("{}roken at line {}", place.stage.empty() ? "B" : place.stage + ": b",
                     error.line()),
         file_.problems.back().text()});
}

}  // namespace fxlens
