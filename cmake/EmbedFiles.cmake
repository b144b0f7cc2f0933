# Run by fxlens_embed_files: wraps the names and texts of the files INPUTS in a C++ function.
foreach(input ${INPUTS})
    cmake_path(RELATIVE_PATH input BASE_DIRECTORY ${BASE} OUTPUT_VARIABLE name)
    file(READ ${input} text)
    string(APPEND entries "        {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <string_view>
#include <vector>
namespace fxlens::embedded {
std::vector<std::pair<std::string_view, std::string_view>> ${SYMBOL}() {
    return {
${entries}    };
}
}
")
