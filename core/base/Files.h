#pragma once

#include <string>
#include <string_view>

#include "core/base/Descriptor.h"
#include "core/base/Progress.h"

namespace fxlens {

/// Reads a file or pipe from front to back; "-" is standard input. Throws InputError and Cancelled.
class FileReader {
public:
    explicit FileReader(const std::string& path);

    /// 0 for a pipe.
    std::size_t size() const { return size_; }
    /// The next block, valid until the next call. Empty at the end.
    std::string_view next(const Progress& progress);

private:
    Descriptor file_;
    std::size_t size_ = 0;
    std::string block_;
};

/// The bytes of a file or pipe; "-" is standard input. Throws InputError, also past `limit` bytes.
std::string readFile(const std::string& path, std::size_t limit, const Progress& progress = {});

/// Replaces the file in one step, so that a failure keeps the old one. Throws std::system_error.
void writeFile(const std::string& path, std::string_view bytes);

}  // namespace fxlens
