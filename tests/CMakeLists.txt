find_package(rapidcheck REQUIRED)
find_package(benchmark REQUIRED)

fxlens_library(support NAME test_support USES fxlens_readers_files Qt6::Test)
target_compile_definitions(fxlens_test_support PRIVATE
    FXLENS_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FXLENS_BIN_DIR="${PROJECT_BINARY_DIR}/bin")

file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
fxlens_program(fxlens-bench
    SOURCES ${benchmarks}
    USES fxlens_document fxlens_test_support benchmark::benchmark_main)
fxlens_program(fxlens-bench-canvas
    SOURCES benchmarks/canvas/Canvas.cpp USES fxlens_window fxlens_test_support)

add_subdirectory(fuzz)

if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    set(sanitized ON)
    add_compile_definitions(FXLENS_SANITIZED)
endif()
add_library(fxlens_tsan_clone OBJECT tsan/Clone.cpp)

# A test takes longer to optimise than to run.
add_compile_options(-O0)
# QtTest defines macros from the folder of the target, so these sets must be made here.
fxlens_header_set(test USES Qt6::Test HEADERS ${standard_headers} QTest)
fxlens_header_set(widget_test USES Qt6::Test Qt6::Widgets Qt6::Svg
    HEADERS ${standard_headers} ${widget_headers} QTest)

fxlens_program(fxlens-panel-on-gpu SOURCES gpu/PanelOnGpu.cpp USES fxlens_window fxlens_test_support)
fxlens_use_headers(fxlens-panel-on-gpu widget_test)
fxlens_program(fxlens-model-on-gpu SOURCES gpu/ModelOnGpu.cpp USES fxlens_document)

fxlens_program(fxlens-gpu-stand-in SOURCES app/python/StandInWorker.cpp USES fxlens_worker)

# Each FOLDER/NameTest.cpp is a program that tests the library of the project's FOLDER.
set(CMAKE_AUTOMOC ON)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *Test.cpp)
foreach(source ${tests})
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    add_executable(${name} ${source})
    fxlens_library_of(${folder} library)
    target_link_libraries(${name} PRIVATE ${library} fxlens_test_support rapidcheck)
    if(folder MATCHES "^(app|views)")
        fxlens_use_headers(${name} widget_test)
    else()
        fxlens_use_headers(${name} test)
    endif()
    add_test(NAME ${folder}/${name} COMMAND ${name})
    set_tests_properties(${folder}/${name} PROPERTIES
        ENVIRONMENT "QT_QPA_PLATFORM=offscreen;XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config/${name}"
        TIMEOUT 300)
    if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
        target_link_libraries(${name} PRIVATE fxlens_tsan_clone)
    endif()
    if(sanitized)
        set_property(TEST ${folder}/${name} PROPERTY TIMEOUT 1800)
        set_property(TEST ${folder}/${name} APPEND PROPERTY ENVIRONMENT
            "TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan/suppressions")
    endif()
endforeach()
add_library(fxlens_fake_cuda SHARED kernels/runtime/FakeCuda.cpp)
set_target_properties(fxlens_fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 AUTOMOC OFF
    LIBRARY_OUTPUT_DIRECTORY fake_cuda)
# Like the real driver, it has no record of its functions' C++ types for UBSan to compare.
target_compile_options(fxlens_fake_cuda PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
add_dependencies(CudaLibraryTest fxlens_fake_cuda)
# The test unloads libraries, and one with its own libstdc++ leaves that one's emergency pool behind.
set_property(TEST kernels/runtime/CudaLibraryTest APPEND PROPERTY ENVIRONMENT
    ASAN_OPTIONS=detect_leaks=0)
target_compile_definitions(CudaLibraryTest PRIVATE FXLENS_FAKE_CUDA="$<TARGET_FILE:fxlens_fake_cuda>")
find_path(CUDA_HEADERS cublasLt.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS AND EXISTS ${CUDA_HEADERS}/nvrtc.h)
    add_library(fxlens_nvidia_headers OBJECT kernels/runtime/NvidiaHeaders.cpp)
    target_include_directories(fxlens_nvidia_headers SYSTEM PRIVATE ${CUDA_HEADERS})
    set_target_properties(fxlens_nvidia_headers PROPERTIES AUTOMOC OFF)
else()
    message(NOTICE "Without the CUDA toolkit, CudaApi.h is not compared with NVIDIA's headers")
endif()
target_link_libraries(RandomGraphsTest PRIVATE fxlens_verify)
target_link_libraries(KernelTest PRIVATE fxlens_gemm_fusion)
target_link_libraries(EpilogueKindsTest PRIVATE fxlens_ops_eval)
target_link_libraries(PassesTest PRIVATE fxlens_rewrite_explain)
foreach(name FormatsTest LayoutTest RecordingTest DiffTest)
    target_link_libraries(${name} PRIVATE fxlens_document)
endforeach()

if(sanitized)
    return()
endif()

# Each app/python/test_NAME.py tests the Python package against the PyTorch of FXLENS_PYTHON.
file(GLOB python_tests CONFIGURE_DEPENDS app/python/test_*.py)
foreach(source ${python_tests})
    cmake_path(GET source STEM name)
    add_test(NAME app/python/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/app/python/run ${name})
    set_tests_properties(app/python/${name} PROPERTIES
        ENVIRONMENT "FXLENS_PROGRAM=${PROJECT_BINARY_DIR}/bin/fxlens"
        SKIP_RETURN_CODE 77
        TIMEOUT 600)
endforeach()

add_test(NAME install/install_and_use
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/install_and_use ${PROJECT_BINARY_DIR})
