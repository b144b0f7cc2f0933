#pragma once

#include "core/learn/Course.h"

namespace fxlens::learn {

/// What a student has done in one lesson. Exercises are known by their question, so that the work
/// outlasts a change in their order.
class LessonProgress {
public:
    struct Work {
        bool solved = false;
        std::size_t hints = 0;  ///< How many were asked for.
        std::string answer;     ///< Unless it is rules.
    };

    /// What cannot be read gives an empty one.
    static LessonProgress fromJson(const std::string& text);
    std::string toJson() const;

    Work& workOn(const Exercise& exercise) { return work_[exercise.question]; }
    std::size_t solvedIn(const Lesson& lesson) const;

    /// The rules of the page's setup, as the student left them. Empty if it has none.
    std::string rulesOf(const Lesson& lesson, std::size_t number) const;
    void keepRules(const Lesson& lesson, std::size_t number, std::string text);
    void forgetRules(const Lesson& lesson, std::size_t number);

    std::size_t page = 0;  ///< The one that was last open. The lesson may have fewer by now.

private:
    std::map<std::string, Work> work_;
    std::map<std::string, std::string> rules_;
};

}  // namespace fxlens::learn
