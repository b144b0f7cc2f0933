#include "core/readers/stream/ByteStream.h"

#include <fmt/format.h>
#include <iconv.h>

#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/base/Diagnostic.h"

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

/// The byte order mark tells iconv the order.
class Utf16Decoder {
public:
    explicit Utf16Decoder(ByteStream wide) : wide_(std::move(wide)) {
        if (reinterpret_cast<std::intptr_t>(converter_) == -1)
            throw InputError(1, "this system cannot convert UTF-16");
    }
    Utf16Decoder(const Utf16Decoder&) = delete;
    Utf16Decoder& operator=(const Utf16Decoder&) = delete;
    ~Utf16Decoder() { iconv_close(converter_); }

    std::string_view next() {
        while (true) {
            char *from = bytes_.data(), *to = text_.data();
            std::size_t left = bytes_.size(), room = text_.size();
            errno = 0;
            iconv(converter_, &from, &left, &to, &room);
            const bool damaged = errno == EILSEQ;
            bytes_.erase(0, bytes_.size() - left);
            if (room < text_.size()) return {text_.data(), text_.size() - room};
            if (damaged) throw InputError(1, "the UTF-16 text is damaged");
            const std::string_view block = wide_.next();
            if (block.empty()) return {};
            bytes_ += block;
        }
    }

private:
    ByteStream wide_;
    iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
    std::string bytes_, text_ = std::string(kBlockBytes, '\0');
};

template <class Filter>
ByteStream through(ByteStream stream) {
    return ByteStream(
        [filter = std::make_shared<Filter>(std::move(stream))] { return filter->next(); });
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
    if (!head.starts_with("\xFF\xFE") && !head.starts_with("\xFE\xFF")) return stream;
    return through<Utf16Decoder>(std::move(stream));
}

}  // namespace fxlens
