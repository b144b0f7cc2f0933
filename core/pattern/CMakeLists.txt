fxlens_library(pattern USES fxlens_io fxlens_meta fxlens_trace)
fxlens_embed(fxlens_pattern exampleRules ${PROJECT_SOURCE_DIR}/resources/patterns/examples.py)
