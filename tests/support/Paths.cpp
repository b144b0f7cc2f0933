#include "tests/support/Paths.h"

#include "core/base/Files.h"
#include "core/readers/stream/CleanText.h"

namespace fxlens::test {

std::string projectPath(const std::string& relative) { return FXLENS_SOURCE_DIR "/" + relative; }

std::string projectText(const std::string& relative) {
    return readFile(projectPath(relative), kMaxInputBytes);
}

std::string samplePath(const std::string& name) {
    return projectPath("resources/samples/" + name + ".txt");
}

std::string binFolder() { return FXLENS_BIN_DIR; }

}  // namespace fxlens::test
