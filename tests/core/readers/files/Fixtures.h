#pragma once

#include "core/readers/files/GraphFile.h"
#include "core/readers/stream/CleanText.h"
#include "tests/support/Checks.h"
#include "tests/support/Paths.h"

namespace fxlens::test {

inline std::string fixturePath(const std::string& name) {
    return projectPath("tests/fixtures/formats/" + name);
}
inline std::string fixtureBytes(const std::string& name) {
    return projectText("tests/fixtures/formats/" + name);
}
inline std::string fixtureText(const std::string& name) { return cleanText(fixtureBytes(name)); }

/// With the first `from` replaced.
inline std::string edited(std::string text, std::string_view from, std::string_view to) {
    return text.replace(text.find(from), from.size(), to);
}

/// "rank 0 > compilation 0/1 > Forward" for each graph.
inline Lines listed(const GraphFile& file) {
    Lines lines;
    for (const GraphEntry& entry : file.graphs)
        lines.push_back(joined(entry.group, " > ") + (entry.group.empty() ? "" : " > ") +
                        entry.name);
    return lines;
}

}  // namespace fxlens::test
