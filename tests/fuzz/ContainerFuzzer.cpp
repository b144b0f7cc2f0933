// DOT, exported programs, gzip and archives.
#include "tests/fuzz/Fuzzing.h"

/// cgraph's parser keeps the pieces of a graph that has a syntax error.
extern "C" const char* __lsan_default_suppressions() { return "leak:libcgraph"; }

void fxlens::fuzz::tryInput(std::string_view bytes) { exerciseFile(bytes); }
