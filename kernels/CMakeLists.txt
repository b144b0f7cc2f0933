fxlens_library(generate USES fxlens_gemm_problem)
file(GLOB templates CONFIGURE_DEPENDS cuda/*.cuh)
foreach(template ${templates})
    cmake_path(GET template STEM name)
    fxlens_embed(fxlens_generate ${name}Cuda ${template})
endforeach()

fxlens_library(runtime USES fxlens_generate PRIVATE_USES ${CMAKE_DL_LIBS})
fxlens_library(profile USES fxlens_runtime fxlens_gemm_protocol)
fxlens_library(backend USES fxlens_profile fxlens_gemm_fusion)
fxlens_library(worker EXCEPT main.cpp USES fxlens_backend fxlens_readers_files)

fxlens_program(fxlens-gpu SOURCES worker/main.cpp USES fxlens_worker)
if(CMAKE_BUILD_TYPE STREQUAL Release)
    # It is copied to other hosts, where it then needs glibc alone.
    target_link_options(fxlens-gpu PRIVATE -static-libstdc++ -static-libgcc)
endif()
