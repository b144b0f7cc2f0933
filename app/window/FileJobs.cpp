#include "app/window/FileJobs.h"

#include <QDir>
#include <QFile>
#include <QFileInfo>
#include <QMimeData>
#include <QUrl>

#include <utility>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/ir/print/ReadablePrinter.h"
#include "views/canvas/Export.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

QString leftOut(const OpenFile& file) {
    const std::vector<Diagnostic>& problems = file.problems;
    if (file.entries.front().recorded) return toQt(problems[0].text());
    return toQt("Left out " + counted(problems.size(), "broken graph") +
                (problems.size() == 1 ? ": " : ", the first at ") + problems[0].text());
}

}  // namespace

FileJobs::FileJobs(LiveDocument& document)
    : BackgroundJobs([this](const QString& message) { emit failed(message); }),
      document_(document) {}

void FileJobs::openPath(const QString& path) {
    const QString whole = path == "-" ? path : QDir::cleanPath(QFileInfo(path).absoluteFilePath());
    readPath(QFile::encodeName(whole).toStdString(), true);
}

void FileJobs::reload(const QString& path) {
    readPath(QFile::encodeName(path).toStdString(), false);
}

void FileJobs::showGraph(std::size_t file, std::size_t entry, SubgraphId subgraph) {
    const OpenFile& open = document_.files()[file];
    ++choices_;
    if (open.graphs[entry]) return document_.show(open.graphs[entry], subgraph);
    run(open.path, "Opening",
        [this, id = open.id, entry, unpack = open.entries[entry].unpack,
         choice = choices_](const Progress& progress) {
            const auto graph = std::make_shared<OpenGraph>(Stepper(unpack(progress)));
            graph->metadata();  // while this is not the GUI thread
            return [=, this] { document_.adopt(id, entry, graph, choice == choices_); };
        });
}

void FileJobs::openSample(const QString& file) {
    QFile sample(":/samples/" + file);
    if (!sample.open(QIODevice::ReadOnly)) return emit failed("There is no sample " + file + ".");
    openBytes(file.toStdString(), sample.readAll().toStdString());
}

void FileJobs::openMime(const QMimeData& data) {
    if (data.hasUrls()) {
        for (const QUrl& url : data.urls()) {
            if (url.isLocalFile())
                openPath(url.toLocalFile());
            else
                emit failed(url.toDisplayString() + " is not a local file; download it first.");
        }
        return;
    }
    const QString text = data.text().trimmed();
    if (text.isEmpty())
        emit failed("There is no text to open.");
    else if (!text.contains('\n') && QFileInfo::exists(text))
        openPath(text);
    else
        openBytes("Pasted text " + std::to_string(++pastes_), data.text().toStdString());
}

void FileJobs::saveGraph(const QString& path) {
    save(path, [graph = document_.graph()](const Progress&) { return printReadable(graph); });
}

void FileJobs::exportPicture(const QString& path, Picture picture) {
    const bool needsGraph = path.endsWith(".json", Qt::CaseInsensitive);
    save(path, [path, shown = std::move(picture),
                graph = needsGraph ? document_.graph() : Graph()](const Progress&) {
        return exportDrawing(shown, exportFormatOf(path.toStdString()), graph).bytes;
    });
}

void FileJobs::save(const QString& path, std::function<std::string(const Progress&)> content) {
    start([this, path, make = std::move(content)](const Job& job) {
        const std::string bytes = make(progressOf(job, "Writing", path));
        job.throwIfCancelled();
        writeFile(QFile::encodeName(path).toStdString(), bytes);
        job.post([this, path] { emit saved("Wrote " + path); });
    });
}

void FileJobs::run(const std::string& name, const QString& doing, Task task) {
    start(
        [this, name, doing, read = std::move(task)](const Job& job) {
            std::function<void()> afterwards = read(progressOf(job, doing, toQt(name)));
            job.throwIfCancelled();
            job.post(std::move(afterwards));
        },
        name);
}

Progress FileJobs::progressOf(const Job& job, const QString& doing, const QString& path) {
    Progress progress = job.reporting([this, label = doing + " " + QFileInfo(path).fileName()](
                                          double fraction) { emit progressed(label, fraction); });
    progress.report(0, 1);
    return progress;
}

void FileJobs::readPath(const std::string& path, bool bringIntoView) {
    std::optional<GraphEntry> shown;
    if (!document_.isEmpty() && document_.shownFile().path == path) shown = document_.shownEntry();
    run(path, document_.fileAt(path) ? "Reloading" : "Opening",
        [=, this](const Progress& progress) {
            const DiskState disk = diskStateOf(path, progress);
            auto file = std::make_shared<OpenFile>(openAnyFile(path, progress));
            file->disk = disk;
            const std::size_t at = shown ? file->counterpartOf(*shown) : file->first;
            if (!file->graphs[at]) file->graphs[at] = openEntry(file->entries[at], progress);
            file->graphs[at]->metadata();  // while this is not the GUI thread
            return [=, this] {
                if (document_.fileAt(path))
                    replace(std::move(*file));
                else if (bringIntoView)
                    add(std::move(*file));
                if (!bringIntoView) return;
                if (const OpenFile* open = document_.fileAt(path); open != &document_.shownFile())
                    document_.show(open->graphs[open->first]);
                emit opened(disk.stamp == 0 ? QString() : QFile::decodeName(path.c_str()));
            };
        });
}

void FileJobs::openBytes(const std::string& name, std::string bytes) {
    run(name, "Opening", [this, name, text = std::move(bytes)](const Progress& progress) {
        const auto file = std::make_shared<OpenFile>(openAnyBytes(name, text, progress));
        file->graphs[file->first]->metadata();  // while this is not the GUI thread
        return [this, file] {
            add(std::move(*file));
            emit opened({});
        };
    });
}

void FileJobs::add(OpenFile file) {
    ++choices_;
    if (!file.problems.empty()) emit failed(leftOut(file));
    document_.add(std::move(file));
}

void FileJobs::replace(OpenFile file) {
    QString message = "Reloaded " + QFileInfo(toQt(file.path)).fileName() + ".";
    if (!file.problems.empty()) emit failed(leftOut(file));
    if (const std::size_t kept = document_.reload(std::move(file)))
        message += toQt(" Kept your steps in " + counted(kept, "graph") +
                        " that it no longer has, marked “before reload”.");
    emit reloaded(message);
}

}  // namespace fxlens
