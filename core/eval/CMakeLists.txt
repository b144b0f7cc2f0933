fxlens_library(eval USES fxlens_meta fxlens_text)
fxlens_embed(fxlens_eval reproducerScript ${PROJECT_SOURCE_DIR}/resources/reproducer.py.txt)
