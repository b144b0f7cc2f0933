#include "app/window/ShowWindow.h"

#include <QApplication>
#include <QFile>
#include <QStandardPaths>

#include "app/window/Appearance.h"
#include "app/window/MainWindow.h"
#include "app/window/Recovery.h"
#include "core/document/services/Workers.h"
#include "views/common/StartQt.h"
#include "views/learn/LessonController.h"
#include "views/rules/RuleEditor.h"

namespace fxlens {

int showWindow(const std::vector<std::string>& paths, const std::string& rules,
               const std::string& lessons, const char* version) {
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
        qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM"))
        throw std::runtime_error(
            "there is no display for the window; `fxlens --help` lists the commands that need "
            "none");
    const auto application = startQt(QtUse::Window);
    QApplication::setOrganizationName("fxlens");
    QApplication::setApplicationName("fxlens");
    QApplication::setDesktopFileName("fxlens");
    QApplication::setApplicationVersion(version);
    applyTheme(chosenTheme());
    QStringList files;
    for (const std::string& path : paths) files << QFile::decodeName(path.c_str());
    MainWindow window(Workers::besideThisProgram(), files);
    Recovery recovery(
        window,
        QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/fxlens/recovery");
    keepLayoutOf(window);
    if (!rules.empty()) window.ruleEditor().openFile(QFile::decodeName(rules.c_str()));
    if (!lessons.empty()) window.lessons().openCourse(QFile::decodeName(lessons.c_str()));
    window.show();
    return QApplication::exec();
}

}  // namespace fxlens
