#include "app/window/WorkspaceController.h"

#include <QFile>
#include <QFileInfo>
#include <QMessageBox>
#include <QPushButton>
#include <QTimer>

#include <algorithm>
#include <utility>

#include "app/window/FileJobs.h"
#include "app/window/RecentFiles.h"
#include "core/base/Strings.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"

namespace fxlens {

WorkspaceController::WorkspaceController(Workbench& bench, const FileJobs& files)
    : QObject(&bench), bench_(bench), jobs_([&bench](const QString& message) {
          bench.messages().report("The workspace was not saved: " + message);
      }) {
    bench.installEventFilter(this);
    // Also on State, which is all that a reload may cause.
    bench.document().watch(this, {Document::Event::State}, [this] { noticeFiles(); });
    connect(&bench, &Workbench::cancelRequested, this, [this] { cancel_.request_stop(); });
    connect(&files, &FileJobs::opened, this, &WorkspaceController::restore);
    connect(&jobs_, &BackgroundJobs::cancelled, this,
            [&bench] { bench.announce("The workspace was not saved."); });
    bench.track(jobs_, "Saving the workspace");
}

void WorkspaceController::save(const std::function<void()>& then) {
    path_.isEmpty() ? saveAs(then) : saveTo(path_, then);
}

void WorkspaceController::askAboutOthersWork(const std::function<void()>& then) {
    const QString path = path_;
    const DiskState seen = diskStateOf(QFile::encodeName(path).toStdString());
    QMessageBox question(QMessageBox::Warning, "The File Has Changed",
                         "Another window or program has changed " + QFileInfo(path).fileName() +
                             ". Replacing it loses those changes.",
                         QMessageBox::Cancel, &bench_);
    question.setTextFormat(Qt::PlainText);
    QPushButton* elsewhere = question.addButton("Save &As…", QMessageBox::AcceptRole);
    const QPushButton* replace = question.addButton("&Replace", QMessageBox::DestructiveRole);
    question.setDefaultButton(elsewhere);
    question.exec();
    if (question.clickedButton() == elsewhere) saveAs(then);
    if (question.clickedButton() != replace) return;
    disk_ = seen;
    saveTo(path, then);
}

void WorkspaceController::saveAs(const std::function<void()>& then) {
    const QString path = bench_.askToSave("Save the workspace", "Workspace (*.fxlens)");
    if (!path.isEmpty()) saveTo(path, then);
}

void WorkspaceController::saveTo(const QString& path, const std::function<void()>& then) {
    LiveDocument& document = bench_.document();
    if (document.isEmpty()) return;
    // A save that is under way changes the file too, so the next one follows it.
    if (isSaving()) return QTimer::singleShot(20, this, [this, path, then] { saveTo(path, then); });
    const std::string name = QFile::encodeName(path).toStdString();
    const auto expected = path == path_ ? std::optional(disk_) : std::nullopt;
    if (expected && WorkspaceFile{name, *expected}.hasOthersWork()) return askAboutOthersWork(then);
    const std::size_t settings = settingsMark();
    cancel_ = {};
    jobs_.start([this, path, name, expected, then, settings, files = files_,
                 cancel = cancel_.get_token(), copy = WorkspaceCopy(document),
                 marks = UnsavedWork::marksOf(document)](const Job& job) {
        const std::vector<Diagnostic> problems = copy.save(name, {cancel}, expected);
        job.post([=, this, disk = diskStateOf(name), leftOut = copy.leftOut()] {
            if (std::ranges::includes(files_, files)) path_ = path;
            if (path_ == path) disk_ = disk;
            bench_.document().noteWritten(name, disk);
            rememberFile(path);
            if (!problems.empty())
                return bench_.messages().report("The workspace was saved only in part: " +
                                                toQt(problems.front().text()));
            unsaved_.noteSaved(marks, {name, disk});
            savedSettings_ = settings;
            bench_.announce("Saved " + path +
                            (leftOut == 0 ? QString()
                                          : toQt(", without " + counted(leftOut, "graph") +
                                                 " of long logs that you have not opened")));
            if (then) then();
        });
    });
}

bool WorkspaceController::hasUnsavedWork() {
    return unsaved_.isIn(bench_.document()) || hasUnsavedSettings();
}

std::size_t WorkspaceController::settingsMark() {
    emit bench_.document().saving();
    return settingsMarkOf(bench_.document());
}

bool WorkspaceController::hasUnsavedSettings() {
    return !path_.isEmpty() && savedSettings_ && *savedSettings_ != settingsMark();
}

void WorkspaceController::closeShownFile() {
    LiveDocument& document = bench_.document();
    const OpenFile& file = document.shownFile();
    // A file may finish opening while the question or the save is under way.
    const auto close = [this, &document, id = file.id] {
        if (!document.isEmpty() && document.shownFile().id == id &&
            !unsaved_.isIn(document.shownFile()))
            document.closeShownFile();
    };
    const std::uint64_t id = file.id;
    if ((unsaved_.isIn(file) || hasUnsavedSettings()) &&
        !mayDiscard(QFileInfo(toQt(file.path)).fileName(), close))
        return;
    if (!document.isEmpty() && document.shownFile().id == id) document.closeShownFile();
}

bool WorkspaceController::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() != QEvent::Close || !hasUnsavedWork() ||
        mayDiscard("This workspace", [this] { bench_.close(); }))
        return false;
    event->ignore();
    return true;
}

void WorkspaceController::noticeFiles() {
    LiveDocument& document = bench_.document();
    unsaved_.noteOpened(document);
    std::set<std::string> open;
    for (const OpenFile& file : document.files()) open.insert(file.path);
    // Saving to the same file unasked would drop what has been closed.
    if (!std::ranges::includes(open, files_)) path_.clear();
    for (const OpenFile& file : document.files()) {
        const auto tools = files_.contains(file.path) ? std::nullopt : workspaceStateOf(file);
        if (!tools) continue;
        const bool whole = file.problems.empty() && file.disk.stamp != 0;
        path_ = whole && open.size() == 1 ? QFile::decodeName(file.path.c_str()) : QString();
        disk_ = file.disk;
        savedSettings_.reset();
        unrestored_ = tools;
    }
    files_ = std::move(open);
}

void WorkspaceController::restore() {
    LiveDocument& document = bench_.document();
    const std::optional<ToolState> tools = std::exchange(unrestored_, {});
    if (!tools || document.isEmpty()) return;
    for (const auto& [name, state] : *tools) document.toolState()[name] = state;
    restorePlace(document);
    emit document.restored();
    savedSettings_ = settingsMark();
}

bool WorkspaceController::mayDiscard(const QString& what, const std::function<void()>& retry) {
    QMessageBox question(QMessageBox::Warning, "Unsaved Work",
                         what + " has work that is not saved.",
                         QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &bench_);
    question.setTextFormat(Qt::PlainText);
    question.setDefaultButton(QMessageBox::Save);
    const int answer = question.exec();
    if (answer == QMessageBox::Save) save(retry);
    return answer == QMessageBox::Discard;
}

}  // namespace fxlens
