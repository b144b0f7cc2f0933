#pragma once

#include <QPlainTextEdit>

class QCompleter;
class QSyntaxHighlighter;

namespace fxlens {

/// An editor for pattern files: highlighting, line numbers, indentation, completion of operators
/// and pattern classes, and one error shown at its line.
class PythonEdit : public QPlainTextEdit {
    Q_OBJECT

public:
    PythonEdit();

    /// Line 0 clears it.
    void showError(int line, const QString& cause);
    void goToLine(int line);
    /// As an edit that can be undone.
    void replaceText(const QString& text);

signals:
    void fileDropped(const QString& path);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void changeEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;
    void insertFromMimeData(const QMimeData* source) override;

private:
    QString wordBeforeCursor() const;
    void offerCompletions(bool asked);
    void paintLineNumbers();

    QWidget* gutter_;
    QSyntaxHighlighter* highlighter_ = nullptr;
    QCompleter* completer_ = nullptr;  ///< Made at the first keystroke.
    int errorLine_ = 0;
    QString errorCause_;
};

}  // namespace fxlens
