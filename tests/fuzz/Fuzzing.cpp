#include "tests/fuzz/Fuzzing.h"

#include <fmt/format.h>

#include <cstdlib>

#include "core/document/AnyFile.h"
#include "core/ir/Lint.h"
#include "core/ir/print/GraphJson.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens::fuzz {

void require(bool holds, std::string_view property) {
    if (holds) return;
    fmt::print(stderr, "It does not hold that {}\n", property);
    std::abort();
}

void exercise(const Graph& graph) {
    lint(graph);
    printReadable(graph);
    printJson(restated(graph, Metadata(graph)));
}

void exerciseFile(std::string_view bytes) {
    GraphFile file;
    if (!isAccepted([&] { file = openAnyBytes("input", bytes); })) return;
    for (GraphEntry& entry : file.graphs) exercise(entry.take());
}

}  // namespace fxlens::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fxlens::fuzz::tryInput({reinterpret_cast<const char*>(data), size});
    return 0;
}
