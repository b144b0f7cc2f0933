fxlens_library(meta USES fxlens_ops)
