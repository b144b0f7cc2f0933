# The libraries, each after those that it uses. None uses Qt.
set(resources ${PROJECT_SOURCE_DIR}/resources)

fxlens_library(base USES Threads::Threads nlohmann_json::nlohmann_json)
fxlens_library(syntax USES fxlens_base)
fxlens_library(ir USES fxlens_syntax)

fxlens_library(ops EXCEPT meta eval USES fxlens_ir)
fxlens_embed(fxlens_ops schemas ${resources}/operators/schemas.txt)
fxlens_embed(fxlens_ops traits ${resources}/operators/traits.txt)
fxlens_library(ops/meta USES fxlens_ops)

fxlens_library(readers/stream USES fxlens_ir PRIVATE_USES ZLIB::ZLIB)
fxlens_library(readers/text USES fxlens_ops fxlens_readers_stream PRIVATE_USES ZLIB::ZLIB)
fxlens_library(readers/files USES fxlens_readers_text PRIVATE_USES ZLIB::ZLIB)

fxlens_library(tracer USES fxlens_ops_meta)
fxlens_embed(fxlens_tracer inductorFacts ${resources}/patterns/inductor_facts.txt)
fxlens_embed(fxlens_tracer tracedTensors ${resources}/decompositions/tensors.py)
fxlens_embed(fxlens_tracer tracedViews ${resources}/decompositions/views.py)
fxlens_embed(fxlens_tracer tracedArithmetic ${resources}/decompositions/arithmetic.py)
fxlens_embed(fxlens_tracer tracedNorms ${resources}/decompositions/norms.py)
fxlens_embed(fxlens_tracer tracedMatmuls ${resources}/decompositions/matmuls.py)

fxlens_library(gemm/problem USES fxlens_ops_meta)
fxlens_library(gemm/fusion USES fxlens_gemm_problem fxlens_tracer)
fxlens_library(gemm/protocol USES fxlens_ir)

# fxlens-gpu needs nothing below.
if(FXLENS_WORKER_ONLY)
    return()
endif()

find_package(LibArchive REQUIRED)
fxlens_library(readers/archives USES fxlens_readers_files
               PRIVATE_USES PkgConfig::Graphviz LibArchive::LibArchive)

fxlens_library(ops/eval USES fxlens_ops_meta)
fxlens_library(verify USES fxlens_ops_eval)
fxlens_embed(fxlens_verify reproducerScript ${resources}/reproducer.py.txt)

fxlens_library(layout USES fxlens_ops_meta PRIVATE_USES PkgConfig::Graphviz)

fxlens_library(rewrite/pattern USES fxlens_tracer)
fxlens_library(rewrite/files USES fxlens_rewrite_pattern fxlens_readers_files)
fxlens_embed(fxlens_rewrite_files exampleRules ${resources}/patterns/examples.py)
fxlens_library(rewrite/driver USES fxlens_rewrite_files)
fxlens_library(rewrite/explain USES fxlens_rewrite_driver)
fxlens_library(rewrite/passes USES fxlens_rewrite_driver PRIVATE_USES fxlens_gemm_fusion)

fxlens_library(recording USES fxlens_rewrite_driver fxlens_verify)
set(python ${PROJECT_SOURCE_DIR}/app/python/fxlens)
file(GLOB_RECURSE package CONFIGURE_DEPENDS ${python}/*.py)
fxlens_embed_files(fxlens_recording pythonPackage ${python} ${package})

fxlens_library(document USES fxlens_gemm_fusion fxlens_gemm_protocol fxlens_layout
               fxlens_readers_archives fxlens_recording fxlens_rewrite_explain fxlens_rewrite_passes
               fxlens_verify
               PRIVATE_USES ${RE2_LINK_LIBRARIES})

fxlens_library(learn USES fxlens_document)
set(lessons ${resources}/lessons)
file(GLOB files CONFIGURE_DEPENDS ${lessons}/*/*.md ${lessons}/*/*.txt ${lessons}/*/*.py
     ${lessons}/*/*.svg ${lessons}/*/*.fxlens)
fxlens_embed_files(fxlens_learn lessonFiles ${lessons} ${files})

fxlens_library(report USES fxlens_document)
fxlens_embed(fxlens_report reportStyle ${resources}/report/report.css)
fxlens_embed(fxlens_report reportScript ${resources}/report/report.js)
