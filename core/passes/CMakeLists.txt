fxlens_library(passes USES fxlens_pattern)
