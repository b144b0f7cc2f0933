# Precompiled headers, of other people's code only, so that no change of ours rebuilds them.
set(standard_headers algorithm array chrono cmath filesystem functional map memory mutex optional
    ranges set span stop_token string thread unordered_map unordered_set variant vector fmt/format.h)
set(widget_headers QAbstractItemModel QAction QApplication QKeyEvent QLabel QMainWindow QMenu
    QPainter QTimer QTreeView)

# fxlens_header_set(NAME HEADERS headers... [USES targets...])
function(fxlens_header_set name)
    cmake_parse_arguments(ARG "" "" "HEADERS;USES" ${ARGN})
    set(empty ${PROJECT_BINARY_DIR}/${name}_headers.cpp)
    file(CONFIGURE OUTPUT ${empty} CONTENT "")
    add_library(fxlens_${name}_headers OBJECT ${empty})
    target_link_libraries(fxlens_${name}_headers PRIVATE ${ARG_USES})
    list(TRANSFORM ARG_HEADERS REPLACE ".+" "<\\0>")
    target_precompile_headers(fxlens_${name}_headers PRIVATE ${ARG_HEADERS})
endfunction()

function(fxlens_use_headers target name)
    target_precompile_headers(${target} REUSE_FROM fxlens_${name}_headers)
endfunction()

fxlens_header_set(standard HEADERS ${standard_headers})
