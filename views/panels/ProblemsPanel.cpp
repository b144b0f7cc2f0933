#include "views/panels/ProblemsPanel.h"

#include "core/ir/Lint.h"
#include "views/common/Text.h"

namespace fxlens {

ProblemsPanel::ProblemsPanel(LiveDocument& document)
    : TreePanel({"Problem", "Line"}), document_(document) {
    setRootIsDecorated(false);
    document.watch(this, {Document::Event::State}, [this] { refresh(); });
}

void ProblemsPanel::refresh() {
    std::vector<TreeRow> rows;
    if (!document_.isEmpty()) {
        for (const Diagnostic& problem : document_.shownFile().problems)
            rows.push_back({.cells = {"A graph was left out: " + toQt(problem.cause),
                                      QString::number(problem.line)},
                            .tip = toQt(problem.text())});
        for (const Problem& problem : lint(document_.graph()))
            rows.push_back({.cells = {toQt(problem.message),
                                      QString::number(document_.graph()[problem.node].origin.line)},
                            .choose = [this, node = problem.node] { document_.reveal(node); }});
    }
    emit counted(static_cast<int>(rows.size()));
    setRows(std::move(rows));
}

}  // namespace fxlens
