#include "app/window/Recovery.h"

#include <QBoxLayout>
#include <QDateTime>
#include <QLabel>
#include <QToolBar>
#include <QUuid>

#include <algorithm>
#include <exception>
#include <utility>

#include "app/window/MainWindow.h"
#include "app/window/WorkspaceController.h"
#include "core/base/Files.h"
#include "views/chrome/MessageBar.h"

namespace fxlens {
namespace {

/// A lock counts as stale when its process is gone, however old it is.
bool take(QLockFile& lock) {
    lock.setStaleLockTime(0);
    return lock.tryLock(0);
}

QString timeOf(const QString& path) {
    return QFileInfo(path).lastModified().toString("yyyy-MM-dd HH:mm:ss");
}

}  // namespace

Recovery::Recovery(MainWindow& window, const QString& folder, std::chrono::milliseconds interval)
    : window_(window),
      workspace_(window.workspace()),
      folder_(folder),
      own_(folder_.filePath(QUuid::createUuid().toString(QUuid::Id128) + ".fxlens")),
      jobs_(std::make_unique<BackgroundJobs>([this](const QString& message) {
          ++keptMark_;  // so that it is tried again
          window_.announce("No copy for recovery could be kept: " + message);
      })) {
    offerOrphans();
    window.document().watch(this, {}, [this] { noticeRecovered(); });
    connect(&timer_, &QTimer::timeout, this, &Recovery::keepCopy);
    timer_.start(interval);
}

Recovery::~Recovery() {
    jobs_.reset();
    delete offer_;
    // An exception that ends the program is a crash too.
    if (std::uncaught_exceptions() > 0) return;
    QFile::remove(own_.path);
    dropRecovered();
}

void Recovery::offerOrphans() {
    for (const QFileInfo& file : folder_.entryInfoList({"*.fxlens"}, QDir::Files, QDir::Time))
        if (!take(orphans_.emplace_back(file.filePath()).lock)) orphans_.pop_back();
    if (orphans_.empty()) return;
    offer_ = new QToolBar("Recovery");
    offer_->setObjectName("Recovery");
    auto* label =
        new QLabel("fxlens ended with unsaved work on " + timeOf(orphans_.front().path) + ".");
    label->setMargin(6);
    offer_->addWidget(label);
    offer_->addAction("Recover", this, &Recovery::recover);
    offer_->addAction("Discard", this, [this] {
        for (const Copy& orphan : orphans_) QFile::remove(orphan.path);
        orphans_.clear();
    });
    offer_->addAction("Later", this, [this] { orphans_.clear(); });
    connect(offer_, &QToolBar::actionTriggered, offer_, &QWidget::hide);
    // Above the messages, where no change in the layout of the panels moves it.
    static_cast<QBoxLayout*>(window_.messages().parentWidget()->layout())->insertWidget(0, offer_);
}

void Recovery::recover() {
    for (Copy& orphan : orphans_) {
        QFile file(orphan.path);
        if (!file.open(QIODevice::ReadOnly)) {
            window_.messages().report(orphan.path + ": " + file.errorString());
            continue;
        }
        orphan.openedAs = "Recovered from " + timeOf(orphan.path).toStdString();
        while (std::ranges::count(orphans_, orphan.openedAs, &Copy::openedAs) > 1)
            orphan.openedAs += '\'';
        window_.files().openBytes(orphan.openedAs, file.readAll().toStdString());
    }
}

void Recovery::noticeRecovered() {
    for (Copy& orphan : orphans_) {
        const OpenFile* file = window_.document().fileAt(orphan.openedAs);
        if (!file || orphan.recovered) continue;
        orphan.recovered = true;
        workspace_.unsaved().noteRecovered(*file);
    }
}

void Recovery::keepCopy() {
    LiveDocument& document = window_.document();
    if (jobs_->isBusy()) return;
    if (!workspace_.hasUnsavedWork()) {
        if (std::exchange(keptMark_, 0) != 0) QFile::remove(own_.path);
        return dropRecovered();
    }
    std::size_t mark = workspace_.settingsMark();
    for (const auto& [graph, part] : UnsavedWork::marksOf(document)) mark = 31 * mark + part;
    if (std::exchange(keptMark_, mark) == mark) return;
    if (!own_.lock.isLocked() && folder_.mkpath(".")) take(own_.lock);
    const auto included = std::ranges::count(orphans_, true, &Copy::recovered);
    jobs_->start([this, included, copy = WorkspaceCopy(document),
                  path = QFile::encodeName(own_.path).toStdString()](const Job& job) {
        writeFile(path, copy.text(job));
        job.post([this, included] {
            if (included == std::ranges::count(orphans_, true, &Copy::recovered)) dropRecovered();
        });
    });
}

/// They are in this session's own copy by now, or saved, or given up.
void Recovery::dropRecovered() {
    std::erase_if(orphans_, [](const Copy& orphan) {
        return orphan.recovered && QFile::remove(orphan.path);
    });
}

}  // namespace fxlens
