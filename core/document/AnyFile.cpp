#include "core/document/AnyFile.h"

#include "core/readers/archives/Archive.h"
#include "core/readers/archives/DotReader.h"
#include "core/recording/RecordingReader.h"

namespace fxlens {
namespace {

constexpr ExtraFormats kFormats{readDot, readArchive, readRecording};

}  // namespace

GraphFile openAnyFile(const std::string& path, const Progress& progress, const Wanted& wanted) {
    return Collector(kFormats, wanted, progress).openPath(path);
}

GraphFile openAnyBytes(std::string name, std::string_view bytes, const Progress& progress) {
    return Collector(kFormats, {}, progress).openBytes(std::move(name), bytes);
}

}  // namespace fxlens
