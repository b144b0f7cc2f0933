#include "app/window/FileJobs.h"

#include <QFile>
#include <QFileInfo>
#include <QMimeData>
#include <QUrl>

#include <utility>

#include "core/base/Files.h"
#include "core/text/ReadablePrinter.h"
#include "views/canvas/Export.h"
#include "views/common/Text.h"

namespace fxlens {

void FileJobs::openPath(const QString& path) {
    const std::string name = QFile::encodeName(path).toStdString();
    open(name, [name](const Progress& progress) { return openGraphFile(name, progress); });
}

void FileJobs::openSample(const QString& file) {
    QFile sample(":/samples/" + file);
    sample.open(QIODevice::ReadOnly);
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
    else if (!text.contains('\n') && QFileInfo(text).isFile())
        openPath(text);
    else
        openBytes("Pasted text " + std::to_string(++pastes_), data.text().toStdString());
}

void FileJobs::saveGraph(const QString& path) {
    save(path, [graph = document_.graph()] { return printReadable(graph); });
}

void FileJobs::exportPicture(const QString& path, std::shared_ptr<const DrawingIndex> drawing) {
    save(path, [path, drawn = std::move(drawing)] {
        return exportDrawing(*drawn, exportFormatOf(path.toStdString())).bytes;
    });
}

void FileJobs::open(const std::string& name, std::function<GraphFile(const Progress&)> read) {
    const QString doing = "Opening " + QFileInfo(toQt(name)).fileName();
    start([this, name, doing, reader = std::move(read)](const std::stop_token& stop) {
        int shownPercent = -1;
        const Progress progress{stop, [&](double fraction) {
                                    const auto percent = static_cast<int>(100 * fraction);
                                    if (std::exchange(shownPercent, percent) != percent)
                                        post([=, this] { emit progressed(doing, fraction); });
                                }};
        try {
            progress.report(0, 1);
            auto file = std::make_shared<OpenFile>(reader(progress));
            progress.throwIfCancelled();
            post([this, file] {
                document_.add(std::move(*file));
                emit opened();
            });
        } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the user asked for it
        } catch (const InputError& error) {
            post([this, message = toQt(error.in(name).text())] { emit failed(message); });
        } catch (const std::exception& error) {
            post([this, message = toQt(name + ": " + error.what())] { emit failed(message); });
        }
    });
}

void FileJobs::openBytes(const std::string& name, std::string bytes) {
    open(name, [name, text = std::move(bytes)](const Progress& progress) {
        return openGraphBytes(name, text, progress);
    });
}

void FileJobs::save(const QString& path, std::function<std::string()> content) {
    start([this, path, make = std::move(content)](const std::stop_token& stop) {
        post([this, path] { emit progressed("Writing " + QFileInfo(path).fileName(), 0); });
        try {
            const std::string bytes = make();
            if (stop.stop_requested()) return;
            writeFile(QFile::encodeName(path).toStdString(), bytes);
            post([this, path] { emit saved("Wrote " + path); });
        } catch (const std::exception& error) {
            post([this, message = toQt(error.what())] { emit failed(message); });
        }
    });
}

}  // namespace fxlens
