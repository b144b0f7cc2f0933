#pragma once

#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

class QMimeData;

namespace fxlens {

struct Picture;

/// Reads and writes files off the GUI thread. A failure leaves the document as it was.
class FileJobs : public BackgroundJobs {
    Q_OBJECT

public:
    explicit FileJobs(LiveDocument& document);

    /// A file or a folder. One that is open already is read again.
    void openPath(const QString& path);
    /// Reads an open file again, without bringing it into view.
    void reload(const QString& path);
    /// Shows a graph of an open file, unpacking it first if need be.
    void showGraph(std::size_t file, std::size_t entry, SubgraphId subgraph);
    void openSample(const QString& file);
    void openBytes(const std::string& name, std::string bytes);
    /// What was pasted or dropped: files, a path, or the text of a graph.
    void openMime(const QMimeData& data);

    void saveGraph(const QString& path);
    void exportPicture(const QString& path, Picture picture);
    /// Writes what `content` gives, which runs off the GUI thread and may take long.
    void save(const QString& path, std::function<std::string(const Progress&)> content);

signals:
    void progressed(const QString& doing, double fraction);
    /// `path` is empty for a paste or a sample.
    void opened(const QString& path);
    void reloaded(const QString& message);
    void saved(const QString& message);
    void failed(const QString& message);

private:
    /// Runs off the GUI thread, and returns what to do on it afterwards.
    using Task = std::function<std::function<void()>(const Progress&)>;

    void run(const std::string& name, const QString& doing, Task task);
    Progress progressOf(const Job& job, const QString& doing, const QString& path);
    void readPath(const std::string& path, bool bringIntoView);
    void add(OpenFile file);
    void replace(OpenFile file);

    LiveDocument& document_;
    int pastes_ = 0;
    int choices_ = 0;  ///< A graph that is unpacked too late must not replace a later choice.
};

}  // namespace fxlens
