#include "core/rewrite/passes/PipelinePlan.h"

#include <algorithm>

#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

using Entry = PipelinePlan::Entry;

Entry rulesEntry(bool on) {
    return {
        {"The rules in the editor", "Runs each PatternMatcherPass of the Rules panel."}, on, true};
}

bool runsRules(const Entry& entry) { return entry.isRules && entry.on; }

}  // namespace

PipelinePlan::PipelinePlan(const Pipeline& pipeline)
    : repeats(!pipeline.empty() && pipeline.back()->repeats) {
    for (std::size_t i = 0; i + (repeats ? 1 : 0) < pipeline.size(); ++i) {
        const Pass& pass = *pipeline[i];
        if (pass.builtIn)
            entries.push_back(
                {{pass.name, pass.summary, pass.mirrors, {}, pass.options, pass.repeats}, true});
        else if (!usesRules())
            entries.push_back(rulesEntry(true));
    }
    if (!usesRules()) entries.push_back(rulesEntry(false));
    for (const Pass& pass : passCatalog())
        if (std::ranges::none_of(entries,
                                 [&](const Entry& in) { return in.pass.name == pass.name; }))
            entries.push_back({pass});
}

bool PipelinePlan::usesRules() const { return std::ranges::any_of(entries, runsRules); }

Pipeline PipelinePlan::beforeRules() const {
    Pipeline pipeline = builtInPasses();
    pipeline.resize(pipeline.size() - afterRules().size());
    return pipeline;
}

Pipeline PipelinePlan::afterRules() const {
    const auto rules = std::ranges::find_if(entries, runsRules);
    if (rules == entries.end()) return {};
    Pipeline pipeline = builtInPasses();
    pipeline.erase(pipeline.begin(),
                   pipeline.begin() + std::ranges::count(entries.begin(), rules, true, &Entry::on));
    return pipeline;
}

Pipeline PipelinePlan::builtInPasses() const {
    Pipeline pipeline;
    for (const Entry& entry : entries)
        if (entry.on && !entry.isRules) pipeline.push_back(builtInPass(entry.pass));
    if (repeats) pipeline.push_back(repeatPass());
    return pipeline;
}

void PipelinePlan::move(std::size_t from, std::size_t to) {
    Entry entry = std::move(entries.at(from));
    entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(from));
    entries.insert(entries.begin() + static_cast<std::ptrdiff_t>(std::min(to, entries.size())),
                   std::move(entry));
}

}  // namespace fxlens
