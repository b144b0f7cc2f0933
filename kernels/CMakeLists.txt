fxlens_library(generate FOLDER generate USES fxlens_ops)
fxlens_embed(fxlens_generate mathCuda ${CMAKE_CURRENT_SOURCE_DIR}/cuda/math.cuh)
fxlens_embed(fxlens_generate tensorsCuda ${CMAKE_CURRENT_SOURCE_DIR}/cuda/tensors.cuh)
fxlens_embed(fxlens_generate hopperPtxCuda ${CMAKE_CURRENT_SOURCE_DIR}/cuda/hopper_ptx.cuh)
fxlens_embed(fxlens_generate hopperGemmCuda ${CMAKE_CURRENT_SOURCE_DIR}/cuda/hopper_gemm.cuh)
fxlens_embed(fxlens_generate supportCuda ${CMAKE_CURRENT_SOURCE_DIR}/cuda/support.cuh)

fxlens_library(runtime FOLDER runtime USES fxlens_generate PRIVATE_USES ${CMAKE_DL_LIBS})
fxlens_library(profile FOLDER profile USES fxlens_runtime fxlens_io)
fxlens_library(worker FOLDER worker EXCEPT worker/main.cpp USES fxlens_profile)

fxlens_program(fxlens-gpu SOURCES worker/main.cpp USES fxlens_worker)
