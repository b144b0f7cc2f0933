#include <QDir>

#include "core/learn/Grading.h"
#include "core/learn/LessonProgress.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

using namespace learn;

constexpr auto kHead = "# Title\n\nSummary.\n\n```setup\ngraph: g.txt\nrules: r.py\n```\n\n";

std::string feedbackOf(const Grade& grade) {
    return (grade.right ? "Right. " : "Wrong. ") + joined(grade.findings, " ", &Finding::message);
}

std::string replaced(const std::string& text, const QString& old, const QString& with) {
    const QString before = QString::fromStdString(text);
    if (!before.contains(old)) qFatal("the text lacks %s", qPrintable(old));
    return QString(before).replace(old, with).toStdString();
}

/// A lesson whose page, from line 10 on, is `body`.
void writeLesson(const Scratch& scratch, const std::string& folder, const std::string& body) {
    QDir().mkpath(QString::fromStdString(scratch.path(folder)));
    scratch.write(folder + "/lesson.md", kHead + body);
    scratch.write(folder + "/g.txt", projectText("resources/lessons/7-verifier/rotations.txt"));
    scratch.write(folder + "/r.py", projectText("resources/lessons/7-verifier/permutes.py"));
}

}  // namespace

class LessonsTest : public QObject {
    Q_OBJECT

    Course course_;

    std::pair<const Lesson&, std::size_t> exercise(const QString& id) const {
        const Lesson& lesson = *course_.lessons.at(id.section('.', 0, 0).toUInt() - 1);
        return {lesson, lesson.exercises().at(id.section('.', 1).toUInt() - 1)};
    }

private slots:
    void initTestCase() {
        course_ = builtInCourse();
        COMPARE_TEXT(course_.problems, "");
        QCOMPARE(course_.lessons.size(), 10U);
    }

    void everyLessonIsSolvedAndNotSolvedAlready() {
        for (const auto& lesson : course_.lessons) {
            bool hasRules = false;
            for (const std::size_t page : lesson->exercises()) {
                const Exercise& each = *lesson->pages[page].exercise;
                QVERIFY2(!each.hints.empty() && !each.afterword.empty(), each.question.c_str());
                COMPARE_TEXT(errorOf([&] { rehearse(*lesson, page); }), "no error");
                hasRules = hasRules || each.kind == Exercise::Kind::Rules;
            }
            QVERIFY2(hasRules, lesson->title.c_str());
        }
    }

    void typedAnswers_data() {
        QTest::addColumn<QString>("answer");
        QTest::addColumn<QString>("feedback");
        const auto row = [](const char* id, const char* answer, const char* feedback) {
            QTest::addRow("%s %s", id, answer) << answer << feedback;
        };
        row("1.1", " mm and `addmm_1`. ", "Right.");
        row("1.1", "mm", "Wrong. You have 1 of the 2.");
        row("1.1", "mm, addmm_1, addmm", "Wrong. addmm does not read relu. That edge points");
        row("1.1", "hidden", "has no node 'hidden'");
        row("1.1", "", "Wrong. Name one or more nodes.");
        row("1.2", "49,152", "Right.");
        row("1.2", "3 × 2^14", "Right.");
        row("1.2", "49151", "Wrong. 49151 is too small.");
        row("1.2", "2*16384", "`self.gate` is a product too");
        row("1.2", "flops(addmm, addmm_1, mm)", "Wrong. Type a number");
        row("1.2", "1/0", "Wrong. Type a number");
        row("1.2", "49,15", "Wrong. Type a number");
        row("2.1", "21", "Right.");
        row("2.1", "13", "Add the offset");
        row("2.2", "permute slice_1 slice_2 select", "Right.");
        row("2.2", "permute slice_1 slice_2 select view", "view is not in the storage of x");
        row("4.1", "amax", "Right.");
        row("4.1", "mm_1", "Wrong. Not mm_1.");
        row("4.2", "36000", "Right.");
        row("5.1", "add_1", "Right.");
        row("5.1", "add_1, add_2", "which nothing writes");
        row("6.1", "add", "Right.");
        row("7.1", "2", "Right.");
        row("7.1", "0", "Wrong. 0 is too small. Then the two would cancel");
        row("8.1", "63", "Right. It is 62.77.");
        row("8.1", "126", "Each has 2 bytes");
        row("8.2", "3", "Right.");
        row("8.2", "2", "both reads and writes");
    }

