#include "kernels/backend/BackendPlan.h"

#include <algorithm>

#include "tests/core/gemm/fusion/NormedGraph.h"
#include "tests/support/Checks.h"

namespace fxlens::test {
namespace {

bool defersTheNorm(const Json& answer) {
    return std::ranges::any_of(answer["steps"],
                               [](const Json& step) { return step["rule"] == "defer_row_scale"; });
}

}  // namespace

class BackendPlanTest : public QObject {
    Q_OBJECT

    std::vector<KernelRequests> rounds_;

    /// On a card where bytes cost nothing, and each kernel of the deferred norm gains `gain`.
    Json planWith(double gain) {
        rounds_.clear();
        return planForBackend(normedGraph(8192), {"cpu", {}}, [&](const KernelRequests& requests) {
            rounds_.push_back(requests);
            std::map<std::string, KernelTimes> times;
            for (const auto& [key, request] : requests)
                times[key] = {request.isSpeculative ? 100 - gain : 100, 100, 1e15};
            return times;
        });
    }

private slots:
    void bothWaysOfANormAreTunedInOneRound() {
        QVERIFY(!defersTheNorm(planWith(0)));
        QCOMPARE(rounds_.size(), 1U);
        QCOMPARE(rounds_[0].size(), 3U);
        QCOMPARE(std::ranges::count_if(rounds_[0],
                                       [](const auto& each) { return each.second.isSpeculative; }),
                 2);
    }

    /// Its four reductions take 16 us, and launching three more kernels takes 15.
    void aDeferredNormMustPayForItsLaunches() {
        QVERIFY(!defersTheNorm(planWith(14)));
        QVERIFY(defersTheNorm(planWith(20)));
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::BackendPlanTest)
#include "BackendPlanTest.moc"
