fxlens_library(io USES fxlens_text)
