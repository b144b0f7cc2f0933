#pragma once

#include <QStringList>

namespace fxlens {

/// The files and folders that were opened last, newest first. Kept in the user's settings.
QStringList recentFiles();
void rememberFile(const QString& path);
void forgetRecentFiles();

}  // namespace fxlens
