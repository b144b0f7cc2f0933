#include "kernels/profile/Marks.h"
#include "tests/support/Checks.h"

namespace fxlens::test {
namespace {

using enum gpu::WarpPhase;
using Kind = KernelConfig::Kind;

struct Entry {
    gpu::WarpPhase phase;
    std::uint32_t cycle, waited = 0;  ///< Both count from the warpgroup's start.
};

/// The log of warpgroups that start together on a card of 2 GHz. Each counter goes round meanwhile.
std::vector<Mark> logOf(const std::vector<std::vector<Entry>>& warpgroups) {
    constexpr std::uint32_t kStart = -100U;
    std::vector<Mark> log(20 * warpgroups.size());
    for (std::size_t column = 0; column < warpgroups.size(); ++column) {
        std::size_t row = 0;
        const auto append = [&](Mark mark) { log.at(row++ * warpgroups.size() + column) = mark; };
        append({kStart});
        append({kStart, kStart << 4U | 1U});
        for (const auto& [phase, cycle, waited] : warpgroups[column])
            append({kStart + cycle, (kStart + waited) << 4U | (static_cast<unsigned>(phase) + 1)});
        append({kStart + warpgroups[column].back().cycle / 2});
    }
    return log;
}

const std::vector<Entry> kOneLoad{{Loading, 0}, {Idle, 1000}};

}  // namespace

class MarksTest : public QObject {
    Q_OBJECT

private slots:
    void anEpilogueCountsOnlyWhereNoMultiplyingHidesIt() {
        const auto timeline = timelineOf(
            logOf({{{Loading, 0}, {Loading, 2000}, {Idle, 4000, 500}},
                   {{Multiplying, 0}, {Epilogue, 2000}, {Idle, 8000}},
                   {{WaitTurn, 0}, {Multiplying, 2000}, {Epilogue, 4000}, {Idle, 10000}}}),
            {{Kind::PingPong}, 1, 1});
        QCOMPARE(timeline.megahertz, 2000);
        QCOMPARE(timeline.kernel, 5);
        QCOMPARE(timeline.tiles, 2);
        COMPARE_TEXT(timeline.bound(),
                     "The epilogue bounds the kernel, with 60% of its time; next is multiplying, "
                     "with 40%.");
        COMPARE_TEXT(joined(timeline.lanes, ",", &gpu::KernelTimeline::Lane::name),
                     "Producer,Consumer 1,Consumer 2");
        const auto& last = timeline.lanes[0].spans.back();
        QCOMPARE(std::tuple(last.start, last.end, last.waited), std::tuple(1.0, 2.0, 0.25));
    }

    void waitsWithinTheMainLoopAreTakenOffIt() {
        const std::vector<Entry> consumer{
            {WaitOperands, 0}, {Multiplying, 1000}, {Trading, 9000, 6000}, {Idle, 10000, 6000}};
        const auto timeline = timelineOf(logOf({kOneLoad, consumer, consumer}), {{}, 1, 1});
        QCOMPARE(timeline.shareOf(WaitOperands), 0.7);
        QCOMPARE(timeline.shareOf(Multiplying), 0.2);
        QCOMPARE(timeline.shareOf(Trading), 0.1);
        VERIFY_CONTAINS(timeline.bound(), "Waiting for operands bounds the kernel, with 70%");
    }

    void theLongestBlockIsShownAndTheOthersIdleMeanwhile() {
        const std::vector<Entry> once{{Multiplying, 0}, {Idle, 2000}};
        const std::vector<Entry> twice{{Multiplying, 0}, {Multiplying, 2000}, {Idle, 4000}};
        const auto timeline = timelineOf(logOf({kOneLoad,
                                                once,
                                                once,
                                                {{Loading, 0}, {Loading, 1000}, {Idle, 3000}},
                                                twice,
                                                twice}),
                                         {{}, 2, 2});
        QCOMPARE(timeline.block, 1);
        QCOMPARE(timeline.duration(), 2);
        VERIFY_CONTAINS(timeline.bound(), "next is the partly empty last wave, with 25%");
        VERIFY_CONTAINS(timeline.details(), "The last of 2 waves is 50% full: 1 of 2 blocks");
    }

    void aPortableBlockHasOneTileAtMost() {
        const std::vector<Entry> repeating{{Loading, 0},        {Multiplying, 100}, {Loading, 1000},
                                           {Multiplying, 1100}, {Epilogue, 1900},   {Idle, 2000}};
        const auto timeline =
            timelineOf(logOf({{{Idle, 10}}, repeating}), {{Kind::Portable}, 2, 4, 2});
        QCOMPARE(timeline.tiles, 1);
        QCOMPARE(timeline.lanes.size(), 1U);
        VERIFY_CONTAINS(timeline.bound(), "A lack of tiles bounds the kernel, with 75%");
        VERIFY_CONTAINS(timeline.bound(), "2 blocks share a multiprocessor");
    }

    void marksThatStopShortGiveNoTimeline() {
        const auto timeline = timelineOf(logOf({{{Loading, 100}}}), {{Kind::Portable}, 1, 1});
        COMPARE_TEXT(timeline.bound(), "There is no timeline, as the marks of block 0 stop short.");
        QVERIFY(timeline.lanes.empty() && timeline.details().empty());
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::MarksTest)
#include "MarksTest.moc"
