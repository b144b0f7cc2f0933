# fxlens_library(NAME USES targets... [PRIVATE_USES targets...] [FOLDER folder] [EXCEPT files...]
#                [HEADERS set])
# One static library a folder, of every source in and below it, so that a wrong dependency fails
# to link. The sets of precompiled headers are in Headers.cmake.
function(fxlens_library name)
    cmake_parse_arguments(ARG "" "FOLDER;HEADERS" "USES;PRIVATE_USES;EXCEPT" ${ARGN})
    set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${ARG_FOLDER})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
         ${folder}/*.cpp ${folder}/*.h)
    list(REMOVE_ITEM sources "" ${ARG_EXCEPT})
    add_library(fxlens_${name} STATIC ${sources})
    target_link_libraries(fxlens_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE_USES})
    if(NOT ARG_HEADERS)
        set(ARG_HEADERS standard)
    endif()
    fxlens_use_headers(fxlens_${name} ${ARG_HEADERS})
endfunction()

# Defines `std::string_view fxlens::embedded::SYMBOL()`, which returns the text of FILE.
function(fxlens_embed target symbol file)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_${symbol}.cpp)
    set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${output} -DSYMBOL=${symbol} -P ${script}
        DEPENDS ${file} ${script}
        VERBATIM)
    set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
    target_sources(${target} PRIVATE ${output})
endfunction()

# fxlens_embed_files(TARGET SYMBOL BASE files...) defines `fxlens::embedded::SYMBOL()`, which returns
# each file's path from BASE with its text.
function(fxlens_embed_files target symbol base)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_${symbol}.cpp)
    set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} "-DINPUTS=${ARGN}" -DBASE=${base} -DOUTPUT=${output}
                -DSYMBOL=${symbol} -P ${script}
        DEPENDS ${ARGN} ${script}
        VERBATIM)
    set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
    target_sources(${target} PRIVATE ${output})
endfunction()

# fxlens_program(NAME SOURCES files... USES targets...) builds bin/NAME.
function(fxlens_program name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
    add_executable(${name} ${ARG_SOURCES})
    target_link_libraries(${name} PRIVATE ${ARG_USES} CLI11::CLI11)
    target_compile_definitions(${name} PRIVATE FXLENS_VERSION="${PROJECT_VERSION}")
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
