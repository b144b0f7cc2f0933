#pragma once

#include <string>
#include <vector>

#include "core/gemm/protocol/GpuProtocol.h"

/// Shell scripts in the place of the GPU worker and of Python. Their times are made up.
namespace fxlens::test {

/// It gives an answer to each line that fits the shell's `pattern`; the last one again and again.
inline std::string answeringScript(const std::string& pattern,
                                   const std::vector<std::string>& answers) {
    std::string script = "n=0; while read -r line; do case $line in " + pattern +
                         ") n=$((n + 1)) ;; *) continue ;; esac; case $n in\n";
    for (std::size_t at = 1; at <= answers.size(); ++at)
        script += (at == answers.size() ? "*" : std::to_string(at)) + ") cat <<'END'\n" +
                  answers[at - 1] + "\nEND\n;;\n";
    return script + "esac; done\n";
}

inline std::string standInWorker(const std::vector<gpu::Event>& events) {
    std::vector<std::string> answers;
    answers.reserve(events.size());
    for (const gpu::Event& event : events) answers.push_back(gpu::encode(event));
    return answeringScript("*", answers);
}

/// One record for each request to time or to measure.
inline std::string standInPython(std::vector<std::string> records) {
    for (std::string& record : records) record += "\n{\"type\":\"done\"}";
    return R"(head -n 1 > /dev/null; echo '{"type":"ready"}'; )" +
           answeringScript(R"('{"type":"time"'*|'{"type":"measure"'*)", records);
}

inline std::string timingRecord(int microseconds) {
    const std::string time = std::to_string(microseconds);
    return R"({"type":"timing","torch":"2.x","us":)" + time + R"(,"min_us":)" + time +
           R"(,"max_us":)" + time + "}";
}

}  // namespace fxlens::test
