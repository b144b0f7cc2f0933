#include "views/learn/LessonController.h"

#include <QFile>
#include <QFileInfo>
#include <QSettings>

#include <algorithm>

#include "core/base/Strings.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

using learn::Lesson;
using learn::LessonProgress;

constexpr auto kCourseSetting = "learn/course";

QString settingOf(const Lesson& lesson) {
    return "learn/lessons/" + QByteArray::fromStdString(lesson.folder).toPercentEncoding();
}

LessonProgress progressOf(const Lesson& lesson) {
    return LessonProgress::fromJson(QSettings().value(settingOf(lesson)).toString().toStdString());
}

}  // namespace

LessonController::LessonController()
    : jobs_([this](const QString& message) { emit failed(message); }) {
    saveDelay_.setSingleShot(true);
    saveDelay_.setInterval(400);
    connect(&saveDelay_, &QTimer::timeout, this, &LessonController::save);
}

LessonController::~LessonController() {
    if (saveDelay_.isActive()) save();
}

void LessonController::openCourse(const QString& path) {
    jobs_.start([this, folder = QFile::encodeName(path).toStdString()](const Job& job) {
        job.post([this, course = folder.empty()
                                     ? learn::builtInCourse(job)
                                     : learn::openCourse(folder, job)] { adopt(course); });
    });
}

void LessonController::openLastCourse() {
    if (isBusy() || !course_.lessons.empty() || !course_.problems.empty()) return;
    const QString folder = QSettings().value(kCourseSetting).toString();
    openCourse(QFileInfo(folder).isDir() ? folder : QString());
}

void LessonController::adopt(learn::Course course) {
    course_ = std::move(course);
    QSettings().setValue(kCourseSetting, QFile::decodeName(course_.folder.c_str()));
    if (!course_.problems.empty())
        emit failed(toQt("Left out " + counted(course_.problems.size(), "broken lesson") + ". " +
                         course_.problems[0]));
    emit courseOpened();
    if (!lesson_ || course_.folder.empty()) return;
    const auto same = std::ranges::find(course_.lessons, lesson_->folder, &Lesson::folder);
    if (same != course_.lessons.end()) openLesson(*same);
}

std::size_t LessonController::solvedIn(const Lesson& lesson) const {
    const bool open = lesson_ && lesson_->folder == lesson.folder;
    return (open ? lessonProgress_ : progressOf(lesson)).solvedIn(lesson);
}

void LessonController::openLesson(const std::shared_ptr<const Lesson>& lesson) {
    if (saveDelay_.isActive()) save();
    lesson_ = lesson;
    lessonProgress_ = progressOf(*lesson_);
    turnTo(page());
}

std::shared_ptr<const Lesson> LessonController::nextLesson() const {
    const auto at = std::ranges::find(course_.lessons, lesson_->folder, &Lesson::folder);
    return course_.lessons.end() - at > 1 ? *std::next(at) : nullptr;
}

void LessonController::turnTo(std::size_t page) {
    lessonProgress_.page = std::min(page, lesson_->pages.size() - 1);
    showPage(false);
}

void LessonController::startOver() {
    lessonProgress_.forgetRules(*lesson_, page());
    showPage(true);
}

void LessonController::showPage(bool afresh) {
    grade_.reset();
    saveDelay_.start();
    emit pageOpened(afresh);
}

const learn::Exercise* LessonController::exercise() const {
    const auto& exercise = lesson_->pages[page()].exercise;
    return exercise ? &*exercise : nullptr;
}

void LessonController::takeHint() {
    ++lessonProgress_.workOn(*exercise()).hints;
    grade_.reset();
    saveDelay_.start();
    emit answered();
}

void LessonController::setAnswer(const QString& text) {
    lessonProgress_.workOn(*exercise()).answer = text.toStdString();
    saveDelay_.start();
}

QString LessonController::rules() const { return toQt(lessonProgress_.rulesOf(*lesson_, page())); }

void LessonController::setRules(const QString& text) {
    lessonProgress_.keepRules(*lesson_, page(), text.toStdString());
    saveDelay_.start();
}

void LessonController::check() {
    if (!lesson_ || !exercise()) return;
    const bool ofRules = exercise()->kind == learn::Exercise::Kind::Rules;
    jobs_.cancel();
    jobs_.start([this, lesson = lesson_, at = page(),
                 answer = ofRules ? rules().toStdString() : work().answer](const Job& job) {
        job.post([this, lesson, at, grade = learn::grade(*lesson, at, answer, job)] {
            if (lesson != lesson_) return;
            if (grade.right) lessonProgress_.workOn(*lesson->pages[at].exercise).solved = true;
            save();
            if (at != page()) return;
            grade_ = grade;
            emit answered();
        });
    });
}

void LessonController::save() {
    saveDelay_.stop();
    QSettings().setValue(settingOf(*lesson_), toQt(lessonProgress_.toJson()));
}

}  // namespace fxlens
