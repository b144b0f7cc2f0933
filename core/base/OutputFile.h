#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

/// A file that the user has named for a result, without being asked about what is there. It
/// replaces only an empty file or one of its own kind, and never an input.
class OutputFile {
public:
    enum class Kind : std::uint8_t {
        Recording,
        Report,
        Reproducer,
        Png,
        Svg,
        Pdf,
        Dot,
        Geometry,
        Tensors
    };

    /// Make it before the work starts: it throws std::invalid_argument if the path is refused.
    /// `inputs` are files and folders, or "-" for standard input. Those that do not exist are
    /// ignored.
    OutputFile(std::string path, Kind kind, const std::vector<std::string>& inputs);

    /// Whether writing would replace an earlier result.
    bool holdsEarlier() const;
    /// As `writeFile`. It looks once more at what it replaces, and may refuse too.
    void write(std::string_view bytes) const;

private:
    void requireOwnKind() const;

    std::string path_;
    Kind kind_;
};

}  // namespace fxlens
