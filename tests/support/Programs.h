#pragma once

#include <QProcess>
#include <QTemporaryDir>

#include "core/base/Files.h"
#include "tests/support/Paths.h"

namespace fxlens::test {

struct Finished {
    int status = -1;
    std::string out, err;
};

/// Runs fxlens or fxlens-gpu with no display and no GPU.
inline Finished runProgram(const std::string& name, const std::vector<std::string>& arguments,
                           const std::string& input = {}) {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* variable : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
        environment.remove(variable);
    environment.insert("CUDA_VISIBLE_DEVICES", "-1");
    QStringList words;
    for (const std::string& argument : arguments) words << QString::fromStdString(argument);
    QProcess process;
    process.setProcessEnvironment(environment);
    process.start(QString::fromStdString(binFolder() + "/" + name), words);
    process.write(QByteArray::fromStdString(input));
    process.closeWriteChannel();
    const bool exited = process.waitForFinished(-1) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

/// A folder that goes with the test.
class Scratch {
public:
    std::string path(const std::string& name) const {
        return folder_.path().toStdString() + "/" + name;
    }
    std::string write(const std::string& name, std::string_view bytes) const {
        writeFile(path(name), bytes);
        return path(name);
    }

private:
    QTemporaryDir folder_;
};

}  // namespace fxlens::test
