#include "core/base/Files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

/// Gives `draft` the bytes, and the permissions of `original`. On failure, errno has the cause.
bool writeDraft(const std::string& folder, const std::string& draft, const std::string& original,
                std::string_view bytes) {
    const auto fill = [&](const Descriptor& file) {
        if (struct stat old{}; stat(original.c_str(), &old) == 0) {
            // Only a member of the group may keep it; anyone else's own group gets no rights.
            const bool sameGroup = fchown(file.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
            fchmod(file.get(), old.st_mode & (sameGroup ? 0777 : 0707));
        }
        // Without fsync, a power cut could keep the new name and lose the new bytes.
        return writeAll(file.get(), bytes) && fsync(file.get()) == 0;
    };
    // Where the file system allows, it has no name until it is whole: a kill then leaves nothing.
    if (const Descriptor file{open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)}) {
        if (!fill(file)) return false;
        const std::string self = fmt::format("/proc/self/fd/{}", file.get());
        if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0)
            return true;
    }
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    return file && fill(file);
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
    const auto failure = [&] {
        return std::system_error(errno, std::generic_category(), "cannot write " + path);
    };
    // A device or a pipe must be written, not replaced; a link must keep pointing at the file.
    const bool exists = fs::exists(path, ignored);
    if (exists && !fs::is_regular_file(path, ignored)) {
        const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
        if (!file || !writeAll(file.get(), bytes)) throw failure();
        return;
    }
    if (exists && access(path.c_str(), W_OK) != 0) throw failure();
    const fs::path target = exists ? fs::canonical(path) : fs::path(path);
    const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
    const std::string draft = fmt::format("{}.{}.part", target.string(), syscall(SYS_gettid));
    if (!writeDraft(folder, draft, target, bytes) || rename(draft.c_str(), target.c_str()) != 0) {
        const int cause = errno;
        unlink(draft.c_str());
        errno = cause;
        throw failure();
    }
    if (const Descriptor entries{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)})
        fsync(entries.get());
}

}  // namespace fxlens
