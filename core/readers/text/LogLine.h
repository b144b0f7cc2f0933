#pragma once

#include <string_view>

namespace fxlens {

/// A line without what loggers and launchers put in front of it. The views point into the line.
struct LogLine {
    std::string_view text;
    std::string_view launcher;  ///< What names the process: "[rank0]:".
    std::string_view rank;      ///< "0"
    /// The "3" of a leading "3: ", which is srun's task or a line's number. It stays in `text`.
    std::string_view task;
    std::string_view process;    ///< Empty if the line has no prefix of PyTorch's.
    std::string_view source;     ///< The statement that logged it: "torch/a.py:12".
    std::string_view compileId;  ///< "0/1": the frame, and its compilation.
    std::string_view attempt;    ///< "1" in "[0/0_1]".
    std::string_view artifact;   ///< "graph_code"
};

/// Takes apart "[rank0]:V1225 05:42:27.805000 24287 torch/a.py:12] [0/1] [__graph_code] text".
/// Also knows how srun, Ray and vLLM name a rank. Other prefixes are a Margin.
LogLine splitLogLine(std::string_view line);

}  // namespace fxlens
