#pragma once

#include <QTimer>

#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

/// Tells when an open file or folder has changed on disk and then stayed the same for a moment.
/// It polls off the GUI thread, because a network file system sends no events, and may hang.
class FileWatcher : public QObject {
    Q_OBJECT

public:
    FileWatcher(const Document& document, QObject* parent);

signals:
    /// Once for each change.
    void changed(const QString& path, std::size_t bytes);
    void failed(const QString& message);

private:
    struct Sighting {
        DiskState last, told;
    };

    void poll();
    void compare(const std::string& path, DiskState now);

    const Document& document_;
    std::map<std::string, Sighting> sightings_;
    QTimer timer_;
    BackgroundJobs polls_;
};

}  // namespace fxlens
