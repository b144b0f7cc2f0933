#pragma once

#include <set>
#include <stop_token>

#include "app/window/Workbench.h"
#include "core/document/Workspace.h"
#include "views/common/BackgroundJobs.h"

namespace fxlens {

class FileJobs;

/// Saves the document as a workspace, and asks before unsaved work is closed.
class WorkspaceController : public QObject {
    Q_OBJECT

public:
    WorkspaceController(Workbench& bench, const FileJobs& files);

    /// These call `then` once the file is written.
    void save(const std::function<void()>& then = {});
    void saveAs(const std::function<void()>& then = {});
    void saveTo(const QString& path, const std::function<void()>& then = {});
    bool isSaving() const { return jobs_.isBusy(); }

    void closeShownFile();
    UnsavedWork& unsaved() { return unsaved_; }
    /// Steps and timings; and once there is a workspace file, rules and breakpoints too.
    bool hasUnsavedWork();
    /// Changes with the rules and the breakpoints.
    std::size_t settingsMark();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool hasUnsavedSettings();
    void noticeFiles();
    void restore();
    /// Someone else has written the workspace's file.
    void askAboutOthersWork(const std::function<void()>& then);
    /// True if the user gives the work up. If they save it instead, `retry` follows that.
    bool mayDiscard(const QString& what, const std::function<void()>& retry);

    Workbench& bench_;
    QString path_;    ///< Where Save writes without asking; or empty.
    DiskState disk_;  ///< Of that file, when this window opened it or last wrote it.
    std::set<std::string> files_;
    std::optional<ToolState> unrestored_;  ///< Of a workspace that is being opened.
    UnsavedWork unsaved_;
    std::optional<std::size_t> savedSettings_;
    /// Not the jobs' own, so that quitting waits for a save instead of dropping it.
    std::stop_source cancel_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
