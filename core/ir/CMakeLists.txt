fxlens_library(ir USES fxlens_syntax)
