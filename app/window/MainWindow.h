#pragma once

#include "app/window/FileJobs.h"
#include "app/window/Workbench.h"

namespace fxlens {

class LessonController;
class RuleEditor;
class WorkspaceController;
struct Workers;

/// The workbench with all its tools.
class MainWindow : public Workbench {
    Q_OBJECT

public:
    /// Reads `paths` while it builds its panels.
    explicit MainWindow(const Workers& workers, const QStringList& paths = {});

    FileJobs& files() { return files_; }
    WorkspaceController& workspace() { return *workspace_; }
    RuleEditor& ruleEditor() { return *ruleEditor_; }
    LessonController& lessons() { return *lessons_; }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    FileJobs files_{document()};
    WorkspaceController* workspace_;
    RuleEditor* ruleEditor_ = nullptr;
    LessonController* lessons_ = nullptr;
};

}  // namespace fxlens
