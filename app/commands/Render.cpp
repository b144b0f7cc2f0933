#include <fmt/core.h>

#include <QGuiApplication>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Files.h"
#include "core/document/Workers.h"
#include "core/layout/Diagram.h"
#include "core/layout/LayoutEngine.h"
#include "views/canvas/Export.h"
#include "views/common/QtArguments.h"

namespace fxlens {
namespace {

void render(const Options& options) {
    const ExportFormat format = exportFormatOf(options.output);
    const Graph graph = openGraph(options);
    requireRunnable(graph);
    const DrawingIndex index(LayoutEngine(Workers::besideThisProgram().layout)
                                 .layOut(diagramOf(graph, SubgraphId::Root)));
    if (!index.drawing().problem.empty()) std::cerr << index.drawing().problem << '\n';

    QtArguments arguments;
    std::optional<QGuiApplication> fonts;
    if (format != ExportFormat::Dot && format != ExportFormat::Geometry) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qputenv("QT_QPA_PLATFORMTHEME", "none");
        fonts.emplace(arguments.count, arguments.values.data());
    }
    const Exported exported = exportDrawing(index, format);
    writeFile(options.output, exported.bytes);
    if (exported.scale < 1)
        std::cerr << fmt::format("The picture was shrunk to {:.0f}% to fit; .svg keeps its size.\n",
                                 100 * exported.scale);
}

}  // namespace

Subcommand renderCommand() {
    return {"render",
            "Draw a graph",
            {pathFlag(),
             graphFlag(),
             {"-o,--output", "A .png, .svg, .pdf, .dot or .json file", &Options::output, true},
             {"--flat", "Draw every node, with no group folded", &Options::flat}},
            render};
}

}  // namespace fxlens
