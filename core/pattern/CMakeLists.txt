fxlens_library(pattern USES fxlens_text)
