#pragma once

#include <stdexcept>
#include <string>

namespace fxlens {

/// Something wrong with the input. Code that only sees text leaves `file` for its caller to fill.
struct Diagnostic {
    std::string file;
    int line = 1;
    std::string cause;

    /// "FILE:LINE: cause"
    std::string text() const { return file + ":" + std::to_string(line) + ": " + cause; }
};

class InputError : public std::runtime_error {
public:
    InputError(int line, const std::string& cause) : std::runtime_error(cause), line_(line) {}

    Diagnostic in(std::string file) const { return {std::move(file), line_, what()}; }
    int line() const { return line_; }

private:
    int line_;
};

}  // namespace fxlens
