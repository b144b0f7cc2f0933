fxlens_library(recording USES fxlens_passes)
