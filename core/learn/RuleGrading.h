#pragma once

#include "core/learn/Grading.h"

namespace fxlens::learn {

/// The part of `grade` that runs rules.
Grade gradeRules(const Lesson& lesson, std::size_t page, const std::string& answer,
                 const Progress& progress);

}  // namespace fxlens::learn
