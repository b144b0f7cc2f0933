#include "core/document/inspect/Timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/Strings.h"
#include "core/document/inspect/RunMisses.h"

namespace fxlens {
namespace {

using Kind = TimelineRow::Kind;

constexpr const char* kRuleHint = "Double-click to read the rule.";

std::string effectOfStep(const Step& step) {
    if (step.cause.skipped) return "skipped";
    const Change change = changeOf(step);
    std::vector<std::string> parts;
    for (const auto& [nodes, sign] :
         {std::pair{&change.added, "+"}, {&change.removed, "−"}, {&change.changed, "~"}})
        if (!nodes->empty()) parts.push_back(sign + std::to_string(nodes->size()));
    return step.edits.empty() ? "none" : joined(parts, " ");
}

std::string linesOf(std::vector<std::string> lines) {
    std::erase(lines, "");
    return joined(lines, "\n");
}

std::string detailOfPass(const RecordedPass& pass) {
    return linesOf(
        {pass.name.text(), pass.slot.empty() ? "" : "As " + pass.slot.text(), pass.source.text(),
         pass.seconds ? fmt::format("{:.1f} ms, with the recording", *pass.seconds * 1000)
                      : "The recording ends in this pass."});
}

}  // namespace

bool TimelineRow::hasEffect() const {
    return steps > 0 || kind == Kind::Step || kind == Kind::OtherBranch || kind == Kind::Pass;
}

Timeline::Timeline(const Document& document)
    : stepper_(&document.stepper()),
      history_(&document.history()),
      recorded_(document.stepper().recorded()),
      rowOfState_(history_->size()) {
    if (auto source = sourceOf(document)) {
        add(0, {.kind = Kind::Source, .state = source->state});
        links_.push_back(std::move(*source));
    }
    add(0, {.kind = Kind::Start, .state = StepId::Start});
    if (recorded_) addRun();
    for (GraphLink& link : derivedFromShown(document)) {
        add(0, {.kind = Kind::Derived, .index = links_.size()});
        links_.push_back(std::move(link));
    }
    addOwnSteps();
    fold(0);
}

std::size_t Timeline::rowOf(StepId state) const {
    return indexOf(state) < rowOfState_.size() ? rowOfState_[indexOf(state)] : 0;
}

bool Timeline::isUpToDate() const {
    return history_ && stepper_->recorded() == recorded_ &&
           history_->size() == rowOfState_.size() && rowOf(history_->current()) != 0;
}

bool Timeline::isReached(const TimelineRow& row) const {
    if (row.kind == Kind::OtherBranch) return false;
    if (row.kind == Kind::Source || row.state == StepId::None) return true;
    const bool holdsSteps = row.kind != Kind::Step && row.steps > 0 && !row.children.empty();
    if (holdsSteps)
        return std::ranges::any_of(row.children, [&](std::size_t child) {
            return rows_[child].steps > 0 && isReached(rows_[child]);
        });
    const StepId current = history_->current();
    const bool ofRun = recorded_ && recorded_->isOfRun(row.state);
    return row.state <= (ofRun && !recorded_->isOfRun(current) ? branchPoint_ : current);
}

const RecordedRule* Timeline::ruleOf(const TimelineRow& row) const {
    if (row.kind == Kind::Miss) return recorded_->misses[row.index].rule.get();
    const bool recorded = row.kind == Kind::Step && recorded_ && recorded_->isOfRun(row.state);
    return recorded ? recorded_->ruleOfStep[indexOf(row.state) - 1].get() : nullptr;
}

std::string Timeline::labelOf(const TimelineRow& row) const {
    const std::size_t count = row.children.size();
    switch (row.kind) {
        case Kind::Start:
            return recorded_ && !recorded_->passes.empty() ? "As first seen" : "As opened";
        case Kind::OwnBranch:
            return fmt::format("Your steps, after step {}", indexOf(branchPoint_));
        case Kind::Step: return row.name.empty() ? stepLabel(row.state) : row.name.text();
        case Kind::QuietPasses:
            return fmt::format("{} {}, no change", count, count == 1 ? "pass" : "passes");
        case Kind::IdleFirings: return counted(count, "firing") + ", no change";
        case Kind::Misses:
        case Kind::DistantMisses:
            return fmt::format("{} {} {}", row.index, row.kind == Kind::Misses ? "near" : "distant",
                               row.index == 1 ? "miss" : "misses");
        case Kind::Miss: {
            const RecordedMiss& miss = recorded_->misses[row.index];
            return fmt::format("{}{}: {} · {}", count > 0 ? fmt::format("×{} ", count + 1) : "",
                               miss.anchorName, miss.reason.text(), miss.rule->name.text());
        }
        case Kind::Remark: {
            const std::string headline = recorded_->remarks[row.index].headline();
            std::string_view text = headline;
            return (recorded_->remarks[row.index].isError ? "" : "Note: ") +
                   abbreviated(takeLine(text), 200);
        }
        case Kind::OtherBranch: return "or: " + stepLabel(row.state);
        case Kind::Source: return "Derived from " + linkOf(row).name;
        case Kind::Derived: return "Goes on as " + linkOf(row).name;
        default: return row.name.text();
    }
}

std::string Timeline::effectOf(const TimelineRow& row) const {
    if (row.kind == Kind::Step || row.kind == Kind::OtherBranch)
        return effectOfStep(history_->step(row.state));
    if (row.kind == Kind::Pass && !recorded_->passes[row.index].seconds) return "unfinished";
    return row.hasEffect() ? "×" + std::to_string(row.steps) : "";
}

std::string Timeline::detailOf(const TimelineRow& row) const {
    switch (row.kind) {
        case Kind::Pass: return detailOfPass(recorded_->passes[row.index]);
        case Kind::Step: {
            const Cause& cause = history_->step(row.state).cause;
            const bool named = cause.rule == cause.pass && cause.anchor != NodeId::None;
            return linesOf({fmt::format("Step {}: {}{}", history_->depth(row.state),
                                        named ? cause.rule.text() + " at " : "", labelOf(row)),
                            cause.reason, cause.source.text(), ruleOf(row) ? kRuleHint : ""});
        }
        case Kind::Miss: {
            const RecordedMiss& miss = recorded_->misses[row.index];
            return linesOf({fmt::format("{} at {}: {} of {} calls fit", miss.rule->name.text(),
                                        miss.anchorName, miss.fitted, miss.total),
                            miss.message, miss.source.text(), kRuleHint});
        }
        case Kind::Remark: {
            const Remark& remark = recorded_->remarks[row.index];
            return remark.traceback.empty() ? linesOf({remark.headline(), remark.source})
                                            : remark.traceback;
        }
        case Kind::OtherBranch:
            return fmt::format("Another branch, after step {}. Choose it to go there.",
                               history_->depth(row.state) - 1);
        default: return labelOf(row);
    }
}

std::size_t Timeline::add(std::size_t parent, TimelineRow row) {
    const std::size_t at = rows_.size();
    if (row.kind == Kind::Start || row.kind == Kind::Step) rowOfState_[indexOf(row.state)] = at;
    rows_[parent].children.push_back(at);
    rows_.push_back(std::move(row));
    return at;
}

void Timeline::addRun() {
    const std::vector<RecordedPass>& passes = recorded_->passes;
    std::size_t stageRow = 0;
    const auto rowOfStage = [&](Name stage) {
        if (stage != rows_[stageRow].name)
            stageRow =
                stage.empty() ? 0 : add(0, {.kind = Kind::Stage, .name = stage, .unfolded = true});
        return stageRow;
    };
    std::vector<std::size_t> passRows;
    passRows.reserve(passes.size());
    for (std::size_t done = 0;; ++done) {
        while (passRows.size() < passes.size() && indexOf(passes[passRows.size()].start) <= done) {
            const RecordedPass& pass = passes[passRows.size()];
            passRows.push_back(
                add(pass.parent == kNoPass ? rowOfStage(pass.stage) : passRows[pass.parent],
                    {.kind = Kind::Pass,
                     .state = pass.end,
                     .index = passRows.size(),
                     .name = pass.subgraph.empty()
                                 ? pass.name
                                 : Name(pass.name.text() + " in " + pass.subgraph.text()),
                     .unfolded = (pass.isUsers() && pass.subgraph.empty()) || !pass.seconds}));
        }
        if (done == recorded_->steps) break;
        const auto id = static_cast<StepId>(done + 1);
        const std::size_t pass = recorded_->passOfStep[done];
        const Cause& cause = history_->step(id).cause;
        add(pass == kNoPass ? rowOfStage(cause.stage) : passRows[pass],
            {.kind = Kind::Step, .state = id, .steps = recorded_->isIdle(id) ? 0U : 1U});
    }
    addMissesAndRemarks(passRows);
}

void Timeline::addMissesAndRemarks(const std::vector<std::size_t>& passRows) {
    std::map<std::pair<std::size_t, Kind>, std::size_t> missRows;
    std::map<std::pair<std::size_t, std::string>, std::size_t> firstOfGroup;
    for (std::size_t at = 0; at < recorded_->misses.size(); ++at) {
        const RecordedMiss& miss = recorded_->misses[at];
        const std::size_t above = miss.pass == kNoPass ? 0 : passRows[miss.pass];
        const bool near = miss.isNear();
        const Kind kind = near ? Kind::Misses : Kind::DistantMisses;
        std::size_t& row = missRows[{above, kind}];
        if (row == 0) row = add(above, {.kind = kind});
        ++rows_[row].index;
        if (near && !miss.isMoot && !miss.rule->builtin) rows_[row].unfolded = true;
        std::size_t& first = firstOfGroup[{row, groupKeyOf(miss)}];
        const std::size_t added =
            add(first == 0 ? row : first, {.kind = Kind::Miss, .state = miss.after, .index = at});
        if (first == 0) first = added;
    }
    for (std::size_t at = 0; at < recorded_->remarks.size(); ++at) {
        const Remark& remark = recorded_->remarks[at];
        add(remark.pass == kNoPass ? 0 : passRows[remark.pass],
            {.kind = Kind::Remark, .state = remark.after, .index = at, .unfolded = true});
    }
}

/// Counts the steps below a row, and gathers what changed nothing into rows of its own.
void Timeline::fold(std::size_t at) {
    const std::vector<std::size_t> children = std::exchange(rows_[at].children, {});
    std::size_t quiet = 0;
    std::vector<std::size_t> idle;
    for (std::size_t child : children) {
        fold(child);
        const TimelineRow& row = rows_[child];
        rows_[at].steps += row.steps;
        rows_[at].unfolded = rows_[at].unfolded || row.unfolded;
        if (row.kind == Kind::Step && row.steps == 0) {
            idle.push_back(child);
        } else if (row.kind == Kind::Pass && row.steps == 0 && !row.unfolded) {
            if (quiet == 0) quiet = add(at, {.kind = Kind::QuietPasses});
            rows_[quiet].children.push_back(child);
        } else {
            // A pass that is one change needs only one row.
            if (row.kind == Kind::Pass && row.children.size() == 1 &&
                recorded_->passes[row.index].seconds && rows_[row.children[0]].kind == Kind::Step &&
                history_->step(rows_[row.children[0]].state).cause.rule.empty()) {
                child = row.children[0];
                rows_[child].name = row.name;
            }
            rows_[at].children.push_back(child);
            quiet = 0;
        }
    }
    if (rows_[at].kind == Kind::Pass && rows_[at].steps > 0 &&
        recorded_->passes[rows_[at].index].isUsers())
        rows_[at].unfolded = true;
    if (!idle.empty()) add(at, {.kind = Kind::IdleFirings, .children = std::move(idle)});
    const auto adopt = [this](std::size_t parent) {
        std::size_t position = 0;
        for (const std::size_t child : rows_[parent].children) {
            rows_[child].parent = parent;
            rows_[child].position = position++;
        }
    };
    adopt(at);
    for (const std::size_t child : rows_[at].children)
        if (rows_[child].kind == Kind::QuietPasses || rows_[child].kind == Kind::IdleFirings)
            adopt(child);
}

void Timeline::addOwnSteps() {
    const std::size_t ofRun = recorded_ ? recorded_->steps : 0;
    std::vector<StepId> line = history_->line();
    std::erase_if(line, [&](StepId id) { return indexOf(id) <= ofRun; });
    const StepId first = line.empty() ? StepId::None : line.front();
    std::size_t above = 0;
    if (!line.empty()) branchPoint_ = history_->parent(first);
    if (!line.empty() && ofRun > 0)
        above = add(0, {.kind = Kind::OwnBranch, .state = line.back(), .unfolded = true});
    std::size_t passRow = 0;
    for (const StepId id : line) {
        const Name pass = history_->step(id).cause.pass;
        if (passRow == 0 || rows_[passRow].name != pass)
            passRow = add(above, {.kind = Kind::OwnPass, .name = pass, .unfolded = true});
        rows_[passRow].state = id;
        const std::size_t row = add(passRow, {.kind = Kind::Step, .state = id, .steps = 1});
        if (id == first && ofRun > 0) continue;
        for (const StepId other : history_->children(history_->parent(id)))
            if (other != id)
                add(row, {.kind = Kind::OtherBranch, .state = other, .unfolded = true});
    }
    for (std::size_t at = ofRun + 1; ofRun > 0 && at < history_->size(); ++at)
        if (const auto id = static_cast<StepId>(at);
            id != first && indexOf(history_->parent(id)) <= ofRun)
            add(0, {.kind = Kind::OtherBranch, .state = id});
}

std::string Timeline::stepLabel(StepId step) const {
    const Cause& cause = history_->step(step).cause;
    const Graph& graph = history_->graph();
    const std::string& what = (cause.rule.empty() ? cause.pass : cause.rule).text();
    if (indexOf(cause.anchor) >= graph.idLimit()) return what.empty() ? "a change" : what;
    const std::string& anchor = graph[cause.anchor].name;
    return cause.rule == cause.pass || what.empty() ? anchor : anchor + " · " + what;
}

}  // namespace fxlens
