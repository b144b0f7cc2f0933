#include "app/Subcommands.h"

#include <fmt/core.h>

#include <QApplication>
#include <QFile>
#include <array>
#include <filesystem>
#include <iostream>

#include "app/MainWindow.h"
#include "core/base/Files.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/layout/Diagram.h"
#include "core/layout/LayoutEngine.h"
#include "core/passes/Passes.h"
#include "core/text/GraphJson.h"
#include "core/text/ReadablePrinter.h"
#include "views/canvas/Export.h"

namespace fxlens {
namespace {

/// Qt wants to keep and edit a command line; ours is already parsed.
struct QtArguments {
    std::string program = "fxlens";
    int count = 1;
    std::array<char*, 2> values{program.data(), nullptr};
};

Workers ownWorkers() { return Workers::in(std::filesystem::path(ownExecutable()).parent_path()); }

GraphFile openReportingProblems(const std::string& path) {
    GraphFile file = openGraphFile(path);
    for (const Diagnostic& problem : file.problems)
        std::cerr << problem.text() << " (this graph is left out)\n";
    return file;
}

Graph openGraph(const Options& options) {
    GraphFile file = openReportingProblems(options.path);
    return takeGraph(file, options.graph);
}

void print(const Graph& graph, const Options& options) {
    requireRunnable(graph);
    std::cout << (options.json ? printJson(graph) + "\n" : printReadable(graph));
}

}  // namespace

void listCommand(const Options& options) {
    const GraphFile file = openReportingProblems(options.path);
    Json graphs = Json::array();
    std::string text;
    for (const Graph& graph : file.graphs) {
        // One faulty graph must not hide the others of a log.
        if (file.graphs.size() == 1) requireRunnable(graph);
        text +=
            fmt::format("{}\t{}\t{}\n", graphs.size(), graph.name(), counted(graph.size(), "node"));
        graphs.push_back({{"name", graph.name()}, {"nodes", graph.size()}});
    }
    std::cout << (options.json ? jsonLine({{"graphs", std::move(graphs)}}) + "\n" : text);
}

void printCommand(const Options& options) { print(openGraph(options), options); }

void applyCommand(const Options& options) {
    const Pipeline pipeline = parsePipeline(options.passes);
    History history(openGraph(options));
    auto rest = pipeline.begin();
    if (pipeline.front()->name.text() == "stable_topological_sort") runPipeline(history, {*rest++});
    requireRunnable(history.graph());
    runPipeline(history, {rest, pipeline.end()});
    print(history.graph(), options);
}

void renderCommand(const Options& options) {
    const ExportFormat format = exportFormatOf(options.output);
    const Graph graph = openGraph(options);
    requireRunnable(graph);
    const DrawingIndex index(
        LayoutEngine(ownWorkers().layout).layOut(diagramOf(graph, SubgraphId::Root)));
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

int showWindow(const Options& options) {
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
        qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        throw std::runtime_error(
            "there is no display for the window; `fxlens --help` lists the "
            "commands that need none");
    QtArguments arguments;
    const QApplication application(arguments.count, arguments.values.data());
    QApplication::setOrganizationName("fxlens");
    QApplication::setApplicationName("fxlens");
    QApplication::setApplicationVersion(FXLENS_VERSION);
    MainWindow window(ownWorkers());
    for (const std::string& path : options.windowPaths)
        window.files().openPath(QFile::decodeName(path.c_str()));
    window.show();
    return QApplication::exec();
}

}  // namespace fxlens
