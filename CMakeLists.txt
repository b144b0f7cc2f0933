cmake_minimum_required(VERSION 3.25)
project(fxlens VERSION 0.1.0 LANGUAGES CXX)

option(FXLENS_WERROR "Treat compiler warnings as errors" OFF)
option(FXLENS_WORKER_ONLY "Build fxlens-gpu alone, which needs neither Qt nor Graphviz" OFF)
option(BUILD_TESTING "Build the tests and benchmarks" ON)
option(FXLENS_FUZZ "Link the targets of tests/fuzz with libFuzzer, which needs Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # there are none, and scanning preprocesses each file twice
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
    # With a base directory, a second checkout hits the cache of the first.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
    add_link_options(-fuse-ld=mold)
endif()

# Designated initializers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${FXLENS_WERROR}>:-Werror>)
# Clang warns of what libstdc++ 12 itself calls in stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
include_directories(${PROJECT_SOURCE_DIR})
include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
set(ZLIB_USE_STATIC_LIBS ON) # fxlens-gpu is copied to hosts that may lack it
find_package(ZLIB REQUIRED)
include(cmake/Headers.cmake)
if(NOT FXLENS_WORKER_ONLY)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg Test)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
    # Only its libraries are used: its flag -pthread would rule out the precompiled headers.
    pkg_check_modules(RE2 REQUIRED re2)
endif()

add_subdirectory(core)
add_subdirectory(kernels)
if(NOT FXLENS_WORKER_ONLY)
    block()
        # Qt does the work here, and -O2 would take a third longer to compile.
        set(CMAKE_CXX_FLAGS_RELEASE -O1)
        add_subdirectory(views)
        add_subdirectory(app)
    endblock()
    if(BUILD_TESTING)
        enable_testing()
        add_subdirectory(tests)
    endif()
endif()
include(cmake/Install.cmake)
