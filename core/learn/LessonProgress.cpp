#include "core/learn/LessonProgress.h"

#include <algorithm>

#include "core/base/Json.h"

namespace fxlens::learn {
namespace {

/// Two setups that start from one file are edited apart.
std::string keyOf(const Lesson& lesson, std::size_t page) {
    return std::to_string(lesson.pages.at(page).setup) + ":" + lesson.setupOf(page).rules;
}

}  // namespace

LessonProgress LessonProgress::fromJson(const std::string& text) {
    try {
        const Json json = Json::parse(text);
        LessonProgress progress;
        json.at("page").get_to(progress.page);
        json.at("rules").get_to(progress.rules_);
        for (const auto& entry : json.at("work").items())
            progress.work_[entry.key()] = {entry.value().at("solved").get<bool>(),
                                           entry.value().at("hints").get<std::size_t>(),
                                           entry.value().at("answer").get<std::string>()};
        return progress;
    } catch (const Json::exception&) {
        return {};
    }
}

std::string LessonProgress::toJson() const {
    Json work = Json::object();
    for (const auto& [question, each] : work_)
        work[question] = {{"solved", each.solved}, {"hints", each.hints}, {"answer", each.answer}};
    return jsonLine({{"page", page}, {"work", std::move(work)}, {"rules", rules_}});
}

std::size_t LessonProgress::solvedIn(const Lesson& lesson) const {
    return static_cast<std::size_t>(std::ranges::count_if(lesson.pages, [this](const Page& each) {
        const auto work = each.exercise ? work_.find(each.exercise->question) : work_.end();
        return work != work_.end() && work->second.solved;
    }));
}

std::string LessonProgress::rulesOf(const Lesson& lesson, std::size_t number) const {
    const std::string& file = lesson.setupOf(number).rules;
    if (file.empty()) return {};
    const auto kept = rules_.find(keyOf(lesson, number));
    return kept == rules_.end() ? lesson.files.at(file) : kept->second;
}

void LessonProgress::keepRules(const Lesson& lesson, std::size_t number, std::string text) {
    forgetRules(lesson, number);
    if (!lesson.setupOf(number).rules.empty() && text != rulesOf(lesson, number))
        rules_[keyOf(lesson, number)] = std::move(text);
}

void LessonProgress::forgetRules(const Lesson& lesson, std::size_t number) {
    rules_.erase(keyOf(lesson, number));
}

}  // namespace fxlens::learn
