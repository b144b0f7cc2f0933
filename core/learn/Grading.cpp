#include "core/learn/Grading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/Strings.h"
#include "core/learn/Questions.h"
#include "core/learn/RuleGrading.h"

namespace fxlens::learn {
namespace {

Grade wrong(std::string text) { return {false, {{std::move(text)}}}; }

/// A whole number in full, and any other to four digits.
std::string numberText(double number) {
    const bool whole = number == std::round(number) && std::abs(number) < 1e15;
    return whole ? fmt::format("{:.0f}", number) : fmt::format("{:.4g}", number);
}

/// Whatever separates the names will do: "a, b", "a and b", "[a b]".
std::vector<std::string> namesIn(std::string text) {
    std::ranges::replace_if(
        text, [](char c) { return contains(",;.[]{}()`'\"\t\r\n", {&c, 1}); }, ' ');
    std::vector<std::string> names;
    for (const std::string_view word : split(text, ' '))
        if (!word.empty() && word != "and") names.emplace_back(word);
    return names;
}

Grade gradeNodes(const Graph& graph, const Exercise& exercise, const std::string& answer) {
    const Oracle oracle(graph);
    const std::set<NodeId> wanted = oracle.nodes(exercise.answer, exercise.line);
    std::set<NodeId> given;
    for (const std::string& name : namesIn(answer)) {
        if (graph.find(name) == NodeId::None)
            return wrong(fmt::format("The graph, before any step, has no node '{}'.",
                                     abbreviated(name, 60)));
        given.insert(graph.find(name));
    }
    if (given.empty()) return wrong("Name one or more nodes.");
    if (given == wanted)
        return {true, {{wanted.size() == 1 ? "That is the one." : "Those are all."}}};
    Grade result;
    for (const NodeId id : given) {
        if (wanted.contains(id)) continue;
        const std::string why = oracle.whyNot(exercise.answer, id);
        result.findings.push_back(
            findingAt(exercise, graph[id].name, why.empty() ? "Not " + graph[id].name + "." : why));
    }
    const std::size_t found = given.size() - result.findings.size();
    if (found > 0 && found < wanted.size())
        result.findings.push_back({fmt::format("You have {} of the {}.", found, wanted.size())});
    return result;
}

Grade gradeNumber(const Graph& graph, const Exercise& exercise, const std::string& answer) {
    constexpr double kRounding = 1e-9;
    double given = 0;
    try {
        given = typedNumber(answer);
    } catch (const InputError&) {
        return wrong("Type a number without a unit, or arithmetic such as 2 * 8 / (3 + 4).");
    }
    const Oracle oracle(graph);
    const auto isNear = [&](double value) {
        return std::abs(given - value) <= (exercise.tolerance + kRounding) * std::abs(value);
    };
    const double wanted = oracle.number(exercise.answer, exercise.line);
    if (isNear(wanted)) return {true, {{"It is " + numberText(wanted) + "."}}};
    Grade result =
        wrong(numberText(given) + (given < wanted ? " is too small." : " is too large."));
    for (const Exercise::Note& note : exercise.notes)
        if (isNear(oracle.number(note.about, note.line))) result.findings[0].note = note.text;
    return result;
}

}  // namespace

std::string Finding::message() const {
    std::vector<std::string> parts{text, note, evidence};
    std::erase(parts, "");
    return joined(parts, " ") + (code.empty() ? "" : "\n" + code);
}

Finding findingAt(const Exercise& exercise, const std::string& node, std::string text) {
    const auto note = std::ranges::find(exercise.notes, node, &Exercise::Note::about);
    return {std::move(text), node, note == exercise.notes.end() ? "" : note->text};
}

Grade grade(const Lesson& lesson, std::size_t page, const std::string& answer,
            const Progress& progress) {
    constexpr std::size_t kMostFindings = 5;
    const Exercise& exercise = lesson.pages.at(page).exercise.value();
    const Graph& graph = lesson.graphOf(page);
    Grade result = exercise.kind == Exercise::Kind::Nodes ? gradeNodes(graph, exercise, answer)
                   : exercise.kind == Exercise::Kind::Number
                       ? gradeNumber(graph, exercise, answer)
                       : gradeRules(lesson, page, answer, progress);
    if (const std::size_t count = result.findings.size(); count > kMostFindings + 1) {
        result.findings.resize(kMostFindings);
        result.findings.push_back({fmt::format("And {} more.", count - kMostFindings)});
    }
    return result;
}

std::string solutionOf(const Lesson& lesson, std::size_t page) {
    const Exercise& exercise = lesson.pages.at(page).exercise.value();
    if (exercise.kind == Exercise::Kind::Rules) return lesson.files.at(exercise.answer);
    const Graph& graph = lesson.graphOf(page);
    const Oracle oracle(graph);
    if (exercise.kind == Exercise::Kind::Nodes)
        return joined(oracle.nodes(exercise.answer, exercise.line), ", ",
                      [&](NodeId id) { return graph[id].name; });
    const double number = oracle.number(exercise.answer, exercise.line);
    const std::string rounded = numberText(number);
    const bool closeEnough =
        std::abs(typedNumber(rounded) - number) <= exercise.tolerance * std::abs(number);
    return closeEnough ? rounded : fmt::format("{}", number);
}

Grade rehearse(const Lesson& lesson, std::size_t page, const Progress& progress) {
    const Exercise& exercise = lesson.pages.at(page).exercise.value();
    const auto fail = [&](const std::string& cause) {
        throw LessonError({lesson.pathOf("lesson.md"), exercise.line, cause});
    };
    Grade result = grade(lesson, page, solutionOf(lesson, page), progress);
    if (!result.right) fail("the solution is refused: " + result.findings[0].text);
    if (exercise.kind == Exercise::Kind::Rules &&
        grade(lesson, page, lesson.files.at(lesson.setupOf(page).rules), progress).right)
        fail("the rules that a student starts from are a right answer already");
    return result;
}

}  // namespace fxlens::learn
