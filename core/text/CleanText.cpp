#include "core/text/CleanText.h"

#include <fmt/core.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;

int lineAtEndOf(std::string_view text) {
    return 1 + static_cast<int>(std::ranges::count(text, '\n'));
}

std::string gunzip(std::string_view packed, const Progress& progress) {
    z_stream stream{};
    if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(packed.size());
    std::string text;
    std::array<char, 1 << 16> block{};
    while (true) {
        progress.throwIfCancelled();
        stream.next_out = reinterpret_cast<Bytef*>(block.data());
        stream.avail_out = block.size();
        const int status = inflate(&stream, Z_NO_FLUSH);
        const std::size_t count = block.size() - stream.avail_out;
        if (text.size() + count > kMaxInputBytes)
            throw InputError(1, fmt::format("the file unpacks to over the limit of {} MiB",
                                            kMaxInputBytes >> 20));
        text.append(block.data(), count);
        if (status == Z_STREAM_END) {
            // `cat a.gz b.gz` is a valid gzip file.
            if (stream.avail_in == 0 || *stream.next_in != 0x1F) return text;
            inflateReset(&stream);
        } else if (status != Z_OK) {
            throw InputError(lineAtEndOf(text), status == Z_BUF_ERROR ? "the gzip data is cut off"
                                                                      : "the gzip data is damaged");
        }
    }
}

std::string fromUtf16(std::string_view bytes, bool littleEndian) {
    const auto unit = [&](std::size_t at) -> char32_t {
        const auto first = static_cast<unsigned char>(bytes[at]);
        const auto second = static_cast<unsigned char>(bytes[at + 1]);
        return littleEndian ? first | second << 8 : first << 8 | second;
    };
    std::string text;
    text.reserve(bytes.size() / 2);
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        char32_t character = unit(at);
        if (character >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
            at += 2;
            character = 0x10000 + ((character & 0x3FF) << 10) + (unit(at) & 0x3FF);
        }
        appendUtf8(text, character);
    }
    return text;
}

std::string toUtf8(std::string bytes) {
    if (bytes.size() < 4) return bytes;
    // Without a byte order mark, ASCII in UTF-16 shows as every other byte being zero.
    const bool little = bytes.starts_with("\xFF\xFE") || (bytes[0] && !bytes[1] && !bytes[3]);
    const bool big = bytes.starts_with("\xFE\xFF") || (!bytes[0] && bytes[1] && !bytes[2]);
    return little || big ? fromUtf16(bytes, little) : std::move(bytes);
}

/// Removes "[...]" from the front of `line`, if `accept` likes what is inside.
template <class Accept>
bool skipTag(std::string_view& line, Accept accept) {
    const auto end = line.starts_with('[') ? line.find(']') : npos;
    if (end == npos || !accept(line.substr(1, end - 1))) return false;
    line.remove_prefix(end + 1);
    return true;
}

/// Removes "[rank0]:V1225 05:42:27.805000 24287 file.py:12] [0/0] [__graph_code] ".
std::string_view withoutLogPrefix(std::string_view line) {
    const auto isRank = [](std::string_view tag) {
        return tag.starts_with("rank") || tag.starts_with("default");
    };
    while (skipTag(line, isRank)) line = withoutPrefix(line, ":");
    const bool stamped = line.size() > 21 && contains("VIWEC", line.substr(0, 1)) &&
                         toInteger(line.substr(1, 4)) && line[5] == ' ' && line[8] == ':';
    const auto end = stamped ? line.find(']') : npos;
    if (end == npos) return line;
    line.remove_prefix(end + 1);
    do {
        line = withoutPrefix(line, " ");
    } while (skipTag(line, [](std::string_view tag) {
        return tag.starts_with("__") || tag.find_first_not_of("0123456789/_!-") == npos;
    }));
    return line;
}

/// Rewrites in place: no step makes the text longer.
void dropInvisibles(std::string& text) {
    const std::string_view source = text;
    std::size_t length = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
        const char c = source[i];
        if (c >= ' ') {
            text[length++] = c;
        } else if (c == '\r') {
            const auto after = source.find_first_not_of('\r', i);
            if (after == npos || source[after] != '\n') text[length++] = '\n';
        } else if (source.substr(i).starts_with("\x1B[")) {
            i = std::min(source.find_first_not_of("0123456789;?", i + 2), source.size());
        } else if (source.substr(i).starts_with("\xC2\xA0")) {
            text[length++] = ' ';
            ++i;
        } else if (source.substr(i).starts_with("\xEF\xBB\xBF") ||
                   source.substr(i).starts_with("\xE2\x80\x8B")) {
            i += 2;
        } else if (c != '\x1A') {
            text[length++] = c;
        }
    }
    text.resize(length);
}

void dropLogPrefixes(std::string& text, const Progress& progress) {
    std::string_view rest = text;
    std::size_t length = 0;
    while (!rest.empty()) {
        progress.throwIfCancelled();
        const std::string_view line = withoutLogPrefix(takeLine(rest));
        std::char_traits<char>::move(&text[length], line.data(), line.size());
        length += line.size();
        if (length < text.size()) text[length++] = '\n';
    }
    text.resize(length);
}

}  // namespace

std::string cleanText(std::string bytes, const Progress& progress) {
    if (bytes.starts_with("\x1F\x8B")) bytes = gunzip(bytes, progress);
    if (bytes.starts_with("PK\x03\x04"))
        throw InputError(1, "this is an archive; open the text that print_readable() writes");
    std::string text = toUtf8(std::move(bytes));
    dropInvisibles(text);
    dropLogPrefixes(text, progress);
    return text;
}

}  // namespace fxlens
