fxlens_library(process USES fxlens_base)
