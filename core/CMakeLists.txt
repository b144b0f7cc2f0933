fxlens_library(base
    SOURCES base/Files.cpp base/Fmt.cpp base/Name.cpp base/Strings.cpp
    USES Threads::Threads nlohmann_json::nlohmann_json)
fxlens_library(process SOURCES process/ChildProcess.cpp USES fxlens_base)
fxlens_library(syntax
    SOURCES syntax/Lexer.cpp syntax/Literals.cpp syntax/Parser.cpp
    USES fxlens_base)
fxlens_library(ir
    SOURCES ir/Argument.cpp ir/DType.cpp ir/Graph.cpp ir/History.cpp ir/Lint.cpp ir/Node.cpp
            ir/Rewriter.cpp ir/Step.cpp ir/Sym.cpp ir/SymParser.cpp ir/Value.cpp
    USES fxlens_syntax)
fxlens_library(ops
    SOURCES ops/Effects.cpp ops/FlexGemm.cpp ops/Formulas.cpp ops/Operator.cpp ops/ScalarProgram.cpp ops/Schema.cpp
            ops/Sizes.cpp
    USES fxlens_ir)
fxlens_embed(fxlens_ops schemas ${PROJECT_SOURCE_DIR}/resources/operators/schemas.txt)
fxlens_library(text
    SOURCES text/Annotation.cpp text/CallReader.cpp text/CleanText.cpp text/FunctionReader.cpp
            text/GraphJson.cpp text/ReadablePrinter.cpp text/ReadableReader.cpp text/SourceLine.cpp
    USES fxlens_ops
    PRIVATE_USES ZLIB::ZLIB)
fxlens_library(io SOURCES io/GpuProtocol.cpp io/GraphFile.cpp USES fxlens_text)

if(NOT FXLENS_WINDOW)
    return()
endif()

fxlens_library(pattern SOURCES pattern/Matcher.cpp pattern/Pattern.cpp USES fxlens_text)
fxlens_library(passes
    SOURCES passes/EliminateDeadCode.cpp passes/PassRun.cpp passes/Passes.cpp
            passes/PointlessPermutePair.cpp passes/PointlessViews.cpp
            passes/RemoveRedundantTransposes.cpp passes/StableTopologicalSort.cpp
    USES fxlens_pattern)
fxlens_library(layout
    SOURCES layout/Band.cpp layout/BandPlan.cpp layout/Diagram.cpp layout/DotWorker.cpp
            layout/DrawingIndex.cpp layout/DrawingText.cpp layout/LayoutEngine.cpp
    USES fxlens_text fxlens_process
    PRIVATE_USES PkgConfig::Graphviz)
fxlens_library(document
    SOURCES document/Document.cpp document/DrawingService.cpp document/GpuClient.cpp
            document/NodeFacts.cpp document/StepDiff.cpp document/Stepper.cpp
    USES fxlens_io fxlens_layout fxlens_passes)
