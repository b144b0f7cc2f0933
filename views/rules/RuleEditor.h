#pragma once

#include <QFileSystemWatcher>
#include <QWidget>

#include "views/rules/RuleController.h"

class QLabel;

namespace fxlens {

class PythonEdit;
class PythonRulesBar;

/// The pattern file beside its matches, which follow the typing.
class RuleEditor : public QWidget {
    Q_OBJECT

public:
    RuleEditor(LiveDocument& document, RuleController& controller);

    PythonEdit& edit() { return *edit_; }
    PythonRulesBar& pythonBar() { return *pythonBar_; }
    /// It is read again when another program changes it, unless it has been edited here.
    void openFile(const QString& path);
    void askToOpen();
    /// `path` is empty for a text that is in no file.
    void setSource(const QString& path, const QString& text);
    const QString& path() const { return path_; }
    QString text() const;
    /// Adds Python at the end, without the imports that are there already.
    void append(const QString& python);

signals:
    void failed(const QString& message);

private:
    void keepIn(LiveDocument& document);
    void save();
    void refreshStatus();

    RuleController& controller_;
    PythonEdit* edit_;
    QLabel* status_;
    PythonRulesBar* pythonBar_;
    QString path_;
    QFileSystemWatcher watcher_;
};

}  // namespace fxlens
