#include <fmt/format.h>

#include <array>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/ExitStatus.h"
#include "core/base/Files.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/learn/Grading.h"
#include "core/readers/stream/CleanText.h"
#include "core/rewrite/files/PatternFile.h"

namespace fxlens {
namespace {

using namespace learn;

std::string_view nameOf(Exercise::Kind kind) {
    return std::array{"nodes", "number", "rules"}.at(indexOf(kind));
}

/// Solves every exercise, and lists it with what its solution does.
void checkCourse(const Course& course, const Options& options) {
    std::vector<std::string> problems = course.problems;
    Json lessons = Json::array();
    std::string text;
    for (const auto& lesson : course.lessons) {
        const std::size_t number = lessons.size() + 1;
        text += fmt::format("{}  {}\n", number, lesson->title);
        Json exercises = Json::array();
        for (const std::size_t page : lesson->exercises()) {
            const Exercise& exercise = *lesson->pages[page].exercise;
            const std::string id = fmt::format("{}.{}", number, exercises.size() + 1);
            std::string result;
            try {
                const Grade solved = rehearse(*lesson, page);
                result = exercise.kind == Exercise::Kind::Nodes ? solutionOf(*lesson, page)
                                                                : solved.findings[0].text;
            } catch (const LessonError& error) {
                problems.emplace_back(error.what());
            }
            text += fmt::format("   {}  {}\n        {}\n", id, exercise.question,
                                result.empty() ? "It is broken." : result);
            exercises.push_back({{"exercise", id},
                                 {"kind", nameOf(exercise.kind)},
                                 {"question", exercise.question},
                                 {"result", result.empty() ? Json() : Json(result)}});
        }
        lessons.push_back({{"title", lesson->title},
                           {"folder", lesson->folder},
                           {"exercises", std::move(exercises)}});
    }
    std::cout << (options.json ? jsonLine({{"lessons", lessons}, {"problems", problems}}) + "\n"
                               : text);
    if (!problems.empty()) throw OtherFileError(joined(problems, "\n"));
}

std::pair<const Lesson*, std::size_t> exerciseNamed(const Course& course, const std::string& id) {
    const auto parts = split(id, '.');
    const std::int64_t lesson = toInteger(parts.front()).value_or(0);
    const std::int64_t exercise = parts.size() == 2 ? toInteger(parts[1]).value_or(0) : 0;
    if (lesson >= 1 && lesson <= std::ssize(course.lessons)) {
        const Lesson& found = *course.lessons[static_cast<std::size_t>(lesson - 1)];
        if (const auto pages = found.exercises(); exercise >= 1 && exercise <= std::ssize(pages))
            return {&found, pages[static_cast<std::size_t>(exercise - 1)]};
    }
    throw std::invalid_argument("there is no exercise '" + id +
                                "'; without --exercise, this command lists them");
}

std::string rulesIn(const std::string& path) {
    return blaming(path, [&] { return cleanText(readFile(path, kMaxPatternFileBytes)); });
}

void checkAnswer(const Course& course, const Options& options) {
    // A lesson that is left out would shift the numbers of the others.
    if (!course.problems.empty()) throw OtherFileError(joined(course.problems, "\n"));
    const auto [lesson, page] = exerciseNamed(course, options.exercise);
    const Exercise& exercise = *lesson->pages[page].exercise;
    const Grade result =
        grade(*lesson, page,
              exercise.kind == Exercise::Kind::Rules ? rulesIn(options.answer) : options.answer);
    Json findings = Json::array();
    std::string text = result.right ? "Right.\n" : "Not yet.\n";
    for (const Finding& finding : result.findings) {
        const std::string message = finding.message();
        text += "    " + message + "\n";
        findings.push_back({{"message", message},
                            {"node", finding.node.empty() ? Json() : Json(finding.node)},
                            {"line", finding.line == 0 ? Json() : Json(finding.line)}});
    }
    std::cout << (options.json ? jsonLine({{"right", result.right}, {"findings", findings}}) + "\n"
                               : text);
    if (!result.right) throw ExitWith{exit_status::kCheckFailed};
}

void lessons(const Options& options) {
    if (options.exercise.empty() != options.answer.empty())
        throw std::invalid_argument("--exercise and --answer go together");
    if (!options.output.empty()) {
        if (!options.path.empty() || !options.exercise.empty())
            throw std::invalid_argument("--copy-to takes no folder to read and no exercise");
        return copyBuiltInCourse(options.output);
    }
    try {
        const Course course = options.path.empty() ? builtInCourse() : openCourse(options.path);
        options.exercise.empty() ? checkCourse(course, options) : checkAnswer(course, options);
    } catch (const LessonError& error) {
        throw OtherFileError(error.what());
    }
}

}  // namespace

Subcommand lessonsCommand() {
    return {"lessons",
            "Check a folder of lessons by solving each exercise, or grade an answer",
            {{"FOLDER", "A lesson, or a folder of them; else the built-in ones", &Options::path},
             {"--exercise", "The exercise to grade, such as 3.2", &Options::exercise},
             {"--answer", "Nodes, a number, or the path of a file of rules", &Options::answer},
             {"--copy-to", "Write the built-in lessons into this new folder", &Options::output},
             jsonFlag()},
            lessons};
}

}  // namespace fxlens
