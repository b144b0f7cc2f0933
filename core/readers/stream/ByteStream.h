#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace fxlens {

/// Bytes that arrive block by block, so that no file has to fit in memory.
/// Passes on whatever its source throws.
class ByteStream {
public:
    /// Returns the next block, valid until the next call; an empty one at the end.
    using Source = std::function<std::string_view()>;

    explicit ByteStream(Source source) : source_(std::move(source)) {}
    /// `bytes` must outlive the stream.
    static ByteStream of(std::string_view bytes);

    /// The first 4 KiB, by which a format is known. Call it before `next`.
    std::string_view head();
    std::string_view next();
    /// All that is left. Throws InputError past `limit` bytes.
    std::string rest(std::size_t limit);

private:
    Source source_;
    std::string head_;
    bool headTaken_ = false, ended_ = false;
};

/// These two pass on a stream of any other kind as it is. Reading them throws InputError.
ByteStream gunzipped(ByteStream stream);
ByteStream inUtf8(ByteStream stream);

}  // namespace fxlens
