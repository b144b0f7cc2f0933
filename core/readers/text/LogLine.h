#pragma once

#include <string_view>

namespace fxlens {

/// A line without what loggers and launchers put in front of it. The views point into the line.
struct LogLine {
    std::string_view text;
    std::string_view launcher;   ///< All before PyTorch's own prefix but a time: "[rank0]:".
    std::string_view rank;       ///< "0"
    std::string_view process;    ///< Empty if the line has no prefix of PyTorch's.
    std::string_view source;     ///< The statement that logged it: "torch/a.py:12".
    std::string_view compileId;  ///< "0/1": the frame, and its compilation.
    std::string_view attempt;    ///< "1" in "[0/0_1]".
    std::string_view artifact;   ///< "graph_code"
};

/// Takes apart "[rank0]:V1225 05:42:27.805000 24287 torch/a.py:12] [0/1] [__graph_code] text".
/// Also knows the prefixes of srun, Ray, vLLM, Docker, CI logs and quoted mail.
LogLine splitLogLine(std::string_view line);

}  // namespace fxlens
