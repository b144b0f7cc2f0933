fxlens_library(layout USES fxlens_text fxlens_process PRIVATE_USES PkgConfig::Graphviz)
