#pragma once

#include "app/window/Workbench.h"

/// Each adds the panels and actions of one kind of work, and is a source file of its own. What one
/// needs of another is passed in.
namespace fxlens {

class FileJobs;
class KernelsPanel;
class LessonController;
class RecordDialog;
class RuleController;
class RuleEditor;
class TimelinePanel;
class WorkspaceController;

void addFileTools(Workbench& bench, FileJobs& files, WorkspaceController& workspace);
void addViewTools(Workbench& bench);
void addNodeTools(Workbench& bench);
TimelinePanel& addTimeline(Workbench& bench, RuleController& rules);
void addStepTools(Workbench& bench, RuleController& rules);
/// The rule editor, near misses, the match view and the pipeline editor.
RuleEditor& addRuleTools(Workbench& bench, RuleController& controller);
/// Breakpoints and edits by hand.
void addEditTools(Workbench& bench);
/// The kernels of a run, and its NaNs.
KernelsPanel& addRunTools(Workbench& bench);
void addVerifyTools(Workbench& bench, TimelinePanel& timeline, KernelsPanel& kernels);
RecordDialog& addRecordTools(Workbench& bench, FileJobs& files, const TimelinePanel& timeline);
/// Debugging a real compile, and running one again without a firing.
void addLiveTools(Workbench& bench, FileJobs& files, RecordDialog& dialog, TimelinePanel& timeline);
void addProfileTools(Workbench& bench, FileJobs& files, const Command& gpuWorker);
void addSearchTools(Workbench& bench);
void addReportTools(Workbench& bench, FileJobs& files, const Command& layoutWorker);
LessonController& addLearnTools(Workbench& bench, RuleController& rules, RuleEditor& editor);
void addHelpTools(Workbench& bench);

}  // namespace fxlens
