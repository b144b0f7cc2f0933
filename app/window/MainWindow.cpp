#include "app/window/MainWindow.h"

#include <QApplication>
#include <QDropEvent>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>

#include "app/window/Tools.h"
#include "app/window/WorkspaceController.h"
#include "core/document/services/Workers.h"
#include "views/rules/RuleController.h"

namespace fxlens {

MainWindow::MainWindow(const Workers& workers, const QStringList& paths)
    : Workbench(workers.layout), workspace_(new WorkspaceController(*this, files_)) {
    for (const QString& path : paths) files_.openPath(path);
    setWindowIcon(QIcon(":/icons/fxlens.svg"));
    setAcceptDrops(true);
    addFileTools(*this, files_, *workspace_);
    addViewTools(*this);
    addNodeTools(*this);
    auto* rules = new RuleController(document(), this);
    TimelinePanel& timeline = addTimeline(*this, *rules);
    addStepTools(*this, *rules);
    ruleEditor_ = &addRuleTools(*this, *rules);
    addEditTools(*this);
    addVerifyTools(*this, timeline, addRunTools(*this));
    addLiveTools(*this, files_, addRecordTools(*this, files_, timeline), timeline);
    addProfileTools(*this, files_, workers.gpu);
    addSearchTools(*this);
    addReportTools(*this, files_, workers.layout);
    lessons_ = &addLearnTools(*this, *rules, *ruleEditor_);
    addHelpTools(*this);
    addCommand(menu(Menu::Help), "about", "&About", {}, [this] {
        QMessageBox::about(this, "About fxlens",
                           "fxlens " + QApplication::applicationVersion() +
                               "\nA debugger for PyTorch FX graph rewrites.");
    });
    finishLayout(!paths.isEmpty());
    connect(&files_, &FileJobs::busyChanged, this, [this](bool busy) {
        if (!busy) stopAwaiting();
    });
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const bool fromOutside = event->source() == nullptr;
    if (fromOutside && (event->mimeData()->hasUrls() || event->mimeData()->hasText())) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    files_.openMime(*event->mimeData());
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

}  // namespace fxlens
