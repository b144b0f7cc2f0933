#pragma once

#include <exception>
#include <functional>
#include <stop_token>

namespace fxlens {

struct Cancelled : std::exception {
    const char* what() const noexcept override { return "cancelled"; }
};

/// Handed to long work, which calls `report` often. The default one does nothing.
struct Progress {
    std::stop_token stop;
    std::function<void(double fraction)> listener;

    void throwIfCancelled() const {
        if (stop.stop_requested()) throw Cancelled();
    }

    void report(std::size_t done, std::size_t total) const {
        throwIfCancelled();
        if (listener && total > 0) listener(static_cast<double>(done) / static_cast<double>(total));
    }
};

}  // namespace fxlens
