#pragma once

#include <QWidget>

#include "views/common/LiveDocument.h"
#include "views/learn/LessonController.h"

class QLabel;
class QLineEdit;
class QPushButton;
class QStackedLayout;

namespace fxlens {

class ProseView;

/// The list of lessons, and the open page with its exercise.
class LearnPanel : public QWidget {
    Q_OBJECT

public:
    explicit LearnPanel(LiveDocument& document);

    LessonController& controller() { return controller_; }
    void showContents();

signals:
    void linkFollowed(const fxlens::learn::Link& link);
    /// Of the rules, where a finding points to one.
    void lineRequested(int line);
    void solutionRequested(const QString& rules);
    void folderRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    QWidget* makeContents();
    QWidget* makeLesson();
    QPushButton* button(const QString& text, const QString& tip, const std::function<void()>& act);
    void writeContents();
    void openPage();
    void writePage();
    void writeExercise(const learn::Exercise& exercise);
    void follow(const QString& destination);
    void addSelectedNode();
    void help();
    void goOn();

    LiveDocument& document_;
    LessonController controller_;
    QStackedLayout* views_;
    ProseView *contents_, *page_;
    QLabel* place_;
    QLineEdit* answer_;
    QPushButton *builtIn_ = nullptr, *reload_ = nullptr, *selected_ = nullptr, *check_ = nullptr,
                *hint_ = nullptr, *back_ = nullptr, *next_ = nullptr;
};

}  // namespace fxlens
