#pragma once

#include <variant>

#include "core/ir/Sym.h"

/// What the window and `fxlens-gpu serve` say to each other: one line of JSON a message. The window
/// sends a Request; the worker answers with events, of which the last is a Report or a Failure.
namespace fxlens::gpu {

constexpr int kProtocolVersion = 1;

struct Request {
    std::string graph;  ///< Text, not a path: the worker may run on another host.
    std::string node;   ///< As Graph::pathOf gives it.
    Bindings sizes;
    bool tune = false;
};

struct Stage {
    std::string doing;
};

/// Sent before the GPU is touched, and again if another kernel wins the tuning.
struct Source {
    std::string cuda;
};

/// In microseconds.
struct Timing {
    double median = 0, fastest = 0, slowest = 0;
};

/// One configuration that the tuner tried.
struct Trial {
    std::string config;
    double microseconds = 0;
    std::string rejected;  ///< Why it has no time.
};

struct Report {
    std::string device, node, problem, config, math;
    Timing fused, unfused, gemm;
    double tflops = 0, relativeError = 0, compileMs = 0;
    int registers = 0, spillBytes = 0;
    std::vector<Trial> trials;
};

struct Failure {
    enum class Kind : std::uint8_t { BadInput, NoGpu, Failed };
    Kind kind = Kind::Failed;
    std::string message;
};

using Event = std::variant<Stage, Source, Report, Failure>;

std::string encode(const Request& request);
std::string encode(const Event& event);

/// Throws std::invalid_argument, also for another version of the protocol.
Request decodeRequest(const std::string& line);
/// Empty for a line that is not an event, such as a login banner.
std::optional<Event> decodeEvent(const std::string& line);

/// The output of `fxlens-gpu profile --json`.
std::string reportsJson(const std::vector<Report>& reports);

}  // namespace fxlens::gpu
