#pragma once

#include <cstdint>
#include <string>

namespace fxlens {

constexpr std::size_t kMaxExcerptBytes = 256 << 20;

/// Where in a log a graph was printed. Each part is empty if the text does not say.
struct LogPlace {
    std::string rank;
    std::string process;  ///< Only where another process of that rank has compiled before.
    std::string compileId, stage;
    int attempt = 0;
};

/// The text of one graph with its subgraphs, cut out of a file.
struct Excerpt {
    enum class Form : std::uint8_t {
        Python,   ///< print_readable(), gm.code, str(ExportedProgram)
        Repro,    ///< fx_graph_runnable.py
        Listing,  ///< print(gm.graph)
        Table,    ///< gm.graph.print_tabular()
        Dot,      ///< FxGraphDrawer
    };

    Form form = Form::Python;
    /// Lines that other writers put in between are blank, which keeps the line numbers.
    std::string text;
    int line = 1;
    LogPlace place;
    bool overLimit = false;  ///< `text` stops at kMaxExcerptBytes.
};

}  // namespace fxlens
