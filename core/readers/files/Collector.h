#pragma once

#include "core/readers/files/Catalog.h"
#include "core/readers/files/OutputCodeScanner.h"
#include "core/readers/stream/ByteStream.h"

namespace fxlens {

class Collector;

/// The readers that need libraries which fxlens-gpu must do without.
struct ExtraFormats {
    Graph (*readDot)(const Excerpt& excerpt, std::string& caveat) = nullptr;
    /// Hands each member to `Collector::read`.
    void (*readArchive)(const InputFile& input, ByteStream& bytes, Collector& collector) = nullptr;
    void (*readRecording)(const InputFile& input, ByteStream& text, Catalog& catalog,
                          const Progress& progress) = nullptr;
};

/// Walks a folder or a file once, finds the format of each part, and gathers the graphs.
class Collector {
public:
    Collector(const ExtraFormats& formats, const Wanted& wanted, Progress progress)
        : formats_(formats), progress_(std::move(progress)), catalog_(wanted, progress_) {}

    GraphFile openPath(const std::string& path) &&;
    GraphFile openBytes(std::string name, std::string_view bytes) &&;

    /// Of any format. Inside a folder or an archive, a fault becomes a problem, and a file without
    /// graphs is passed over.
    void read(const InputFile& input, ByteStream bytes);
    /// The input for `path` inside `container`.
    static InputFile inside(const InputFile& container, std::string_view path);
    /// How many graphs, whole or broken, so far.
    std::size_t found() { return catalog_.file().graphs.size() + catalog_.file().problems.size(); }
    void noteZipRead(std::size_t bytes) { bytesOfZips_ += bytes; }
    const Progress& progress() const { return progress_; }

private:
    GraphFile gather(std::string path, const std::function<void(InputFile)>& walk);
    InputError whyNoGraph();
    void readFolder(const InputFile& folder);
    void readPath(const InputFile& input);
    ByteStream metered(ByteStream bytes);
    void readAnyFormat(const InputFile& input, ByteStream bytes);
    void readText(const InputFile& input, ByteStream text);
    void readExcerpt(const InputFile& input, Excerpt excerpt);

    ExtraFormats formats_;
    Progress progress_;
    Catalog catalog_;
    OutputCodeScanner outputCode_;
    std::size_t bytesRead_ = 0, bytesInAll_ = 0, bytesUnpacked_ = 0;
    std::size_t bytesOfZips_ = 0;  ///< Packed bytes that libarchive has read by itself.
    /// A `def forward` with no mark of FX is mostly the user's model, quoted beside its graph.
    std::optional<Excerpt> unmarked_;
    bool sawText_ = false;
};

}  // namespace fxlens
