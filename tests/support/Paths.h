#pragma once

#include <string>

namespace fxlens::test {

/// `relative` starts at the top of the project: "tests/fixtures/formulas.txt".
std::string projectPath(const std::string& relative);
std::string projectText(const std::string& relative);
/// "block_joint" gives the path of that sample.
std::string samplePath(const std::string& name);
/// Where fxlens and fxlens-gpu are.
std::string binFolder();

}  // namespace fxlens::test
