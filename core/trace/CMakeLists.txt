fxlens_library(trace USES fxlens_meta fxlens_text)

set(resources ${PROJECT_SOURCE_DIR}/resources/patterns)
fxlens_embed(fxlens_trace inductorFacts ${resources}/inductor_facts.txt)
fxlens_embed(fxlens_trace tracedTensors ${resources}/tracing/tensors.py)
fxlens_embed(fxlens_trace tracedViews ${resources}/tracing/views.py)
fxlens_embed(fxlens_trace tracedArithmetic ${resources}/tracing/arithmetic.py)
fxlens_embed(fxlens_trace tracedNorms ${resources}/tracing/norms.py)
fxlens_embed(fxlens_trace tracedMatmuls ${resources}/tracing/matmuls.py)
