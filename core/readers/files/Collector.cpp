#include "core/readers/files/Collector.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "core/readers/files/ExcerptReader.h"
#include "core/readers/files/ExportedProgram.h"
#include "core/readers/files/Folder.h"
#include "core/readers/stream/CleanText.h"
#include "core/readers/text/LogScanner.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxUnpackedBytes = std::size_t{16} << 30;
constexpr std::size_t kMaxFragmentBytes = 32 << 20;
constexpr int kMaxDepth = 4;
/// Past that many bytes, text that has grown more than this is no log but a bomb.
constexpr std::size_t kBytesOfAnyRatio = 256 << 20, kMaxRatio = 500;

using OverLimit = Catalog::OverLimit;

bool isArchive(std::string_view head) {
    return head.starts_with("PK\x03\x04") ||
           head.starts_with(
               "\xFD"
               "7zXZ") ||
           head.starts_with("\x28\xB5\x2F\xFD") ||
           (head.starts_with("BZh") && head.find("1AY&SY") == 4) || head.find("ustar") == 257;
}

/// Also as another JSON writer would space it.
bool isRecording(std::string_view head) {
    std::string start(withoutPrefix(head, "\xEF\xBB\xBF").substr(0, 40));
    std::erase_if(start, [](char c) { return c == ' ' || c == '\n' || c == '\r'; });
    return start.starts_with(R"({"type":"fxlens")");
}

/// One stray control character does not make a log binary.
bool isBinary(std::string_view head) {
    const auto controls =
        std::ranges::count_if(head, [](char c) { return static_cast<unsigned char>(c) < '\b'; });
    return controls > 1 && static_cast<std::size_t>(controls) > head.size() / 100;
}

}  // namespace

GraphFile Collector::openPath(const std::string& path) && {
    return gather(path, [&](InputFile input) {
        std::error_code ignored;
        input.seekable = std::filesystem::is_regular_file(path, ignored);
        std::filesystem::is_directory(path, ignored) ? readFolder(input) : readPath(input);
    });
}

GraphFile Collector::openBytes(std::string name, std::string_view bytes) && {
    bytesInAll_ = bytes.size();
    return gather(std::move(name),
                  [&](const InputFile& input) { read(input, metered(ByteStream::of(bytes))); });
}

InputFile Collector::inside(const InputFile& container, std::string_view path) {
    InputFile input{container.name, container.group, container.depth + 1};
    if (!input.name.ends_with('/')) input.name += '/';
    input.name += path;
    for (const std::string_view part : split(path, '/'))
        if (!part.empty() && part != ".") input.group.emplace_back(part);
    return input;
}

GraphFile Collector::gather(std::string path, const std::function<void(InputFile)>& walk) {
    const InputFile top{path};
    catalog_.file().path = std::move(path);
    try {
        walk(top);
        if (found() == 0)
            outputCode_.addCallGraphs(catalog_);
        else
            outputCode_.attachTo(catalog_.file());
        if (found() == 0 && unmarked_) catalog_.addExcerpt(top, std::move(*unmarked_));
        if (catalog_.file().graphs.empty()) throw whyNoGraph();
    } catch (const Catalog::Enough&) {  // NOLINT(bugprone-empty-catch): no failure
    } catch (const OverLimit& limit) {
        throw InputError(limit.line, limit.cause);
    }
    return std::move(catalog_.fileSoFar());
}

InputError Collector::whyNoGraph() {
    const GraphFile& file = catalog_.file();
    if (!file.problems.empty()) {
        const Diagnostic& first = file.problems[0];
        return first.file == file.path ? InputError(first.line, first.cause)
                                       : InputError(1, first.text());
    }
    if (!file.gaps.empty()) return {1, "no FX graph here. " + file.gaps[0].text};
    if (!sawText_) return {1, "the file is empty"};
    return {1,
            "no FX graph here: expected what print_readable() or print(gm.graph) writes, or a log "
            "of TORCH_LOGS=graph_code,aot_graphs. A warm cache can leave a log without graphs"};
}

