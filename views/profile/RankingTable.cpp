#include "views/profile/RankingTable.h"

#include "core/document/services/ProfilableGemms.h"
#include "views/common/Text.h"

namespace fxlens {

RankingTable::RankingTable(LiveDocument& document)
    : TreePanel({"GEMM", "Count", "Saves, µs"}), document_(document) {}

void RankingTable::refresh() {
    std::vector<TreeRow> rows;
    for (const RankedGemm& gemm :
         document_.isEmpty() ? std::vector<RankedGemm>() : rankedGemms(document_.shown())) {
        const auto& [report, failure] = std::tie(gemm.state->report, gemm.state->failure);
        const QString name = toQt(document_.graph().pathOf(gemm.node));
        rows.push_back({.cells = {report ? name + ": " + toQt(report->problem) : name,
                                  QString::number(gemm.count),
                                  report    ? QString::number(gemm.savedMicroseconds, 'f', 1)
                                  : failure ? "failed"
                                            : "…"},
                        .tip = toQt(report    ? report->details()
                                    : failure ? failure->message
                                              : ""),
                        .choose = [this, node = gemm.node] { document_.reveal(node); },
                        .current = gemm.node == document_.selection(),
                        .faint = !report});
    }
    setRows(std::move(rows));
}

}  // namespace fxlens
