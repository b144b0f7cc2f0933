// Every printed form of a graph, logs and traces, in any encoding.
#include "tests/fuzz/Fuzzing.h"

void fxlens::fuzz::tryInput(std::string_view bytes) { exerciseFile(bytes); }
