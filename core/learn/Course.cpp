#include "core/learn/Course.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/ir/GraphAt.h"
#include "core/learn/Questions.h"
#include "core/readers/stream/CleanText.h"
#include "core/rewrite/files/PatternFile.h"
#include "core/rewrite/passes/Passes.h"
#include "core/verify/Verifier.h"

namespace fxlens::embedded {
std::vector<std::pair<std::string_view, std::string_view>> lessonFiles();
}

namespace fxlens::learn {
namespace {

namespace fs = std::filesystem;

constexpr auto kScript = "lesson.md";

/// The bytes at a path, or nothing if it is no file. Throws InputError.
using Read = std::function<std::optional<std::string>(const std::string& path)>;

class LessonLoader {
public:
    LessonLoader(std::string folder, const Read& read, const Progress& progress)
        : read_(read), progress_(progress) {
        lesson_.folder = std::move(folder);
    }

    Lesson load() && {
        blaming(kScript, [this] {
            static_cast<Script&>(lesson_) = parseLesson(bytesOf(kScript, 1));
            for (const Setup& setup : lesson_.setups) loadSetup(setup);
            for (std::size_t page = 0; page < lesson_.pages.size(); ++page) checkPage(page);
        });
        return std::move(lesson_);
    }

private:
    /// Gives an error of `work` the name of the file that it is in.
    void blaming(const std::string& file, const std::function<void()>& work) const {
        try {
            work();
        } catch (const InputError& error) {
            throw LessonError(error.in(lesson_.pathOf(file)));
        }
    }

    std::string& bytesOf(const std::string& file, int line) {
        progress_.throwIfCancelled();
        if (const auto known = lesson_.files.find(file); known != lesson_.files.end())
            return known->second;
        std::optional<std::string> bytes;
        blaming(file, [&] { bytes = read_(lesson_.pathOf(file)); });
        if (!bytes) throw InputError(line, fmt::format("the lesson has no file '{}'", file));
        size_ += bytes->size();
        if (size_ > kMaxLessonFilesBytes)
            throw InputError(line, "the lesson's files are over the limit of 16 MiB");
        return lesson_.files[file] = std::move(*bytes);
    }

    std::string& loadPython(const std::string& file, int line) {
        std::string& text = bytesOf(file, line);
        blaming(file, [&] {
            text = cleanText(std::move(text), progress_);
            if (text.size() > kMaxPatternFileBytes)
                throw InputError(1, "it is too large for a pattern file");
        });
        return text;
    }

    void loadGraph(const std::string& name, int line) {
        const std::string& bytes = bytesOf(name, line);
        if (lesson_.graphs.contains(name)) return;
        blaming(name, [&] {
            const OpenFile file(openAnyBytes(name, bytes, progress_));
            if (!file.problems.empty())
                throw InputError(file.problems[0].line, file.problems[0].cause);
            Graph start = graphAt(file.graphs[file.first]->history(), StepId::Start);
            requireRunnable(start);
            const GraphEntry& first = file.entries[file.first];
            lesson_.graphs[name] = {std::move(start),
                                    first.recorded ? file.entries : std::vector{first}};
        });
    }

    void loadSetup(const Setup& setup) {
        loadGraph(setup.graph, setup.line);
        // It is not parsed: rules to start from may have gaps.
        if (!setup.rules.empty()) loadPython(setup.rules, setup.line);
        try {
            passesBefore(setup);
        } catch (const std::invalid_argument& error) {
            throw InputError(setup.line, error.what());
        }
    }

    void checkPage(std::size_t number) {
        progress_.throwIfCancelled();
        const Page& page = lesson_.pages[number];
        const std::string& rules = lesson_.setupOf(number).rules;
        const Oracle oracle(lesson_.graphOf(number));
        for (const auto& [kind, target, line] : page.links) {
            if (kind == Link::Kind::Node || kind == Link::Kind::Why) oracle.node(target, line);
            if (kind == Link::Kind::Image) bytesOf(target, line);
            if (kind == Link::Kind::Code &&
                (rules.empty() || !contains(lesson_.files.at(rules), target)))
                throw InputError(line, fmt::format("this page's rules do not hold '{}'", target));
        }
        if (!page.exercise) return;
        const Exercise& exercise = *page.exercise;
        if (exercise.kind == Exercise::Kind::Nodes) oracle.nodes(exercise.answer, exercise.line);
        if (exercise.kind == Exercise::Kind::Number) oracle.number(exercise.answer, exercise.line);
        if (exercise.kind == Exercise::Kind::Rules) {
            const std::string& solution = loadPython(exercise.answer, exercise.line);
            blaming(exercise.answer, [&] { readPatternFile(solution); });
            for (const std::string& name : exercise.hiddenGraphs) loadGraph(name, exercise.line);
        }
        for (const Exercise::Note& note : exercise.notes) {
            if (exercise.kind == Exercise::Kind::Number)
                oracle.number(note.about, note.line);
            else
                oracle.node(note.about, note.line);
        }
    }

