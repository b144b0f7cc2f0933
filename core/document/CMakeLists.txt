fxlens_library(document USES fxlens_io fxlens_layout fxlens_passes)
