#pragma once

#include "core/layout/DrawingIndex.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

class QMimeData;

namespace fxlens {

/// Reads and writes files off the GUI thread. A failure leaves the document as it was.
class FileJobs : public BackgroundJobs {
    Q_OBJECT

public:
    explicit FileJobs(LiveDocument& document) : document_(document) {}

    void openPath(const QString& path);
    void openSample(const QString& file);
    /// What was pasted or dropped: files, a path, or the text of a graph.
    void openMime(const QMimeData& data);

    void saveGraph(const QString& path);
    void exportPicture(const QString& path, std::shared_ptr<const DrawingIndex> drawing);

signals:
    void progressed(const QString& doing, double fraction);
    void opened();
    void saved(const QString& message);
    void failed(const QString& message);

private:
    void open(const std::string& name, std::function<GraphFile(const Progress&)> read);
    void openBytes(const std::string& name, std::string bytes);
    void save(const QString& path, std::function<std::string()> content);

    LiveDocument& document_;
    int pastes_ = 0;
};

}  // namespace fxlens
