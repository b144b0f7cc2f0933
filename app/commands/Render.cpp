#include <fmt/format.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/document/services/Workers.h"
#include "core/layout/LayoutEngine.h"
#include "views/canvas/Export.h"
#include "views/common/StartQt.h"

namespace fxlens {
namespace {

OutputFile::Kind kindOf(ExportFormat format) {
    switch (format) {
        case ExportFormat::Png: return OutputFile::Kind::Png;
        case ExportFormat::Svg: return OutputFile::Kind::Svg;
        case ExportFormat::Pdf: return OutputFile::Kind::Pdf;
        case ExportFormat::Dot: return OutputFile::Kind::Dot;
        case ExportFormat::Geometry: break;
    }
    return OutputFile::Kind::Geometry;
}

void render(const Options& options) {
    const ExportFormat format = exportFormatOf(options.output);
    const OutputFile output = claimOutput(options, options.output, kindOf(format));
    const Graph graph = openGraph(options);
    requireRunnable(graph);
    const View view{
        .folding = {options.flat ? Folding::Start::Unfolded : Folding::Start::Overview}};
    const auto index = std::make_shared<const DrawingIndex>(
        LayoutEngine(Workers::besideThisProgram().layout).layOut(graph, Metadata(graph), view));
    if (!index->drawing().problem.empty()) std::cerr << index->drawing().problem << '\n';

    const bool needsFonts = format != ExportFormat::Dot && format != ExportFormat::Geometry;
    const auto application = needsFonts ? startQt(QtUse::Pictures) : nullptr;
    const Exported exported = exportDrawing({index}, format, graph);
    output.write(exported.bytes);
    if (exported.scale < 1)
        std::cerr << fmt::format("The picture was shrunk to {:.0f}% to fit; .svg keeps its size.\n",
                                 100 * exported.scale);
}

}  // namespace

Subcommand renderCommand() {
    return {"render",
            "Draw a graph as the window first shows it",
            {pathFlag(),
             graphFlag(),
             {"-o,--output", "A .png, .svg, .pdf, .dot or .json file", &Options::output, true},
             {"--flat", "Unfold all groups", &Options::flat}},
            render};
}

}  // namespace fxlens
