# Run by fxlens_embed: wraps the text file INPUT in a C++ function.
file(READ ${INPUT} text)
file(WRITE ${OUTPUT} "#include <string_view>
namespace fxlens::embedded {
std::string_view ${SYMBOL}() {
    static constexpr char text[] = R\"embedded(${text})embedded\";
    return {text, sizeof text - 1};
}
}
")
