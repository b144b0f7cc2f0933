#include "app/window/RecentFiles.h"

#include <QSettings>

namespace fxlens {
namespace {

constexpr int kMaxRecentFiles = 10;
constexpr const char* kKey = "files/recent";

}  // namespace

QStringList recentFiles() { return QSettings().value(kKey).toStringList(); }

void rememberFile(const QString& path) {
    QStringList paths = recentFiles();
    paths.removeAll(path);
    paths.prepend(path);
    QSettings().setValue(kKey, paths.mid(0, kMaxRecentFiles));
}

void forgetRecentFiles() { QSettings().remove(kKey); }

}  // namespace fxlens
