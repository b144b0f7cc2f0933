find_package(LibArchive REQUIRED)
fxlens_library(containers USES fxlens_io PRIVATE_USES PkgConfig::Graphviz LibArchive::LibArchive)
