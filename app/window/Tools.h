#pragma once

#include "app/window/Workbench.h"

/// Each adds the panels and actions of one kind of work, and is a source file of its own.
namespace fxlens {

class FileJobs;

void addFileTools(Workbench& bench, FileJobs& files);
void addViewTools(Workbench& bench);
void addNodeTools(Workbench& bench);
void addStepTools(Workbench& bench);
void addVerifyTools(Workbench& bench);
void addRecordTools(Workbench& bench, FileJobs& files);
void addProfileTools(Workbench& bench, FileJobs& files, const Command& gpuWorker);
void addSearchTools(Workbench& bench);
void addReportTools(Workbench& bench, FileJobs& files, const Command& layoutWorker);
void addLearnTools(Workbench& bench);
void addHelpTools(Workbench& bench);

}  // namespace fxlens
