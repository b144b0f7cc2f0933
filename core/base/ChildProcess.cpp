#include "core/base/ChildProcess.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/ProcessTree.h"
#include "core/base/Progress.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxLineBytes = 64 << 20;
constexpr std::size_t kErrorTailBytes = 600;

struct Channel {
    Descriptor ours, theirs;
};

// Sockets rather than pipes: writing to a dead child then fails instead of raising SIGPIPE.
Channel openChannel() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw ProcessError("cannot open a pipe: " + std::generic_category().message(errno));
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// Appends what has arrived, and closes `from` at its end.
void readAvailable(Descriptor& from, std::string& into) {
    std::array<char, 1 << 16> block{};
    const ssize_t count = recv(from.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count > 0)
        into.append(block.data(), static_cast<std::size_t>(count));
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        from = Descriptor();
}

/// How the child ended, if it does so in time. It stays unreaped, so its id cannot be reused.
std::optional<siginfo_t> awaitEnd(pid_t pid, std::chrono::milliseconds timeout) {
    const auto deadline = Clock::now() + timeout;
    do {
        siginfo_t end{};
        if (waitid(P_PID, static_cast<id_t>(pid), &end, WEXITED | WNOHANG | WNOWAIT) != 0) break;
        if (end.si_pid != 0) return end;
        std::this_thread::sleep_for(1ms);
    } while (Clock::now() < deadline);
    return std::nullopt;
}

}  // namespace

ChildProcess::ChildProcess(const Command& command, std::string role,
                           std::chrono::milliseconds grace)
    : role_(std::move(role)), grace_(grace) {
    if (command.empty()) throw ProcessError("no command is set for " + role_);
    Channel input = openChannel();
    Channel output = openChannel();
    Channel errors = openChannel();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.theirs.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors.theirs.get(), STDERR_FILENO);
    // A session of its own: one signal ends a launcher's children too, and a launcher that wants a
    // password fails at once instead of waiting on our terminal.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    Command words = command;
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    const int failure = posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0)
        throw ProcessError(fmt::format("cannot start {} ({}): {}", role_, command[0],
                                       std::generic_category().message(failure)));
    input_ = std::move(input.ours);
    output_ = std::move(output.ours);
    errors_ = std::move(errors.ours);
}

ChildProcess::~ChildProcess() {
    // Before anything ends, as an orphan no longer shows whose it was.
    ProcessTree tree(pid_);
    input_ = Descriptor();
    unsent_.clear();
    const auto await = [this](const auto& isDone) {
        for (const auto deadline = Clock::now() + grace_; !isDone() && Clock::now() < deadline;) {
            exchange(2);  // so that last words do not block it
            received_.clear();
        }
    };
    // The child first, so that a launcher such as srun or torchrun ends its job in its own way.
    kill(-pid_, SIGTERM);
    await([this] { return awaitEnd(pid_, 0ms).has_value(); });
    if (tree.refresh()) {
        tree.signal(SIGTERM);
        await([&tree] { return !tree.refresh(); });
        tree.signal(SIGKILL);
    }
    kill(-pid_, SIGKILL);
    // A process stuck in the GPU driver outlives SIGKILL; waiting for it would hang us too.
    if (awaitEnd(pid_, 1s)) waitpid(pid_, nullptr, 0);
}

void ChildProcess::send(std::string_view line) {
    unsent_ += line;
    unsent_ += '\n';
}

std::string ChildProcess::receive(std::chrono::milliseconds timeout, const std::stop_token& stop) {
    if (auto line = tryReceive(timeout, stop)) return std::move(*line);
    throw ProcessError(fmt::format("{} gave no answer for {:g} s and was stopped", role_,
                                   std::chrono::duration<double>(timeout).count()));
}

std::optional<std::string> ChildProcess::tryReceive(std::chrono::milliseconds timeout,
                                                    const std::stop_token& stop) {
    const auto deadline = Clock::now() + timeout;
    for (std::size_t searched = 0;;) {
        if (const auto end = received_.find('\n', searched); end != std::string::npos) {
            std::string line = received_.substr(0, end);
            received_.erase(0, end + 1);
            return line;
        }
        searched = received_.size();
        if (stop.stop_requested()) throw Cancelled();
        if (!output_) reportEnd();
        if (searched > kMaxLineBytes) throw ProcessError(role_ + " sent a line of over 64 MiB");
        if (Clock::now() >= deadline) return std::nullopt;
        exchange(10);
    }
}

void ChildProcess::exchange(int waitMs) {
    std::array<pollfd, 3> events{{{output_.get(), POLLIN, 0},
                                  {errors_.get(), POLLIN, 0},
                                  {unsent_.empty() ? -1 : input_.get(), POLLOUT, 0}}};
    if (poll(events.data(), events.size(), waitMs) <= 0) return;
    if (events[0].revents) readAvailable(output_, received_);
    if (events[1].revents) readErrors();
    if (events[2].revents) {
        const ssize_t sent =
            ::send(input_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0)
            unsent_.erase(0, static_cast<std::size_t>(sent));
        else if (errno != EAGAIN && errno != EINTR)
            unsent_.clear();  // the child stopped reading; its end or its silence is reported
    }
}

void ChildProcess::readErrors() {
    readAvailable(errors_, errorTail_);
    if (errorTail_.size() > kErrorTailBytes)
        errorTail_.erase(0, errorTail_.size() - kErrorTailBytes);
}

void ChildProcess::reportEnd() {
    const auto end = awaitEnd(pid_, 500ms);
    if (errors_) readErrors();
    std::string message = role_;
    if (!end)
        message += " closed its output";
    else if (end->si_code == CLD_EXITED)
        message += fmt::format(" exited with status {}", end->si_status);
    else
        message +=
            fmt::format(" was ended by signal {} ({})", end->si_status, strsignal(end->si_status));
    if (const auto said = trimmed(errorTail_); !said.empty()) message += fmt::format(": {}", said);
    throw ProcessError(message);
}

Command splitCommand(std::string_view text) {
    Command words;
    bool inWord = false;
    char quote = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (!quote && (c == ' ' || c == '\t')) {
            inWord = false;
            continue;
        }
        if (!std::exchange(inWord, true)) words.emplace_back();
        if (c == '\\' && quote != '\'' && i + 1 < text.size())
            words.back() += text[++i];
        else if (c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            words.back() += c;
    }
    if (quote) throw std::invalid_argument("the command has a quote that is never closed");
    return words;
}

std::string ownExecutable() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace fxlens
