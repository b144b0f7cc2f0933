#include "views/learn/LearnPanel.h"

#include <QEvent>
#include <QFile>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QStackedLayout>
#include <QVBoxLayout>

#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/learn/ProseView.h"

namespace fxlens {
namespace {

using learn::Exercise;

/// A null item is a stretch.
QLayout* rowOf(std::initializer_list<QWidget*> widgets) {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(6, 0, 6, 0);
    for (QWidget* widget : widgets) widget ? row->addWidget(widget) : row->addStretch();
    return row;
}

QVBoxLayout* columnIn(QWidget* widget) {
    auto* column = new QVBoxLayout(widget);
    column->setContentsMargins(0, 4, 0, 6);
    column->setSpacing(4);
    return column;
}

}  // namespace

LearnPanel::LearnPanel(LiveDocument& document)
    : document_(document),
      views_(new QStackedLayout(this)),
      contents_(new ProseView),
      page_(new ProseView),
      place_(new QLabel),
      answer_(new QLineEdit) {
    views_->addWidget(makeContents());
    views_->addWidget(makeLesson());
    connect(&controller_, &LessonController::courseOpened, this, &LearnPanel::showContents);
    connect(&controller_, &LessonController::pageOpened, this, &LearnPanel::openPage);
    connect(&controller_, &LessonController::answered, this, [this] {
        writePage();
        page_->moveCursor(QTextCursor::End);
    });
}

QPushButton* LearnPanel::button(const QString& text, const QString& tip,
                                const std::function<void()>& act) {
    auto* made = new QPushButton(text);
    made->setToolTip(tip);
    made->setMinimumWidth(40);
    connect(made, &QPushButton::clicked, this, act);
    return made;
}

QWidget* LearnPanel::makeContents() {
    contents_->setObjectName("contents");
    connect(contents_, &ProseView::linkChosen, this, [this](const QString& destination) {
        controller_.openLesson(
            controller_.course().lessons.at(destination.section(':', 1).toUInt()));
    });
    builtIn_ = button("Built-in Lessons", {}, [this] { controller_.openCourse({}); });
    auto* widget = new QWidget;
    QVBoxLayout* column = columnIn(widget);
    column->addWidget(contents_);
    column->addLayout(rowOf({button("Open a Folder…", "Lessons of your own, or a teacher's",
                                    [this] { emit folderRequested(); }),
                             builtIn_, nullptr}));
    return widget;
}

QWidget* LearnPanel::makeLesson() {
    page_->setObjectName("page");
    connect(page_, &ProseView::linkChosen, this, &LearnPanel::follow);
    answer_->setMaxLength(1000);
    connect(answer_, &QLineEdit::textEdited, &controller_, &LessonController::setAnswer);
    connect(answer_, &QLineEdit::returnPressed, &controller_, &LessonController::check);
    selected_ = button("Add Selected", "Add the selected node to the answer",
                       [this] { addSelectedNode(); });
    check_ =
        button("Check", "Check the answer (Ctrl+Shift+Return)", [this] { controller_.check(); });
    hint_ = button("Hint", {}, [this] { help(); });
    back_ = button("‹", "The page before", [this] { controller_.turnTo(controller_.page() - 1); });
    next_ = button("Next ›", {}, [this] { goOn(); });
    reload_ = button("Reload", "Read the folder again", [this] {
        controller_.openCourse(QFile::decodeName(controller_.course().folder.c_str()));
    });
    auto* widget = new QWidget;
    QVBoxLayout* column = columnIn(widget);
    column->addLayout(
        rowOf({button("Lessons", "All lessons", [this] { showContents(); }),
               button("Start Over", "Bring back this page's graph and rules as they were",
                      [this] { controller_.startOver(); }),
               reload_, nullptr, place_}));
    column->addWidget(page_);
    column->addLayout(rowOf({answer_, selected_}));
    column->addLayout(rowOf({check_, hint_, nullptr, back_, next_}));
    return widget;
}

void LearnPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    controller_.openLastCourse();
}

// The pages have their colours in their text.
void LearnPanel::changeEvent(QEvent* event) {
    QWidget::changeEvent(event);
    if (event->type() != QEvent::PaletteChange) return;
    QMetaObject::invokeMethod(
        this, [this] { views_->currentIndex() == 0 ? writeContents() : writePage(); },
        Qt::QueuedConnection);
}

void LearnPanel::showContents() {
    writeContents();
    views_->setCurrentIndex(0);
}

void LearnPanel::writeContents() {
    const Theme theme = Theme::of(palette());
    const learn::Course& course = controller_.course();
    builtIn_->setVisible(!course.folder.empty());
    contents_->begin("## Lessons");
    int number = 0;
    for (const auto& lesson : course.lessons) {
        const std::size_t solved = controller_.solvedIn(*lesson), all = lesson->exercises().size();
        const bool done = all > 0 && solved == all;
        contents_->addBox(QString::number(number + 1), done ? theme.added : theme.wire);
        contents_->addText(toQt(lesson->title), QString("lesson:%1").arg(number++));
        if (solved > 0)
            contents_->addText(done ? "   ✓ done"
                                    : QString("   %1 of %2 solved").arg(solved).arg(all));
        if (lesson->summary.empty()) continue;
        contents_->addParagraph();
        contents_->addText(toQt(lesson->summary));
    }
    for (const std::string& problem : course.problems) {
        contents_->addBox("Left out:", theme.removed);
        contents_->addText(toQt(problem));
    }
    contents_->finish();
}

