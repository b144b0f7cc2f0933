#pragma once

#include <map>
#include <memory>
#include <stdexcept>

#include "core/base/Diagnostic.h"
#include "core/document/OpenFile.h"
#include "core/learn/Lesson.h"

namespace fxlens::learn {

constexpr std::size_t kMaxLessons = 200;
/// Of all the files that a lesson names.
constexpr std::size_t kMaxLessonFilesBytes = std::size_t{16} << 20;

/// A fault of the lesson, not of a student's answer. Its text is "FILE:LINE: cause".
struct LessonError : std::runtime_error {
    explicit LessonError(const Diagnostic& fault) : std::runtime_error(fault.text()) {}
};

/// A script with the files that it names, all of which could be read. It never changes.
struct Lesson : Script {
    struct Subject {
        Graph start;  ///< The graph that the file opens with, before any step.
        /// All those of a recording. Of another file, that one, without its graph.
        std::vector<GraphEntry> entries;
    };

    std::string folder;
    std::map<std::string, std::string> files;
    std::map<std::string, Subject> graphs;  ///< By file.

    std::string pathOf(const std::string& file) const { return folder + "/" + file; }
    const Setup& setupOf(std::size_t page) const { return setups[pages.at(page).setup]; }
    const Graph& graphOf(std::size_t page) const { return graphs.at(setupOf(page).graph).start; }
    /// The pages that have an exercise.
    std::vector<std::size_t> exercises() const;
};

struct Course {
    std::string folder;  ///< Empty for the built-in lessons.
    std::vector<std::shared_ptr<const Lesson>> lessons;
    /// "FILE:LINE: cause" for each lesson that is broken, and so left out.
    std::vector<std::string> problems;
};

Course builtInCourse(const Progress& progress = {});
/// A folder with a `lesson.md`, that file, or a folder of such folders, which come in the order of
/// their numbers and names. Throws LessonError if it has no lesson at all, and Cancelled.
Course openCourse(const std::string& path, const Progress& progress = {});
/// Writes the built-in lessons into a new folder, for a teacher to change. Throws std::exception.
void copyBuiltInCourse(const std::string& folder);

/// A fresh copy of the page's graph, for a Document. It is named after the lesson.
OpenFile openGraphOf(const Lesson& lesson, std::size_t page);
/// The built-in passes that run before the setup's rules, and those that run after them.
Pipeline passesBefore(const Setup& setup);
Pipeline passesAfter(const Setup& setup);

}  // namespace fxlens::learn
