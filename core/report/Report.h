#pragma once

#include "core/document/OpenFile.h"
#include "core/report/Slides.h"

namespace fxlens::report {

/// Those of the file's open graphs that have steps.
std::vector<Run> runsOf(const OpenFile& file);

/// One HTML file that needs no other: an overview, and a slide for each step. `path` is that of the
/// graphs' file, of which only the name is given. Throws Cancelled, and std::invalid_argument if
/// there is no step to show.
std::string htmlOf(const std::string& path, const std::vector<Run>& runs, StepRange range,
                   const Command& layoutWorker, const Progress& progress = {});

}  // namespace fxlens::report
