#pragma once

#include <QTimer>

#include "core/learn/Grading.h"
#include "core/learn/LessonProgress.h"
#include "views/common/BackgroundJobs.h"

namespace fxlens {

/// The open course, the open page, and the student's work, which it keeps in the settings. Courses
/// are read and answers graded off the GUI thread.
class LessonController : public QObject {
    Q_OBJECT

public:
    LessonController();
    ~LessonController() override;

    /// An empty path stands for the built-in lessons. If the open lesson is among those of the
    /// folder, it is replaced by what the folder has now.
    void openCourse(const QString& path);
    /// That of last time, unless one is open or on its way.
    void openLastCourse();
    const learn::Course& course() const { return course_; }
    std::size_t solvedIn(const learn::Lesson& lesson) const;

    /// At the page where the student left it.
    void openLesson(const std::shared_ptr<const learn::Lesson>& lesson);
    /// Null until one is opened. The rest needs one.
    const std::shared_ptr<const learn::Lesson>& lesson() const { return lesson_; }
    /// Null after the last of the course.
    std::shared_ptr<const learn::Lesson> nextLesson() const;
    std::size_t page() const { return lessonProgress_.page; }
    void turnTo(std::size_t page);

    /// Null if the page has none.
    const learn::Exercise* exercise() const;
    const learn::LessonProgress::Work& work() { return lessonProgress_.workOn(*exercise()); }
    void takeHint();
    void setAnswer(const QString& text);
    QString rules() const;
    void setRules(const QString& text);
    /// Drops the changes to the page's rules, but not what is solved.
    void startOver();

    void check();
    /// Of the last check on this page.
    const std::optional<learn::Grade>& grade() const { return grade_; }
    bool isBusy() const { return jobs_.isBusy(); }
    BackgroundJobs& jobs() { return jobs_; }

signals:
    void courseOpened();
    void pageOpened(bool afresh);
    /// A hint or a grade has come.
    void answered();

    void failed(const QString& message);

private:
    void adopt(learn::Course course);
    void showPage(bool afresh);
    void save();

    learn::Course course_;
    std::shared_ptr<const learn::Lesson> lesson_;
    learn::LessonProgress lessonProgress_;
    std::optional<learn::Grade> grade_;
    QTimer saveDelay_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