    const Read& read_;
    const Progress& progress_;
    Lesson lesson_;
    std::size_t size_ = 0;
};

Course loadCourse(const std::vector<std::string>& folders, const Read& read,
                  const Progress& progress) {
    Course course;
    for (const std::string& folder : folders) {
        progress.report(course.lessons.size() + course.problems.size(), folders.size());
        try {
            course.lessons.push_back(
                std::make_shared<const Lesson>(LessonLoader(folder, read, progress).load()));
        } catch (const LessonError& error) {
            course.problems.emplace_back(error.what());
        }
    }
    return course;
}

void sortByNumber(std::vector<std::string>& folders) {
    std::ranges::sort(folders, [](const std::string& a, const std::string& b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
}

bool isFile(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

}  // namespace

std::vector<std::size_t> Lesson::exercises() const {
    std::vector<std::size_t> found;
    for (std::size_t page = 0; page < pages.size(); ++page)
        if (pages[page].exercise) found.push_back(page);
    return found;
}

Course builtInCourse(const Progress& progress) {
    std::map<std::string, std::string_view> files;
    std::vector<std::string> folders;
    for (const auto& [name, text] : embedded::lessonFiles()) {
        files.emplace(name, text);
        if (name.ends_with(kScript)) folders.push_back(fs::path(name).parent_path());
    }
    sortByNumber(folders);
    const Read read = [&](const std::string& path) -> std::optional<std::string> {
        if (!files.contains(path)) return std::nullopt;
        return std::string(files.at(path));
    };
    return loadCourse(folders, read, progress);
}

Course openCourse(const std::string& path, const Progress& progress) {
    std::error_code failure;
    fs::path root = fs::weakly_canonical(fs::absolute(path), failure);
    if (root.filename() == kScript) root = root.parent_path();
    std::vector<std::string> folders;
    if (isFile(root / kScript)) {
        folders.push_back(root);
    } else {
        for (fs::directory_iterator entry(root, failure), end; !failure && entry != end;
             entry.increment(failure))
            if (isFile(entry->path() / kScript)) folders.push_back(entry->path());
    }
    if (failure) throw LessonError({path, 1, "cannot read the folder: " + failure.message()});
    if (folders.empty())
        throw LessonError({path, 1, "neither this folder nor one in it has a lesson.md"});
    if (folders.size() > kMaxLessons)
        throw LessonError({path, 1, fmt::format("a course may have {} lessons", kMaxLessons)});
    sortByNumber(folders);
    const Read read = [&](const std::string& file) -> std::optional<std::string> {
        if (!isFile(file)) return std::nullopt;
        return readFile(file, kMaxLessonFilesBytes, progress);
    };
    Course course = loadCourse(folders, read, progress);
    course.folder = root;
    return course;
}

void copyBuiltInCourse(const std::string& folder) {
    if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
        throw std::invalid_argument("'" + folder + "' exists; name a new or an empty folder");
    for (const auto& [name, text] : embedded::lessonFiles()) {
        const fs::path path = fs::path(folder) / name;
        fs::create_directories(path.parent_path());
        writeFile(path, text);
    }
}

OpenFile openGraphOf(const Lesson& lesson, std::size_t page) {
    const auto& [start, entries] = lesson.graphs.at(lesson.setupOf(page).graph);
    GraphFile file{"Lesson: " + lesson.title, entries};
    std::ranges::replace(file.path, '/', ' ');
    if (!entries[0].recorded) file.graphs[0].ready = std::make_shared<Graph>(start);
    return OpenFile(std::move(file));
}

Pipeline passesBefore(const Setup& setup) {
    return setup.passes.empty() ? Pipeline() : parsePipeline(setup.passes);
}

Pipeline passesAfter(const Setup& setup) {
    return setup.repeat ? Pipeline{repeatPass()} : Pipeline();
}

}  // namespace fxlens::learn
