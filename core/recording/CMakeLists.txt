fxlens_library(recording USES fxlens_passes fxlens_process)

file(GLOB package CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/python/fxlens/*.py)
set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_pythonPackage.cpp)
set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DINPUTS=${package}" -DOUTPUT=${output} -DSYMBOL=pythonPackage
            -P ${script}
    DEPENDS ${package} ${script}
    VERBATIM)
set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
target_sources(fxlens_recording PRIVATE ${output})
