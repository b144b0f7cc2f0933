#include "views/common/StartQt.h"

#include <QApplication>
#include <QFile>
#include <QFontDatabase>
#include <QLoggingCategory>
#include <array>
#include <filesystem>
#include <string>

#include "core/base/ChildProcess.h"

namespace fxlens {
namespace {

std::unique_ptr<QGuiApplication> applicationFor(QtUse use) {
    // Qt wants to keep and edit a command line; ours is already parsed.
    static std::string program = ownExecutable();  // Qt also looks for plugins in its folder
    static int count = 1;
    static std::array<char*, 2> words{program.data(), nullptr};
    if (use == QtUse::Window) return std::make_unique<QApplication>(count, words.data());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_QPA_PLATFORMTHEME", "none");
    QLoggingCategory::setFilterRules("default.warning=false");  // of a desktop that is not there
    return std::make_unique<QGuiApplication>(count, words.data());
}

}  // namespace

std::unique_ptr<QGuiApplication> startQt(QtUse use) {
    const auto bundle =
        std::filesystem::path(ownExecutable()).parent_path().parent_path() / "lib/fxlens";
    if (!exists(bundle / "plugins")) return applicationFor(use);
    QCoreApplication::setLibraryPaths({QFile::decodeName((bundle / "plugins").c_str())});

    constexpr const char* kFonts = "FONTCONFIG_FILE";
    if (qEnvironmentVariableIsSet(kFonts)) return applicationFor(use);
    qputenv(kFonts, (bundle / "fonts/fonts.conf").c_str());
    auto application = applicationFor(use);
    QFontDatabase::families();  // reads the file now, so that no child has to inherit the variable
    qunsetenv(kFonts);
    return application;
}

}  // namespace fxlens
