fxlens_library(layout USES fxlens_meta fxlens_text fxlens_process PRIVATE_USES PkgConfig::Graphviz)
