fxlens_library(fusion USES fxlens_gemm fxlens_trace)
