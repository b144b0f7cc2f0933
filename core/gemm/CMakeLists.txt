fxlens_library(gemm USES fxlens_ops)
