#include "core/readers/archives/Archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <exception>

#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"

namespace fxlens {
namespace {

constexpr std::size_t kBlockBytes = 1 << 16;

/// Weights, constants and sample inputs, and the pickles of `torch.save`.
bool holdsTensors(std::string_view path) {
    return contains(path, "/data/weights/") || contains(path, "/data/constants/") ||
           path.ends_with(".pt") || path.ends_with(".pkl") ||
           (contains(path, "/data/") && toInteger(path.substr(path.rfind('/') + 1)));
}

/// libarchive drops a name that the thread's locale cannot spell.
class InUtf8Locale {
public:
    InUtf8Locale() {
        static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        before_ = uselocale(utf8);
    }
    ~InUtf8Locale() { uselocale(before_); }
    InUtf8Locale(const InUtf8Locale&) = delete;
    InUtf8Locale& operator=(const InUtf8Locale&) = delete;

private:
    locale_t before_;
};

class Archive {
public:
    Archive(const InputFile& input, ByteStream& bytes) : bytes_(bytes) {
        if (!handle_) throw std::bad_alloc();
        if (!bytes.head().starts_with("PK")) {
            // Only filters that are built in: for others, libarchive would start a program.
            archive_read_support_filter_xz(get());
            archive_read_support_filter_zstd(get());
            archive_read_support_filter_bzip2(get());
            archive_read_support_format_tar(get());
            archive_read_support_format_raw(get());
            check(archive_read_open(get(), this, nullptr, supply, nullptr));
            return;
        }
        // A zip has its directory at the end, which lets us pass over the weights.
        archive_read_support_format_zip_seekable(get());
        if (!input.seekable) zip_ = bytes.rest(kMaxInputBytes);
        const int status = input.seekable
                               ? archive_read_open_filename(get(), input.name.c_str(), kBlockBytes)
                               : archive_read_open_memory(get(), zip_.data(), zip_.size());
        if (status != ARCHIVE_OK)
            throw InputError(1, "the archive has no directory at its end; is it cut off?");
    }

    /// Moves to the next regular file.
    std::optional<std::string> nextMember() {
        const InUtf8Locale locale;
        for (archive_entry* entry = nullptr;;) {
            // A name that is not UTF-8 draws a warning.
            const int status = archive_read_next_header(get(), &entry);
            if (status != ARCHIVE_WARN && check(status) == ARCHIVE_EOF) return std::nullopt;
            if (archive_entry_filetype(entry) != AE_IFREG) continue;
            const char* path = archive_entry_pathname(entry);
            return path ? path : "unnamed";
        }
    }

    bool isOneFile() { return archive_format(get()) == ARCHIVE_FORMAT_RAW; }

    ByteStream member(Collector& collector) {
        return ByteStream([this, &collector] {
            const la_int64_t before = archive_filter_bytes(get(), -1);
            const auto count = check(archive_read_data(get(), block_.data(), block_.size()));
            if (archive_format(get()) == ARCHIVE_FORMAT_ZIP)
                collector.noteZipRead(static_cast<std::size_t>(
                    std::max<la_int64_t>(archive_filter_bytes(get(), -1) - before, 0)));
            return std::string_view(block_.data(), static_cast<std::size_t>(count));
        });
    }

private:
    archive* get() { return handle_.get(); }

    /// No exception may pass through the library, so `check` throws it afterwards.
    static la_ssize_t supply(archive* /*handle*/, void* self, const void** block) {
        auto& reader = *static_cast<Archive*>(self);
        try {
            const std::string_view next = reader.bytes_.next();
            *block = next.data();
            return static_cast<la_ssize_t>(next.size());
        } catch (...) {
            reader.failure_ = std::current_exception();
            return -1;
        }
    }

    la_ssize_t check(la_ssize_t status) {
        if (failure_) std::rethrow_exception(failure_);
        if (status >= 0) return status;
        const char* cause = archive_error_string(get());
        throw InputError(1,
                         "the archive is damaged: " + std::string(cause ? cause : "it is cut off"));
    }

    ByteStream& bytes_;
    std::string zip_, block_ = std::string(kBlockBytes, '\0');
    std::exception_ptr failure_;
    std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(),
                                                                   archive_read_free};
};

}  // namespace

void readArchive(const InputFile& input, ByteStream& bytes, Collector& collector) {
    Archive archive(input, bytes);
    const std::size_t before = collector.found();
    bool pickled = false;
    while (const auto path = archive.nextMember()) {
        collector.progress().throwIfCancelled();
        if (archive.isOneFile()) {
            collector.read({input.name, input.group, input.depth + 1}, archive.member(collector));
            break;
        }
        pickled |= path->ends_with("data.pkl");
        if (holdsTensors(*path)) continue;
        InputFile member = Collector::inside(input, *path);
        // In a .pt2, only the model's name tells graphs apart.
        if (const auto at = path->find("/models/");
            at != std::string::npos && path->ends_with(".json")) {
            member.group = input.group;
            if (!path->ends_with("/model.json")) member.group.push_back(path->substr(at + 8));
        }
        collector.read(member, archive.member(collector));
    }
    if (input.depth == 0 && collector.found() == before)
        throw InputError(1, pickled ? "this is a pickle, which fxlens never loads; save the "
                                      "program with torch.export.save"
                                    : "no FX graph in the archive");
}

}  // namespace fxlens
