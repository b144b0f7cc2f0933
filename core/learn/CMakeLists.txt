fxlens_library(learn USES fxlens_document)

set(lessons ${PROJECT_SOURCE_DIR}/resources/lessons)
file(GLOB files CONFIGURE_DEPENDS ${lessons}/*/*.md ${lessons}/*/*.txt ${lessons}/*/*.py
     ${lessons}/*/*.svg)
fxlens_embed_files(fxlens_learn lessonFiles ${lessons} ${files})
