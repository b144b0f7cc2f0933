find_package(LibArchive REQUIRED)
fxlens_library(containers USES fxlens_recording PRIVATE_USES PkgConfig::Graphviz LibArchive::LibArchive)
