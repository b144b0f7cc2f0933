#pragma once

#include <set>

#include "core/io/GraphFile.h"
#include "core/text/ByteStream.h"
#include "core/text/Excerpt.h"

namespace fxlens {

/// A file that was opened, or one inside a folder or an archive.
struct InputFile {
    std::string name;
    GroupPath group;
    int depth = 0;          ///< How many folders and archives were opened on the way to it.
    bool seekable = false;  ///< `name` is a path that gives the same bytes again.
};

class Collector;

/// The readers that need libraries which fxlens-gpu must do without.
struct ExtraFormats {
    Graph (*readDot)(const Excerpt& excerpt, std::string& caveat) = nullptr;
    /// Hands each member to `Collector::read`.
    void (*readArchive)(const InputFile& input, ByteStream& bytes, Collector& collector) = nullptr;
};

/// Which graphs a caller will take. The others are listed, but cost no memory.
struct Wanted {
    std::optional<std::size_t> only;
    bool wholeList = true;  ///< Else a long log is read only as far as that graph.
};

/// Walks a folder or a file once, and gathers its graphs. Each is parsed, so that its size and its
/// faults are known at once; past the first few, only its packed text is kept.
class Collector {
public:
    Collector(const ExtraFormats& formats, const Wanted& wanted, Progress progress)
        : formats_(formats), wanted_(wanted), progress_(std::move(progress)) {}

    GraphFile openPath(const std::string& path) &&;
    GraphFile openBytes(std::string name, std::string_view bytes) &&;

    /// Of any format. Inside a folder or an archive, a fault becomes a problem, and a file without
    /// graphs is passed over.
    void read(const InputFile& input, ByteStream bytes);
    /// The input for `path` inside `container`.
    static InputFile inside(const InputFile& container, std::string_view path);
    /// How many graphs, whole or broken, so far.
    std::size_t found() const { return file_.graphs.size() + file_.problems.size(); }
    const Progress& progress() const { return progress_; }

private:
    struct Enough {};

    GraphFile gather(const std::function<void()>& walk);
    void readPath(const InputFile& input);
    ByteStream metered(ByteStream bytes);
    void readAnyFormat(const InputFile& input, ByteStream bytes);
    void readText(const InputFile& input, ByteStream text);
    void readExcerpt(const InputFile& input, const Excerpt& excerpt);
    void add(GraphEntry entry, Graph graph, const Excerpt* source);
    void addProblem(const InputFile& input, const LogPlace& place, const InputError& error);

    ExtraFormats formats_;
    Wanted wanted_;
    Progress progress_;
    GraphFile file_;
    std::size_t bytesRead_ = 0, bytesInAll_ = 0, bytesUnpacked_ = 0, nodesRead_ = 0;
    std::set<GroupPath> cacheHits_;
    /// A `def forward` with no mark of FX is mostly the user's model, quoted beside its graph.
    std::optional<Excerpt> unmarked_;
    bool sawText_ = false;
};

}  // namespace fxlens
