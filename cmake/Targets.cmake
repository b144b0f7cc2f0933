# fxlens_library(FOLDER USES targets... [PRIVATE_USES targets...] [NAME name] [EXCEPT paths...]
#                [HEADERS set])
# A static library of every source in and below FOLDER, so that a wrong dependency fails to link.
# That of `ops/meta` is fxlens_ops_meta. The sets of precompiled headers are in Headers.cmake.
function(fxlens_library folder)
    cmake_parse_arguments(ARG "" "NAME;HEADERS" "USES;PRIVATE_USES;EXCEPT" ${ARGN})
    string(REPLACE / _ name ${folder})
    if(ARG_NAME)
        set(name ${ARG_NAME})
    endif()
    file(REAL_PATH ${folder} folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cpp ${folder}/*.h)
    foreach(path ${ARG_EXCEPT})
        list(FILTER sources EXCLUDE REGEX "^${path}(/|$)")
    endforeach()
    list(TRANSFORM sources PREPEND ${folder}/)
    add_library(fxlens_${name} STATIC ${sources})
    set_property(GLOBAL PROPERTY "fxlens_library_of_${folder}" fxlens_${name})
    target_link_libraries(fxlens_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE_USES})
    if(NOT ARG_HEADERS)
        set(ARG_HEADERS standard)
    endif()
    fxlens_use_headers(fxlens_${name} ${ARG_HEADERS})
endfunction()

# Sets RESULT to the library that holds FOLDER, which starts at the top of the project.
function(fxlens_library_of folder result)
    file(REAL_PATH ${folder} path BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    get_property(library GLOBAL PROPERTY "fxlens_library_of_${path}")
    cmake_path(GET folder PARENT_PATH parent)
    if(NOT library AND parent)
        fxlens_library_of(${parent} library)
    endif()
    set(${result} ${library} PARENT_SCOPE)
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
