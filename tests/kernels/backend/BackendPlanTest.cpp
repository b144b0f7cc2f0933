#include "kernels/backend/BackendPlan.h"

#include <algorithm>

#include "core/ops/meta/Metadata.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// A residual and a LayerNorm between two products.
Graph normedGraph() {
    const Graph graph = forward(
        "x: 'bf16[8192, 384][384, 1]cpu', w: 'bf16[384, 384][384, 1]cpu', "
        "gain: 'bf16[384][1]cpu', shift: 'bf16[384][1]cpu'",
        {"mm = aten.mm.default(x, w)", "sum = aten.add.Tensor(mm, x)",
         "wide = torch.ops.prims.convert_element_type.default(sum, torch.float32)",
         "both = aten.var_mean.correction(wide, [1], correction = 0, keepdim = True)",
         "variance = both[0]", "mean = both[1]", "centred = aten.sub.Tensor(wide, mean)",
         "scale = aten.rsqrt.default(variance)", "unit = aten.mul.Tensor(centred, scale)",
         "scaled = aten.mul.Tensor(unit, gain)", "shifted = aten.add.Tensor(scaled, shift)",
         "narrow = torch.ops.prims.convert_element_type.default(shifted, torch.bfloat16)",
         "y = aten.addmm.default(shift, narrow, w)", "return (y, sum)"});
    return restated(graph, Metadata(graph));
}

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
        return planForBackend(normedGraph(), {"cpu", {}}, [&](const KernelRequests& requests) {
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
