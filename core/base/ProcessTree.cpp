#include "core/base/ProcessTree.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

struct Process {
    pid_t pid, parent;
    std::uint64_t started;
};

/// Empty if it has ended. The fields are those of proc(5), from the one after the name.
std::optional<Process> processOf(pid_t pid) {
    constexpr std::size_t kState = 0, kParent = 1, kStartTime = 19;
    std::string text;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), text, '\0');
    const std::size_t nameEnd = text.rfind(") ");
    if (nameEnd == std::string::npos) return std::nullopt;
    const auto fields = split(std::string_view(text).substr(nameEnd + 2), ' ');
    if (fields.size() <= kStartTime || fields[kState] == "Z") return std::nullopt;
    return Process{pid, static_cast<pid_t>(toInteger(fields[kParent]).value_or(0)),
                   static_cast<std::uint64_t>(toInteger(fields[kStartTime]).value_or(0))};
}

std::vector<Process> livingProcesses() {
    std::vector<Process> all;
    std::error_code error;
    for (std::filesystem::directory_iterator at("/proc", error);
         !error && at != std::filesystem::directory_iterator(); at.increment(error))
        if (const auto pid = toInteger(at->path().filename().native()))
            if (const auto process = processOf(static_cast<pid_t>(*pid))) all.push_back(*process);
    return all;
}

}  // namespace

ProcessTree::ProcessTree(pid_t root) {
    if (const auto process = processOf(root)) members_[root] = process->started;
    refresh();
}

bool ProcessTree::refresh() {
    std::erase_if(members_, [](const auto& member) {
        const auto process = processOf(member.first);
        return !process || process->started != member.second;
    });
    if (members_.empty()) return false;
    const std::vector<Process> all = livingProcesses();
    for (std::size_t known = 0; known != members_.size();) {
        known = members_.size();
        for (const Process& process : all)
            if (members_.contains(process.parent)) members_.emplace(process.pid, process.started);
    }
    return true;
}

void ProcessTree::signal(int number) const {
    for (const auto& [pid, started] : members_) kill(pid, number);
}

}  // namespace fxlens
