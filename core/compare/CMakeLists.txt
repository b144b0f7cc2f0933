fxlens_library(compare USES fxlens_recording)
