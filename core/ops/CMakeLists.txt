fxlens_library(ops USES fxlens_ir)
fxlens_embed(fxlens_ops schemas ${PROJECT_SOURCE_DIR}/resources/operators/schemas.txt)
