#pragma once

#include <QDir>
#include <QLockFile>
#include <QTimer>
#include <list>

#include "views/common/BackgroundJobs.h"

class QToolBar;

namespace fxlens {

class MainWindow;
class WorkspaceController;

/// Keeps a copy of unsaved work in a folder for as long as this lives, and offers the copies that
/// crashed sessions have left there.
class Recovery : public QObject {
    Q_OBJECT

public:
    Recovery(MainWindow& window, const QString& folder,
             std::chrono::milliseconds interval = std::chrono::seconds(3));
    ~Recovery() override;

private:
    /// Its lock tells other sessions that it is not theirs to take.
    struct Copy {
        explicit Copy(const QString& file) : path(file), lock(file + ".lock") {}

        QString path;
        QLockFile lock;
        std::string openedAs;
        bool recovered = false;
    };

    void offerOrphans();
    void recover();
    void noticeRecovered();
    void keepCopy();
    void dropRecovered();

    MainWindow& window_;
    WorkspaceController& workspace_;
    QDir folder_;
    Copy own_;
    std::list<Copy> orphans_;
    QToolBar* offer_ = nullptr;
    std::size_t keptMark_ = 0;  ///< Of the work in the copy; 0 if there is no copy.
    QTimer timer_;
    std::unique_ptr<BackgroundJobs> jobs_;
};

}  // namespace fxlens