    void typedAnswers() {
        QFETCH(QString, answer);
        QFETCH(QString, feedback);
        const auto [lesson, page] = exercise(QString(QTest::currentDataTag()).section(' ', 0, 0));
        VERIFY_CONTAINS(feedbackOf(grade(lesson, page, answer.toStdString())),
                        feedback.toStdString());
    }

    /// Each row changes a part of the solution.
    void rules_data() {
        QTest::addColumn<QString>("part");
        QTest::addColumn<QString>("with");
        QTest::addColumn<QString>("feedback");
        const auto row = [](const char* id, const char* part, const char* with,
                            const char* feedback) {
            QTest::addRow("%s %s", id, with) << part << with << feedback;
        };
        row("1.3", "aten.mm.default", "aten.mm", "Right. It matches at addmm, addmm_1, mm, and");
        row("1.3", "aten.mm.default", "aten.mul.Tensor", "It should not match at mul. `mul` multi");
        row("1.3", "aten.mm.default]", "aten.mm.default", "Wrong. Line 6:");
        row("2.3", "x.stride(1) == 1 and x.stride(0) == x.size(1)", "x.is_contiguous()",
            "Right. It fires at clone, clone_3, and");
        row("2.3", " and x.stride(0) == x.size(1)", "", "so there are gaps");
        row("3.1", "KeywordArg(\"x\")),\n)", "KeywordArg(\"y\")),\n)", "should not match at mul_1");
        row("3.1", "swapped_silu = CallFunction(\n    aten.mul", "other = CallFunction(aten.add",
            "It should match at mul_3.");
        row("3.2", "torch.log1p(x)", "x.log1p()", "Right. It fires at log, log_1, and");
        row("3.2", "torch.log1p(x)", "torch.log(x)",
            "Wrong. The step at log_1 changes the results");
        row("3.2", "torch.log1p(x)", "torch.log(x + 1)", "Wrong. The graph ends as it began.");
        row("3.2", "torch.log1p(x)", "torch.log1p(x * 1)", "operations are left, where");
        row("3.2", "torch.log1p(x)", "torch.ops.mine.log1p(x)", "cannot be verified");
        row("3.2", "register_replacement(before", "print(before", "Wrong.");
        row("4.3", "_users=MULTIPLE", "_users=2", "It should fire at add_2.");
        row("4.3", "KeywordArg(\"a\"), KeywordArg(\"b\")",
            "KeywordArg(\"a\"), KeywordArg(\"b\"), _users=MULTIPLE", "should not fire at add_1");
        row("5.2", "not is_written(source) and not is_written(copy)",
            "not (is_written(copy) or is_written(source))",
            "Right. It fires at clone, clone_4, and");
        row("5.2", " and not is_written(copy)", "", "The step at clone_2 changes the results");
        row("5.2", "not is_written(source) and ", " ", "writes into a view of its source");
        row("5.2", "    match.erase_nodes()", "    pass", "clone has no user left");
        row("6.2", "in RULES", "in RULES[::-1]", "where 5 will do");
        row("6.2", "in RULES", "in RULES + [(lambda a, b: -(a * b), lambda a, b: -a * b, 2)]",
            "The passes loop");
        row("7.2", "first[d] for d in second", "second[d] for d in first",
            "Right. It fires at permute_1, permute_5, and");
        row("7.2", "[first[d] for d in second] == list(range(len(first)))", "first == second",
            "The step at permute_3 changes the results");
        row("7.2", "[first[d] for d in second] == list(range(len(first)))", "first == [0, 2, 1]",
            "but they cancel. The check refuses");
        row("7.2", "[first[d] for d in second] == list(range(len(first)))", "first[second[0]] == 0",
            "not on a hidden one. The step at permute_");
        row("7.2", "[first[d] for d in second] == list(range(len(first)))",
            "[first[d] for d in second[:2]] == [0, 1]", "permute.default(permute_6, [1, 0, 3, 2])");
        row("2.3", "x.stride(1) == 1 and x", "x", "not on a hidden one");
        row("7.2", "first[d] for", "first[d + 9] for", "Wrong. Line 16:");
        row("8.3", "epilogue >= 0.25 * (product + epilogue)", "3 * epilogue > product",
            "Right. It fires at add_1, add_2, and");
        row("8.3", "epilogue >= 0.25 * (product + epilogue)", "2 * m * n * k / moved < 200",
            "It should fire at add_1.");
        row("8.3", ", moved / BYTES_PER_S", ", 0", "It should not fire at add_3.");
        row("9.2", "1.702", "KeywordArg('beta')", "should not match at mul_3. Its `beta` is 1.5");
        row("10.2", "scale.size(1) == 1", "scale.size(1) != 16", "not on a hidden one");
        row("10.2", "scale.dim() == 2 and scale.size(1) == 1", "scale.dim() == 2",
            "The step at mm_2 changes the results");
    }

