#include "views/inspect/ProblemsPanel.h"

#include "core/base/Strings.h"
#include "core/ir/Lint.h"
#include "core/ops/meta/Staleness.h"
#include "core/recording/Recording.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

std::vector<TreeRow> exceptionsIn(const RecordedGraph& recorded, Document& document) {
    std::vector<TreeRow> rows;
    for (const Remark& remark : recorded.remarks) {
        if (!remark.isError) continue;
        const std::string who =
            remark.pass == kNoPass ? "The run" : recorded.passes[remark.pass].name.text();
        rows.push_back(
            {.cells = {toQt(who + " raised " + abbreviated(remark.headline(), 600)).simplified(),
                       {}},
             .tip = toQt(abbreviated(remark.source + "\n" + remark.traceback, 4000)),
             .choose = [&document, state = remark.after] { document.goTo(state); }});
    }
    return rows;
}

}  // namespace

ProblemsPanel::ProblemsPanel(LiveDocument& document)
    : TreePanel({"Problem", "Line"}), document_(document) {
    setRootIsDecorated(false);
    document.watch(this, {Document::Event::State}, [this] { refresh(); });
}

void ProblemsPanel::refresh() {
    std::vector<TreeRow> rows;
    if (!document_.isEmpty()) {
        const auto& recorded = document_.stepper().recorded();
        if (recorded) rows = exceptionsIn(*recorded, document_);
        for (const Diagnostic& problem : document_.shownFile().problems)
            rows.push_back(
                {.cells = {(recorded ? "The file is damaged: " : "A graph was left out: ") +
                               toQt(problem.cause),
                           QString::number(problem.line)},
                 .tip = toQt(problem.text())});
        const auto add = [&](const std::vector<Problem>& problems) {
            for (const Problem& problem : problems) {
                const int line = document_.graph()[problem.node].origin.line;
                rows.push_back({.cells = {toQt(abbreviated(problem.message, 600)),
                                          line > 0 ? QString::number(line) : ""},
                                .tip = toQt(abbreviated(problem.message, 2000)),
                                .choose = [this, node = problem.node] { document_.reveal(node); }});
            }
        };
        const MetadataProblems found =
            metadataProblems(document_.graph(), document_.shown().metadata());
        add(lint(document_.graph()));
        add(found.errors);
        add(found.stale);
    }
    emit counted(static_cast<int>(rows.size()));
    setRows(std::move(rows));
}

}  // namespace fxlens
