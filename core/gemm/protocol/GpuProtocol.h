#pragma once

#include <memory>
#include <variant>

#include "core/ir/Sym.h"

/// What the window and `fxlens-gpu serve` say to each other: one line of JSON a message. The window
/// sends a Request; the worker answers with events, of which the last is a Report or a Failure.
namespace fxlens::gpu {

constexpr int kProtocolVersion = 1;

struct KernelTimeline;

struct Request {
    std::string graph;  ///< Text, not a path: the worker may run on another host.
    std::string node;   ///< As Graph::pathOf gives it.
    Bindings sizes;
    bool tune = false;
    std::string routing;  ///< For a grouped product. See core/gemm/problem/Routing.h.
    bool timeline = false;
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
struct TuningResult {
    std::string config;
    double microseconds = 0;
    std::string rejected;  ///< Why it has no time.
    std::string flaw;
};

/// The most that was measured on the card.
struct Ceilings {
    double tflops = 0, gigabytesPerSecond = 0;
};

struct Report {
    std::string device, driver, date, node, problem, backend, config, math;
    std::string libraryEpilogue;  ///< Empty if cuBLASLt has none that fits, and so no `library`.
    Timing fused, unfused, gemm, library;
    double flops = 0, bytes = 0, tflops = 0, relativeError = 0, compileMs = 0;
    bool cached = false;  ///< The kernel came from the disk cache.
    int registers = 0, spillBytes = 0, sharedBytes = 0;
    double occupancy = 0;
    Ceilings ceilings;
    std::vector<TuningResult> trials;
    std::string nvrtc;  ///< Its version.
    std::string flaw;   ///< What the assembler said that can slow the kernel; empty if nothing.
    /// For a grouped product, the rows of each group as it was timed. `gemm` and `unfused` are then
    /// with fxlens's own product, as cuBLASLt has none.
    std::vector<std::int64_t> groupRows;
    std::string assembly;  ///< What the graph gave as inline assembly, a line for each node.
    /// Until the first word of a worker that was started for this run. The client sets it.
    double waitSeconds = 0;
    /// What a consumer's thread uses, and what it is given. `registers` is the count at entry.
    /// Both are 0 for a kernel that has no consumers.
    int consumerRegisters = 0, consumerLimit = 0;
    std::shared_ptr<const KernelTimeline> timeline;  ///< Null unless it was asked for.

    double savedMicroseconds() const { return unfused.median - fused.median; }
    /// Whose product `gemm` and `unfused` are with.
    std::string productName() const { return groupRows.empty() ? "cuBLASLt" : "fxlens's product"; }
    /// Each time that there is, with its label.
    std::vector<std::pair<std::string, Timing>> timings() const;
    /// The other figures, as a few lines.
    std::string details() const;
};

/// To follow a time: "; flawed: it spills 8 bytes". Empty if `flaw` is.
std::string flawNote(const std::string& flaw);

/// "168 registers", or with consumers "216 of 240 registers in the consumers (168 at entry)".
std::string registersText(int atEntry, int ofConsumers, int limit);

struct Failure {
    enum class Kind : std::uint8_t {
        BadInput,
        NoGpu,
        Failed,
        Lost,  ///< The worker never says this: it died, hung or was cancelled.
    };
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
