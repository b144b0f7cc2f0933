// A lesson's text, the expressions in its exercises, and what a student types or has kept.
#include "core/base/Strings.h"
#include "core/learn/LessonProgress.h"
#include "core/learn/Questions.h"
#include "tests/fuzz/Fuzzing.h"

namespace fxlens::fuzz {
namespace {

void tryExpression(const std::string& text) {
    static const auto lesson = learn::builtInCourse().lessons.front();
    static const learn::Oracle oracle(lesson->graphOf(0));
    isAccepted([&] { learn::typedNumber(text); });
    isAccepted([&] { oracle.number(text, 1); });
    if (isAccepted([&] { oracle.nodes(text, 1); })) oracle.whyNot(text, lesson->graphOf(0).first());
}

}  // namespace

void tryInput(std::string_view bytes) {
    const std::string text(bytes);
    learn::LessonProgress::fromJson(text).toJson();
    learn::Script script;
    if (!isAccepted([&] { script = learn::parseLesson(text); })) return tryExpression(text);
    for (const learn::Page& page : script.pages) {
        require(page.setup < script.setups.size(), "each page has a setup");
        require(!contains(script.setups[page.setup].graph, "/"), "a graph is in the folder");
        if (!page.exercise) continue;
        tryExpression(page.exercise->answer);
        for (const learn::Exercise::Note& note : page.exercise->notes) tryExpression(note.about);
    }
}

}  // namespace fxlens::fuzz
