#include "app/window/FileWatcher.h"

#include <QFile>

#include <utility>

namespace fxlens {

FileWatcher::FileWatcher(const Document& document, QObject* parent)
    : QObject(parent),
      document_(document),
      polls_([this](const QString& message) { emit failed(message); }) {
    connect(&timer_, &QTimer::timeout, this, &FileWatcher::poll);
    timer_.start(700);
}

void FileWatcher::poll() {
    if (polls_.isBusy()) return;
    for (const OpenFile& file : document_.files()) {
        if (file.disk.stamp == 0) continue;
        polls_.start(
            [this, path = file.path](const Job& job) {
                job.post([this, path, now = diskStateOf(path, job)] { compare(path, now); });
            },
            file.path);
    }
}

void FileWatcher::compare(const std::string& path, DiskState now) {
    const OpenFile* file = document_.fileAt(path);
    Sighting& sighting = sightings_[path];
    const bool settled = std::exchange(sighting.last, now) == now;
    // A file that is gone or empty is about to be written again.
    if (!file || !settled || now.bytes == 0 || now == file->disk) return;
    if (std::exchange(sighting.told, now) != now)
        emit changed(QFile::decodeName(path.c_str()), now.bytes);
}

}  // namespace fxlens
