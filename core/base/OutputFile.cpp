#include "core/base/OutputFile.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "core/base/Files.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

namespace fs = std::filesystem;
using Kind = OutputFile::Kind;

constexpr std::string_view kRecordingStart = R"({"type":"fxlens")";

/// How a file of some kind starts, and what follows soon after.
struct Signature {
    std::string_view noun, start, soonAfter;
};

Signature signatureOf(Kind kind) {
    switch (kind) {
        case Kind::Recording: return {"a recording", kRecordingStart, ""};
        case Kind::Report: return {"a page of steps", "<!DOCTYPE html>", "<title>Steps in "};
        case Kind::Reproducer: return {"a reproducer", "\"\"\"", "Written by fxlens."};
        case Kind::Png: return {"a PNG picture", "\x89PNG", ""};
        case Kind::Svg: return {"an SVG picture", "<", "<svg"};
        case Kind::Pdf: return {"a PDF file", "%PDF", ""};
        case Kind::Dot: return {"a drawing by fxlens", "digraph fx {", ""};
        case Kind::Geometry: return {"a drawing's geometry", R"({"nodes":[)", "\"w\":"};
        case Kind::Tensors: return {"a file of results", "", "\"out0\":{"};
    }
    return {};
}

std::string headOf(const std::string& path) {
    std::string head(4096, '\0');
    std::ifstream file(path, std::ios::binary);
    file.read(head.data(), std::ssize(head));
    head.resize(static_cast<std::size_t>(file.gcount()));
    return head;
}

/// In any section, since `cat` joins files.
bool holdsWorkspace(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    for (std::string line; std::getline(file, line);)
        if (line.starts_with(kRecordingStart) && contains(line, R"("kind":"workspace")"))
            return true;
    return false;
}

bool isSameFile(const fs::path& one, const fs::path& other) {
    std::error_code absent;
    return fs::equivalent(one, other, absent);
}

bool isInFolder(const fs::path& file, const fs::path& folder) {
    std::error_code error;
    for (fs::recursive_directory_iterator at(folder, fs::directory_options::skip_permission_denied,
                                             error);
         !error && at != fs::recursive_directory_iterator(); at.increment(error))
        if (isSameFile(file, at->path())) return true;
    return false;
}

}  // namespace

OutputFile::OutputFile(std::string path, Kind kind, const std::vector<std::string>& inputs)
    : path_(std::move(path)), kind_(kind) {
    std::error_code absent;
    if (fs::is_directory(path_, absent))
        throw std::invalid_argument(fmt::format("cannot write {}: it is a folder", path_));
    if (!fs::is_regular_file(path_, absent)) return;
    // A folder is read for its graphs, so a picture from the last run is no input there.
    const bool holdsGraphs = kind == Kind::Dot || kind == Kind::Recording;
    if (std::ranges::any_of(inputs, [&](const std::string& input) {
            return isSameFile(path_, input == "-" ? "/dev/stdin" : input) ||
                   (holdsGraphs && isInFolder(path_, input));
        }))
        throw std::invalid_argument(
            fmt::format("cannot write {}: it is one of the command's inputs", path_));
    requireOwnKind();
}

bool OutputFile::holdsEarlier() const {
    std::error_code absent;
    return fs::is_regular_file(path_, absent) && !fs::is_empty(path_, absent);
}

void OutputFile::write(std::string_view bytes) const {
    requireOwnKind();
    writeFile(path_, bytes);
}

void OutputFile::requireOwnKind() const {
    if (!holdsEarlier()) return;
    const auto refusal = [this](const std::string& cause) {
        return std::invalid_argument(fmt::format(
            "cannot write {}: it is {}; choose another name, or delete it first", path_, cause));
    };
    const Signature signature = signatureOf(kind_);
    const std::string head = headOf(path_);
    if (!head.starts_with(signature.start) || !contains(head, signature.soonAfter))
        throw refusal(fmt::format("not {}", signature.noun));
    if (kind_ == Kind::Recording && holdsWorkspace(path_)) throw refusal("a workspace");
}

}  // namespace fxlens
