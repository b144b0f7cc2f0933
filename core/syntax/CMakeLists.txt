fxlens_library(syntax USES fxlens_base)
