#pragma once

#include <optional>

#include "core/base/Progress.h"
#include "core/readers/stream/ByteStream.h"

namespace fxlens {

/// Of what is read into memory whole.
constexpr std::size_t kMaxInputBytes = 512 << 20;
constexpr std::size_t kMaxLineBytes = 16 << 20;

/// The lines of UTF-8 text as people save it, made to read like clean ones: without byte order
/// marks, carriage returns, terminal colours and no-break spaces. A line past kMaxLineBytes is cut
/// one byte after that.
class CleanLines {
public:
    explicit CleanLines(ByteStream text) : text_(std::move(text)) {}

    /// Valid until the next call. Throws InputError, with the line that it had come to.
    std::optional<std::string_view> next();
    /// Of the line returned last, as an editor counts.
    int number() const { return number_; }

private:
    std::optional<std::string_view> nextRaw();

    ByteStream text_;
    std::string_view block_;
    std::string joined_, cleaned_;
    /// What follows a lone carriage return, such as a progress bar's, reads as a line of its own.
    std::string_view overwritten_;
    int number_ = 0;
};

/// The same for a whole file, which may also be gzipped or in UTF-16.
/// Throws InputError and Cancelled.
std::string cleanText(std::string bytes, const Progress& progress = {});

}  // namespace fxlens
