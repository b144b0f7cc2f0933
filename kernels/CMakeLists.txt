fxlens_library(generate FOLDER generate USES fxlens_gemm)
file(GLOB templates CONFIGURE_DEPENDS cuda/*.cuh)
foreach(template ${templates})
    cmake_path(GET template STEM name)
    fxlens_embed(fxlens_generate ${name}Cuda ${template})
endforeach()

fxlens_library(runtime FOLDER runtime USES fxlens_generate PRIVATE_USES ${CMAKE_DL_LIBS})
fxlens_library(profile FOLDER profile USES fxlens_runtime fxlens_io)
fxlens_library(worker FOLDER worker EXCEPT worker/main.cpp USES fxlens_profile fxlens_fusion)

fxlens_program(fxlens-gpu SOURCES worker/main.cpp USES fxlens_worker)
