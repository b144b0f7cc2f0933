#pragma once

#include "app/window/FileJobs.h"
#include "app/window/Workbench.h"

namespace fxlens {

struct Workers;

/// The workbench with all its tools.
class MainWindow : public Workbench {
    Q_OBJECT

public:
    /// Reads `paths` while it builds its panels.
    explicit MainWindow(const Workers& workers, const QStringList& paths = {});

    FileJobs& files() { return files_; }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    FileJobs files_{document()};
};

}  // namespace fxlens
