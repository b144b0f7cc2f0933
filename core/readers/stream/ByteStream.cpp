#include "core/readers/stream/ByteStream.h"

#include <fmt/core.h>

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr std::size_t kHeadBytes = 4096;
constexpr std::size_t kBlockBytes = 1 << 16;

class Gunzip {
public:
    explicit Gunzip(ByteStream packed) : packed_(std::move(packed)) {
        if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    }
    Gunzip(const Gunzip&) = delete;
    Gunzip& operator=(const Gunzip&) = delete;
    ~Gunzip() { inflateEnd(&stream_); }

    std::string_view next() {
        while (true) {
            if (stream_.avail_in == 0) {
                const std::string_view input = packed_.next();
                stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
                stream_.avail_in = static_cast<uInt>(input.size());
            }
            if (status_ == Z_STREAM_END) {
                // `cat a.gz b.gz` is a valid gzip file.
                if (stream_.avail_in == 0 || *stream_.next_in != 0x1F) return {};
                inflateReset(&stream_);
            } else if (status_ != Z_OK) {
                throw InputError(1, status_ == Z_BUF_ERROR ? "the gzip data is cut off"
                                                           : "the gzip data is damaged");
            }
            stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
            stream_.avail_out = kBlockBytes;
            status_ = inflate(&stream_, Z_NO_FLUSH);
            if (stream_.avail_out < kBlockBytes)
                return {block_.data(), kBlockBytes - stream_.avail_out};
        }
    }

private:
    ByteStream packed_;
    z_stream stream_{};
    int status_ = Z_OK;
    std::string block_ = std::string(kBlockBytes, '\0');
};

class Utf16Decoder {
public:
    Utf16Decoder(ByteStream wide, bool littleEndian)
        : wide_(std::move(wide)), littleEndian_(littleEndian) {}

    std::string_view next() {
        for (text_.clear(); text_.empty();) {
            const std::string_view block = wide_.next();
            if (block.empty()) break;
            bytes_ += block;
            decode();
        }
        return text_;
    }

private:
    char32_t unit(std::size_t at) const {
        const auto first = static_cast<unsigned char>(bytes_[at]);
        const auto second = static_cast<unsigned char>(bytes_[at + 1]);
        return littleEndian_ ? first | second << 8 : first << 8 | second;
    }

    /// Leaves the bytes of a character that the block's end cuts.
    void decode() {
        std::size_t at = 0;
        for (; at + 1 < bytes_.size(); at += 2) {
            char32_t character = unit(at);
            const bool firstOfPair = character >> 10 == 0x36;
            if (firstOfPair && at + 3 >= bytes_.size()) break;
            if (firstOfPair && unit(at + 2) >> 10 == 0x37) {
                at += 2;
                character = 0x10000 + ((character & 0x3FF) << 10) + (unit(at) & 0x3FF);
            }
            appendUtf8(text_, character);
        }
        bytes_.erase(0, at);
    }

    ByteStream wide_;
    bool littleEndian_;
    std::string bytes_, text_;
};

template <class Filter, class... Arguments>
ByteStream through(Arguments... arguments) {
    return ByteStream(
        [filter = std::make_shared<Filter>(std::move(arguments)...)] { return filter->next(); });
}

}  // namespace

ByteStream ByteStream::of(std::string_view bytes) {
    return ByteStream([bytes]() mutable {
        const std::string_view block = bytes.substr(0, kBlockBytes);
        bytes.remove_prefix(block.size());
        return block;
    });
}

std::string_view ByteStream::head() {
    while (head_.size() < kHeadBytes && !ended_) {
        try {
            const std::string_view block = source_();
            ended_ = block.empty();
            head_ += block;
        } catch (const InputError& error) {
            // What came before the damage is still worth reading.
            if (head_.empty()) throw;
            source_ = [error]() -> std::string_view { throw InputError(error); };
            break;
        }
    }
    return std::string_view(head_).substr(0, kHeadBytes);
}

std::string_view ByteStream::next() {
    if (!std::exchange(headTaken_, true) && !head_.empty()) return head_;
    const std::string_view block = ended_ ? std::string_view() : source_();
    ended_ = block.empty();
    return block;
}

std::string ByteStream::rest(std::size_t limit) {
    std::string bytes;
    for (auto block = next(); !block.empty(); block = next()) {
        if (bytes.size() + block.size() > limit)
            throw InputError(1, fmt::format("the file is over the limit of {} MiB", limit >> 20));
        // Pages cost nothing until they are written, but growing would hold two copies.
        if (bytes.size() > limit / 8) bytes.reserve(limit);
        bytes += block;
    }
    return bytes;
}

ByteStream gunzipped(ByteStream stream) {
    if (!stream.head().starts_with("\x1F\x8B")) return stream;
    return through<Gunzip>(std::move(stream));
}

ByteStream inUtf8(ByteStream stream) {
    const std::string_view head = stream.head();
    if (head.size() < 4) return stream;
    // Without a byte order mark, ASCII in UTF-16 shows as every other byte being zero.
    const bool little = head.starts_with("\xFF\xFE") || (head[0] && !head[1] && !head[3]);
    const bool big = head.starts_with("\xFE\xFF") || (!head[0] && head[1] && !head[2]);
    if (!little && !big) return stream;
    return through<Utf16Decoder>(std::move(stream), little);
}

}  // namespace fxlens