void Collector::readFolder(const InputFile& folder) {
    const std::vector<FolderFile> files = filesIn(folder.name, progress_);
    for (const FolderFile& file : files) bytesInAll_ += file.size;
    for (const FolderFile& file : files) {
        InputFile member = inside(folder, file.path);
        member.seekable = true;
        const std::size_t after = bytesRead_ + file.size;
        readPath(member);
        bytesRead_ = after;
    }
    if (found() == 0 && outputCode_.isEmpty())
        throw InputError(1, "no FX graph in the folder's " + counted(files.size(), "file"));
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
        if (input.depth == 0 && catalog_.file().graphs.empty()) throw;
        catalog_.addProblem(input, {}, error);
    }
}

void Collector::readAnyFormat(const InputFile& input, ByteStream bytes) {
    const bool plain = !bytes.head().starts_with("\x1F\x8B");
    ByteStream unpacked([this, source = gunzipped(std::move(bytes))]() mutable {
        progress_.throwIfCancelled();
        const std::string_view block = source.next();
        bytesUnpacked_ += block.size();
        if (bytesUnpacked_ > kMaxUnpackedBytes)
            throw OverLimit{
                fmt::format("the text is over the limit of {} GiB", kMaxUnpackedBytes >> 30)};
        if (bytesUnpacked_ > std::max(kBytesOfAnyRatio, kMaxRatio * (bytesRead_ + bytesOfZips_)))
            throw OverLimit{
                fmt::format("it unpacks to over {} times its size, the limit", kMaxRatio)};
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
    if (isRecording(text.head())) {
        if (!formats_.readRecording)
            throw InputError(1, "this is a recording; `fxlens print` turns its graphs into text");
        return formats_.readRecording(input, text, catalog_, progress_);
    }
    if (isExportedProgram(text.head())) {
        const Excerpt json{.text = text.rest(kMaxExcerptBytes)};
        return catalog_.addGraph(input, json, readExportedProgram(json.text, progress_));
    }
    if (!isBinary(text.head())) return readText(input, std::move(text));
    if (input.depth == 0) throw InputError(1, "the file is not text");
}

void Collector::readText(const InputFile& input, ByteStream text) {
    // Beside a whole graph, in generated code or in a folder, a fragment is only a quotation.
    std::vector<Excerpt> fragments;
    std::size_t fragmentBytes = 0;
    const auto take = [&](Excerpt excerpt) {
        if (!isFragment(excerpt)) return readExcerpt(input, std::move(excerpt));
        if (input.depth > 0 || fragmentBytes > kMaxFragmentBytes) return;
        fragmentBytes += sizeof(Excerpt) + excerpt.text.size();
        fragments.push_back(std::move(excerpt));
    };
    LogScanner scanner({take, [&](const LogPlace& place) { catalog_.addCacheHit(input, place); }});
    CleanLines lines(std::move(text));
    outputCode_.startFile();
    try {
        while (const auto line = lines.next()) {
            sawText_ = sawText_ || !trimmed(*line).empty();
            scanner.add(*line, lines.number());
            outputCode_.add(input, *line, lines.number());
        }
    } catch (const InputError&) {
        scanner.finish();
        throw;
    }
    scanner.finish();
    if (fragments.empty() || !outputCode_.isEmpty() || found() > 0) return;
    for (Excerpt& fragment : fragments) catalog_.addExcerpt(input, std::move(fragment));
}

void Collector::readExcerpt(const InputFile& input, Excerpt excerpt) {
    const bool dot = excerpt.form == Excerpt::Form::Dot;
    if (!hasMarkOfFx(excerpt) && (!dot || input.depth > 0)) {
        if (input.depth == 0 && !unmarked_) unmarked_ = std::move(excerpt);
        return;
    }
    if (!dot || !formats_.readDot) return catalog_.addExcerpt(input, std::move(excerpt));
    try {
        std::string caveat;
        Graph graph = formats_.readDot(excerpt, caveat);
        catalog_.addGraph(input, excerpt, std::move(graph), std::move(caveat));
    } catch (const InputError& error) {
        catalog_.addProblem(input, excerpt.place, error);
    }
}

}  // namespace fxlens
