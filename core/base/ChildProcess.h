#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/Descriptor.h"

namespace fxlens {

/// A program and its arguments. No shell ever sees it.
using Command = std::vector<std::string>;

/// The child did not start, died or hung. The message says which, for the user.
struct ProcessError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A helper program that exchanges lines of text over its standard input and output.
/// Destroying this object ends the child and whatever it started.
class ChildProcess {
public:
    /// `role` names the child in messages: "the GPU worker". `grace` is how long it may take to end
    /// once it is asked to.
    ChildProcess(const Command& command, std::string role,
                 std::chrono::milliseconds grace = std::chrono::milliseconds(300));
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    /// Queues a line. It is written while `receive` waits, so a child that never reads cannot
    /// block.
    void send(std::string_view line);

    /// The child's next line. Throws ProcessError if the child ends or `timeout` runs out first,
    /// and Cancelled on `stop`.
    std::string receive(std::chrono::milliseconds timeout, const std::stop_token& stop = {});
    /// The same, but empty if `timeout` runs out.
    std::optional<std::string> tryReceive(std::chrono::milliseconds timeout,
                                          const std::stop_token& stop);
    /// The end of what it has written to its standard error.
    const std::string& errorTail() const { return errorTail_; }

private:
    void exchange(int waitMs);
    void readErrors();
    [[noreturn]] void reportEnd();

    std::string role_;
    std::chrono::milliseconds grace_;
    pid_t pid_ = -1;
    Descriptor input_, output_, errors_;
    std::string unsent_, received_, errorTail_;
};

/// Splits a launcher such as `ssh -p 22 "gpu box"` into words, honouring quotes and backslashes.
/// Throws std::invalid_argument on an open quote.
Command splitCommand(std::string_view text);

/// The path of the running program.
std::string ownExecutable();

}  // namespace fxlens