void LearnPanel::openPage() {
    const Exercise* exercise = controller_.exercise();
    const bool ofNodes = exercise && exercise->kind == Exercise::Kind::Nodes;
    answer_->setVisible(exercise && exercise->kind != Exercise::Kind::Rules);
    answer_->setPlaceholderText(ofNodes ? "Names of nodes" : "A number, or arithmetic");
    answer_->setText(exercise ? toQt(controller_.work().answer) : QString());
    selected_->setVisible(ofNodes);
    check_->setVisible(exercise != nullptr);
    hint_->setVisible(exercise != nullptr);
    reload_->setVisible(!controller_.course().folder.empty());
    back_->setEnabled(controller_.page() > 0);
    const bool last = controller_.page() + 1 == controller_.lesson()->pages.size();
    next_->setText(!last ? "Next ›" : controller_.nextLesson() ? "Next Lesson ›" : "Finish");
    writePage();
    page_->moveCursor(QTextCursor::Start);
    views_->setCurrentIndex(1);
}

void LearnPanel::writePage() {
    const learn::Lesson& lesson = *controller_.lesson();
    const learn::Page& page = lesson.pages[controller_.page()];
    place_->setText(QString("Page %1 of %2").arg(controller_.page() + 1).arg(lesson.pages.size()));
    std::map<std::string, std::string> images;
    for (const learn::Link& link : page.links)
        if (link.kind == learn::Link::Kind::Image)
            images.emplace(link.target, lesson.files.at(link.target));
    page_->begin(toQt("## " + page.title + "\n\n" + page.text), images);
    if (page.exercise) writeExercise(*page.exercise);
    page_->finish();
}

void LearnPanel::writeExercise(const Exercise& exercise) {
    const Theme theme = Theme::of(palette());
    const learn::LessonProgress::Work& work = controller_.work();
    hint_->setText(work.hints < exercise.hints.size() ? "Hint" : "Show Answer");
    page_->addBox(work.solved ? "Exercise, solved." : "Exercise.", theme.selection);
    page_->addMarkdown(exercise.question);
    for (std::size_t i = 0; i < std::min(work.hints, exercise.hints.size()); ++i) {
        page_->addBox(QString("Hint %1.").arg(i + 1), theme.wire);
        page_->addMarkdown(exercise.hints[i]);
    }
    const auto& grade = controller_.grade();
    if (!grade) return;
    page_->addBox(grade->right ? "Right." : "Not yet.", grade->right ? theme.added : theme.removed);
    for (const learn::Finding& finding : grade->findings) {
        if (grade->findings.size() > 1) page_->addParagraph();
        page_->addText(toQt(finding.text) + " ");
        page_->addMarkdown(finding.note);
        page_->addText(" ");
        if (!finding.node.empty()) page_->addText("Show", toQt("node:" + finding.node));
        if (finding.line > 0) page_->addText("Show", QString("line:%1").arg(finding.line));
        for (const std::string& aside : {finding.evidence, finding.code})
            if (!aside.empty()) page_->addAside(toQt(aside));
    }
    if (!grade->right || exercise.afterword.empty()) return;
    page_->addParagraph();
    page_->addMarkdown(exercise.afterword);
}

void LearnPanel::follow(const QString& destination) {
    if (destination.startsWith("line:")) return emit lineRequested(destination.mid(5).toInt());
    try {
        emit linkFollowed(learn::parseLink(destination.toStdString()));
    } catch (const InputError& error) {
        emit controller_.failed(toQt(error.what()));
    }
}

void LearnPanel::addSelectedNode() {
    if (document_.isEmpty() || document_.selection() == NodeId::None)
        return emit controller_.failed("Select a node on the canvas first.");
    const QString before = answer_->text().trimmed();
    answer_->setText(before + (before.isEmpty() ? "" : ", ") +
                     toQt(document_.graph()[document_.selection()].name));
    controller_.setAnswer(answer_->text());
}

void LearnPanel::help() {
    const Exercise& exercise = *controller_.exercise();
    if (controller_.work().hints < exercise.hints.size()) return controller_.takeHint();
    const QString solution = toQt(learn::solutionOf(*controller_.lesson(), controller_.page()));
    if (exercise.kind == Exercise::Kind::Rules) return emit solutionRequested(solution);
    answer_->setText(solution);
    controller_.setAnswer(solution);
}

void LearnPanel::goOn() {
    if (controller_.page() + 1 < controller_.lesson()->pages.size())
        controller_.turnTo(controller_.page() + 1);
    else if (const auto next = controller_.nextLesson())
        controller_.openLesson(next);
    else
        showContents();
}

}  // namespace fxlens
