fxlens_library(recording USES fxlens_passes fxlens_process)

set(python ${PROJECT_SOURCE_DIR}/resources/python/fxlens)
file(GLOB package CONFIGURE_DEPENDS ${python}/*.py)
fxlens_embed_files(fxlens_recording pythonPackage ${python} ${package})
