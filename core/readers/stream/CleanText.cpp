#include "core/readers/stream/CleanText.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxSourceBytes = 64 << 20;

/// Whether a byte is a control character or beyond ASCII. Looks at eight at a time, because every
/// byte of a log comes by here.
bool hasUnusualByte(std::string_view line) {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    std::uint64_t seen = 0;
    for (; line.size() >= 8; line.remove_prefix(8)) {
        std::uint64_t word = 0;
        std::memcpy(&word, line.data(), 8);
        seen |= word | (word - kOnes * ' ');
    }
    return (seen & kOnes * 0x80) != 0 ||
           std::ranges::any_of(line, [](char c) { return static_cast<signed char>(c) < ' '; });
}

void copyVisible(std::string_view line, std::string& into) {
    into.clear();
    while (!line.empty()) {
        const auto* odd =
            std::ranges::find_if(line, [](char c) { return static_cast<signed char>(c) < ' '; });
        into.append(line.begin(), odd);
        line = {odd, line.end()};
        std::size_t length = 1;
        if (line.starts_with("\x1B[")) {
            length = std::min(line.find_first_not_of("0123456789;?", 2), line.size()) + 1;
        } else if (line.starts_with("\xC2\xA0")) {
            into += ' ';
            length = 2;
        } else if (line.starts_with("\xEF\xBB\xBF") || line.starts_with("\xE2\x80\x8B")) {
            length = 3;
        } else if (!line.empty() && line[0] != '\x1A') {
            into += line[0];
        }
        line.remove_prefix(std::min(length, line.size()));
    }
}

}  // namespace

std::optional<std::string_view> CleanLines::next() {
    if (overwritten_.empty()) {
        const auto raw = nextRaw();
        if (!raw) return raw;
        if (++number_ == std::numeric_limits<int>::max() / 2)
            throw InputError(number_, "the file is over the limit of a billion lines");
        if (!hasUnusualByte(*raw)) return raw;
        copyVisible(*raw, cleaned_);
        overwritten_ = cleaned_;
    }
    constexpr std::string_view kBreaks = "\r\n";
    const auto end = std::min(overwritten_.find('\r'), overwritten_.find('\n'));
    const std::string_view line = overwritten_.substr(0, end);
    overwritten_.remove_prefix(
        std::min(overwritten_.find_first_not_of(kBreaks, end), overwritten_.size()));
    return line;
}

std::optional<std::string_view> CleanLines::nextRaw() {
    joined_.clear();
    while (true) {
        const auto end = block_.find('\n');
        const std::string_view part = block_.substr(0, end);
        const bool whole = end != std::string_view::npos;
        if (whole) block_.remove_prefix(end + 1);
        if (whole && joined_.empty()) return part;
        joined_ += part.substr(0, kMaxLineBytes + 1 - joined_.size());
        if (whole) return joined_;
        try {
            block_ = text_.next();
        } catch (const InputError& error) {
            throw InputError(number_ + 1, error.what());
        }
        if (block_.empty())
            return joined_.empty() ? std::nullopt : std::optional<std::string_view>(joined_);
    }
}

std::string cleanText(std::string bytes, const Progress& progress) {
    bytes = inUtf8(gunzipped(ByteStream::of(bytes))).rest(kMaxSourceBytes);
    CleanLines lines(ByteStream::of(bytes));
    std::string clean;
    while (const auto line = lines.next()) {
        progress.throwIfCancelled();
        clean.append(*line).push_back('\n');
    }
    return clean;
}

}  // namespace fxlens
