#include "core/base/Files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "core/base/Diagnostic.h"

namespace fxlens {
namespace {

[[noreturn]] void failToRead() {
    throw InputError(1, "cannot read the file: " + std::generic_category().message(errno));
}

bool writeAll(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return true;
}

}  // namespace

FileReader::FileReader(const std::string& path)
    // Without O_NONBLOCK, opening a pipe that nobody writes could not be cancelled.
    : file_(path == "-" ? dup(STDIN_FILENO)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!file_ || fstat(file_.get(), &status) != 0) failToRead();
    if (S_ISDIR(status.st_mode)) throw InputError(1, "this is a folder; open a file inside it");
    size_ = static_cast<std::size_t>(status.st_size);
    block_.resize(1 << 16);
}

std::string_view FileReader::next(const Progress& progress) {
    while (true) {
        progress.throwIfCancelled();
        pollfd ready{file_.get(), POLLIN, 0};
        if (poll(&ready, 1, 50) <= 0) continue;
        const ssize_t count = read(file_.get(), block_.data(), block_.size());
        if (count >= 0) return {block_.data(), static_cast<std::size_t>(count)};
        if (errno != EINTR && errno != EAGAIN) failToRead();
    }
}

std::string readFile(const std::string& path, std::size_t limit, const Progress& progress) {
    const auto checkSize = [limit](std::size_t size) {
        if (size > limit)
            throw InputError(1, fmt::format("the file is over the limit of {} MiB", limit >> 20));
    };
    FileReader file(path);
    checkSize(file.size());
    std::string bytes;
    bytes.reserve(file.size());
    for (auto block = file.next(progress); !block.empty(); block = file.next(progress)) {
        bytes += block;
        checkSize(bytes.size());
    }
    return bytes;
}

void writeFile(const std::string& path, std::string_view bytes) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    // A device or a pipe must be written, not replaced; a link must keep pointing at the file.
    const bool exists = fs::exists(path, ignored);
    const bool inPlace = exists && !fs::is_regular_file(path, ignored);
    const std::string target = exists && !inPlace ? fs::canonical(path).string() : path;
    const std::string draft = inPlace ? target : fmt::format("{}.{}.part", target, getpid());

    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (struct stat old{}; file && !inPlace && stat(target.c_str(), &old) == 0)
        fchmod(file.get(), old.st_mode & 0777);
    // Without fsync, a power cut could keep the new name and lose the new bytes.
    if (file && writeAll(file.get(), bytes) &&
        (inPlace || (fsync(file.get()) == 0 && rename(draft.c_str(), target.c_str()) == 0)))
        return;
    const int cause = errno;
    if (!inPlace) unlink(draft.c_str());
    throw std::system_error(cause, std::generic_category(), "cannot write " + path);
}

}  // namespace fxlens
