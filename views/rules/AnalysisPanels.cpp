#include "views/rules/AnalysisPanels.h"

#include <QHeaderView>
#include <QKeyEvent>

#include "core/base/Strings.h"
#include "views/common/Text.h"

namespace fxlens {

AnalysisPanel::AnalysisPanel(const QStringList& headers, LiveDocument& document,
                             RuleController& controller)
    : TreePanel(headers), document_(document), controller_(controller) {
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setStretchLastSection(true);
    connect(&controller, &RuleController::changed, this, [this] {
        if (controller_.isBusy() && !controller_.analysis().rules.empty()) return;
        chosen_.reset();
        setRows(rowsOf(controller_.analysis()));
        for (int row = 0; row < model()->rowCount(); ++row) setFirstColumnSpanned(row, {}, true);
    });
    connect(this, &QTreeView::doubleClicked, this, &AnalysisPanel::openAttempt);
}

std::function<void()> AnalysisPanel::choosing(std::size_t rule, NodeId anchor) {
    return [this, rule, anchor] {
        if (document_.isEmpty() || !document_.graph().contains(anchor)) return;
        chosen_ = {rule, anchor};
        document_.reveal(anchor);
    };
}

void AnalysisPanel::showEvent(QShowEvent* event) {
    controller_.setWatched(this, true);
    TreePanel::showEvent(event);
}

void AnalysisPanel::hideEvent(QHideEvent* event) {
    controller_.setWatched(this, false);
    TreePanel::hideEvent(event);
}

void AnalysisPanel::keyPressEvent(QKeyEvent* event) {
    TreePanel::keyPressEvent(event);
    if (event->key() == Qt::Key_Return) openAttempt();
}

void AnalysisPanel::openAttempt() {
    if (chosen_ && currentIndex().parent().isValid())
        controller_.showAttempt(chosen_->first, chosen_->second);
}

MatchesPanel::MatchesPanel(LiveDocument& document, RuleController& controller)
    : AnalysisPanel({"Matches", "Captures"}, document, controller) {}

std::vector<TreeRow> MatchesPanel::rowsOf(const RuleAnalysis& analysis) {
    std::vector<TreeRow> rows;
    for (std::size_t i = 0; i < analysis.rules.size(); ++i) {
        const auto& [name, hits] = analysis.rules[i];
        TreeRow row{
            .cells = {QString("%1  ×%2").arg(toQt(name.text()), QString::number(hits.size()))},
            .faint = hits.empty()};
        for (const RuleAnalysis::Hit& hit : hits)
            row.children.push_back(
                {.cells = {toQt(hit.anchorName), toQt(joined(hit.captures, "    "))},
                 .tip = toQt(joined(hit.captures, "\n")),
                 .choose = choosing(i, hit.anchor)});
        rows.push_back(std::move(row));
    }
    std::ranges::stable_partition(rows, [](const TreeRow& row) { return !row.faint; });
    return rows;
}

NearMissPanel::NearMissPanel(LiveDocument& document, RuleController& controller)
    : AnalysisPanel({"Rule", "At", "Fits", "Why not"}, document, controller) {}

std::vector<TreeRow> NearMissPanel::rowsOf(const RuleAnalysis& analysis) {
    std::vector<TreeRow> rows;
    for (const auto& [cause, misses] : analysis.causes) {
        TreeRow row{.cells = {QString("%1  ×%2").arg(toQt(cause), QString::number(misses.size()))}};
        for (const RuleAnalysis::Near& near : misses)
            row.children.push_back(
                {.cells = {toQt(analysis.rules[near.rule].name.text()), toQt(near.anchorName),
                           QString("%1 of %2").arg(near.fitted).arg(near.total),
                           toQt(near.hint.empty() ? near.message : near.hint)},
                 .tip = toQt(near.message + "\n" + near.hint).trimmed() +
                        "\nDouble-click to step through the attempt.",
                 .choose = choosing(near.rule, near.anchor)});
        rows.push_back(std::move(row));
    }
    if (analysis.missCount == RuleAnalysis::kMaxMisses)
        rows.push_back(
            {.cells = {QString("Only the closest %1 are listed.").arg(analysis.missCount)},
             .faint = true});
    if (rows.empty() && !analysis.rules.empty())
        rows.push_back({.cells = {"No rule of the chosen passes nearly matches."}, .faint = true});
    return rows;
}

}  // namespace fxlens
