#pragma once

#include "core/learn/Course.h"

namespace fxlens::learn {

/// One thing that is right or wrong with an answer.
struct Finding {
    std::string text;      ///< Plain sentences.
    std::string node;      ///< The node that it is about, if any.
    std::string note;      ///< What the lesson says of this mistake, as Markdown.
    std::string evidence;  ///< What the matcher or the verifier says, as plain sentences.
    int line = 0;          ///< Of the answer's rules, if it is about one.
    std::string code;      ///< The part of a hidden graph that it is about.

    /// All its texts, one after the other.
    std::string message() const;
};

struct Grade {
    bool right = false;
    std::vector<Finding> findings;  ///< Never empty.
};

/// `answer` is names of nodes, a number, or the text of a pattern file, as the page's exercise
/// asks. Thread-safe. Throws Cancelled, and LessonError if the lesson's own solution is wrong.
Grade grade(const Lesson& lesson, std::size_t page, const std::string& answer,
            const Progress& progress = {});

/// An answer that is right.
std::string solutionOf(const Lesson& lesson, std::size_t page);

/// For the lesson's author: the grade of the solution. Throws LessonError unless that is right, and
/// the rules that a student starts from are not.
Grade rehearse(const Lesson& lesson, std::size_t page, const Progress& progress = {});

/// A finding with what the exercise has to say of that node.
Finding findingAt(const Exercise& exercise, const std::string& node, std::string text);

}  // namespace fxlens::learn