    void rules() {
        QFETCH(QString, part);
        QFETCH(QString, with);
        QFETCH(QString, feedback);
        const auto [lesson, page] = exercise(QString(QTest::currentDataTag()).section(' ', 0, 0));
        VERIFY_CONTAINS(
            feedbackOf(grade(lesson, page, replaced(solutionOf(lesson, page), part, with))),
            feedback.toStdString());
    }

    void gradingCanBeCancelled() {
        const auto [lesson, page] = exercise("6.2");
        std::stop_source stop;
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, grade(lesson, page, "", {stop.get_token()}));
    }

    void malformedLessons_data() {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("error");
        const auto row = [](const char* body, const char* error) {
            QTest::addRow("%s", error) << body << error;
        };
        row("```python\nx\n", "10: this block is never closed");
        row("\n[a](nod:x)", "11: 'nod:x' is no link");
        row("[a](do:quit)", "10: there is no link 'do:quit'");
        row("[a](panel:Near misses)", "10: a link with a space");
        row("`[a](b)` [a](node:nope)", "10: the graph has no node 'nope'");
        row("[a](code:nope)", "10: this page's rules do not hold 'nope'");
        row("![a](a.png)", "10: the lesson has no file 'a.png'");
        row("![a](../a.png)", "10: '../a.png' must be the name of a file beside");
        row("```setup\n```", "10: this page has a setup block already");
        row("## B\n```setup\ngraph: /g.txt\n```", "12: '/g.txt' must be the name");
        row("## B\n```setup\ngrap: g.txt\n```", "12: a setup has graph, rules");
        row("## B\n```setup\nrepeat: often\n```", "12: repeat must be yes or no");
        row("## B\n```setup\npasses: nope\n```", "11: ");
        row("```exercise\nnodes: x\n```", "10: the exercise lacks its 'ask'");
        row("```exercise\nask: a\n```", "10: the exercise needs one of");
        row("```exercise\nask: a\nask: b\n```", "12: 'ask' is given twice");
        row("```exercise\nask: a\nwords\n```", "12: expected 'key: value'");
        row("```exercise\nask: a\nnodes: x\nnumber: 1\n```", "13: the exercise has an answer");
        row("```exercise\nask: a\nnodes: users(output)\n```", "12: no node is a right answer");
        row("```exercise\nask: a\nnumber: flops(sin)\n```", "12: 'flops(sin)' is not known");
        row("```exercise\nask: a\nnumber: size(x, 3)\n```", "12: 'size(x, 3)' names no dimension");
        row("```exercise\nask: a\nnumber: 1\nwithin: 0.1\n```", "13: within must be a percentage");
        row("```exercise\nask: a\nnodes: x\nif y: b\n```", "13: the graph has no node 'y'");
        row("```exercise\nask: a\nnodes: x\nhidden: g.txt\n```", "12: 'hidden' goes with");
        row("```exercise\nask: a\nsolution: r.py\nhidden: h.txt\n```",
            "12: the lesson has no file 'h.txt'");
        row("```exercise\nask: a\nnodes: x\n```\nMore.", "14: an exercise ends its page");
    }

    void malformedLessons() {
        QFETCH(QString, body);
        QFETCH(QString, error);
        const Scratch scratch;
        writeLesson(scratch, "10-bad", body.toStdString());
        writeLesson(scratch, "9-good", "");
        const Course course = openCourse(scratch.path(""));
        QCOMPARE(course.lessons.size(), 1U);
        VERIFY_CONTAINS(joined(course.problems, ""), "/10-bad/lesson.md:" + error.toStdString());
    }

    void textsThatAreNoLesson() {
        const auto errorIn = [](const std::string& text) {
            return errorOf([&] { parseLesson(text); });
        };
        VERIFY_CONTAINS(errorIn(""), "1: a lesson starts with its title");
        VERIFY_CONTAINS(errorIn("\n# Title\n## B\n```setup\ngraph: g\n```"), "2: the first page");
        VERIFY_CONTAINS(errorIn(kHead + std::string(kMaxLessonBytes, 'x')),
                        "1: the lesson is over");
    }

    void aFaultInAnotherFileNamesThatFile() {
        const Scratch scratch;
        writeLesson(scratch, "a", "```exercise\nask: a\nsolution: s.py\n```");
        const auto problem = [&] { return joined(openCourse(scratch.path("a")).problems, ""); };
        scratch.write("a/s.py", "a = 1\nb = (\n");
        VERIFY_CONTAINS(problem(), "/a/s.py:2: ");
        scratch.write("a/g.txt", forwardText("x", {"y = aten.neg.default(x", "return y"}));
        VERIFY_CONTAINS(problem(), "/a/g.txt:4: expected");
    }

    void aLessonSavedOnWindowsReadsTheSame() {
        const std::string clean = projectText("resources/lessons/4-users/lesson.md");
        const Script saved = parseLesson("\xEF\xBB\xBF" + replaced(clean, "\n", " \r\n"));
        const Lesson& lesson = *course_.lessons[3];
        COMPARE_TEXT(saved.title + saved.summary, lesson.title + lesson.summary);
        QCOMPARE(saved.pages.size(), lesson.pages.size());
        COMPARE_TEXT(saved.setups[1].rules, "forced.py");
        COMPARE_TEXT(saved.pages[2].exercise->hints, lesson.pages[2].exercise->hints);
    }

    void progressComesBack() {
        const Lesson& lesson = *course_.lessons[3];
        LessonProgress lessonProgress;
        lessonProgress.workOn(*lesson.pages[0].exercise) = {true, 1, "amax"};
        lessonProgress.keepRules(lesson, 2, "p = 1");
        LessonProgress again = LessonProgress::fromJson(lessonProgress.toJson());
        QCOMPARE(again.solvedIn(lesson), 1U);
        COMPARE_TEXT(again.workOn(*lesson.pages[0].exercise).answer, "amax");
        COMPARE_TEXT(again.rulesOf(lesson, 2), "p = 1");
        COMPARE_TEXT(again.rulesOf(lesson, 0), lesson.files.at("sharing.py"));
        QCOMPARE(LessonProgress::fromJson(R"({"page": [], "work": 1})").solvedIn(lesson), 0U);
    }

    void aTeacherWorksFromTheCommandLine() {
        const Scratch scratch;
        const std::string folder = scratch.path("mine");
        const auto lessons = [](std::vector<std::string> arguments) {
            arguments.emplace(arguments.begin(), "lessons");
            return runProgram("fxlens", arguments);
        };
        QCOMPARE(lessons({"--copy-to", folder}).status, 0);
        QCOMPARE(lessons({"--copy-to", folder}).status, 2);
        const Finished all = lessons({folder});
        QCOMPARE(all.status, 0);
        VERIFY_CONTAINS(all.out, "It fires at permute_1, permute_5, and nowhere else.");

        const std::string rules = folder + "/7-verifier/permutes";
        QCOMPARE(lessons({"--exercise", "7.2", "--answer", rules + "_solved.py"}).status, 0);
        const Finished wrong = lessons({"--exercise", "7.2", "--answer", rules + ".py", "--json"});
        QCOMPARE(wrong.status, 1);
        VERIFY_CONTAINS(wrong.out, R"("node":"permute_3")");
        QCOMPARE(lessons({"--exercise", "7.3", "--answer", "1"}).status, 2);

        writeFile(rules + "_solved.py", readFile(rules + ".py", kMaxLessonBytes));
        const Finished broken = lessons({folder + "/7-verifier"});
        QCOMPARE(broken.status, 2);
        VERIFY_CONTAINS(broken.err, "permutes_solved.py:1: the verifier does not agree");
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::LessonsTest)
#include "LessonsTest.moc"
