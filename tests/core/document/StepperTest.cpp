#include "core/document/stepping/Stepper.h"

#include "core/document/inspect/StepDiff.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/passes/Passes.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Properties.h"

namespace fxlens::test {
namespace {

std::string stateOf(const Stepper& stepper) {
    const Step* next = stepper.pending();
    return printReadable(stepper.graph()) +
           (next ? stepper.graph()[next->cause.anchor].name : "end");
}

}  // namespace

class StepperTest : public QObject {
    Q_OBJECT

private slots:
    void anyRunUndoesToTheSameGraph() {
        const Graph start = sampleGraph("block_forward");
        QVERIFY(Stepper(start).pending());
        QVERIFY(holds([&] {
            Stepper stepper(start);
            std::map<StepId, std::string> seen{{StepId::Start, stateOf(stepper)}};
            for (int moves = *rc::gen::inRange(1, 16); moves > 0; --moves) {
                switch (*rc::gen::resize(100, rc::gen::inRange(0, 4))) {
                    case 0: stepper.skip(); break;
                    case 1: stepper.goTo((*rc::gen::elementOf(seen)).first); break;
                    default: stepper.apply();
                }
                const std::string state = stateOf(stepper);
                RC_ASSERT(seen.emplace(stepper.history().current(), state).first->second == state);
            }
            stepper.goTo(StepId::Start);
            RC_ASSERT(stateOf(stepper) == seen[StepId::Start]);
        }));
    }

    void aSkippedMatchStays() {
        Stepper stepper(graphFrom(layeredGraphText(3)));
        const std::size_t size = stepper.graph().size();
        const NodeId skipped = stepper.pending()->cause.anchor;
        stepper.skip();
        QVERIFY(!stepper.run({}, std::chrono::seconds(60)));
        QVERIFY(stepper.graph().contains(skipped));
        QCOMPARE(stepper.graph().size(), size - 2);
    }

    void steppingDifferentlyKeepsBothBranches() {
        Stepper stepper(graphFrom(layeredGraphText(3)));
        stepper.apply();
        stepper.goTo(StepId::Start);
        stepper.skip();
        QCOMPARE(stepper.history().children(StepId::Start).size(), 2U);
    }

    void showsAStepAsADiff() {
        Stepper stepper(
            forward(R"(x: "f32[4]")", {"a = aten.view.default(x, [4])", "return (a,)"}));
        Lines lines;
        for (const DiffLine& line : diffOf(stepper, *stepper.pending()))
            lines.push_back((line.added ? "+" : "-") + line.code);
        COMPARE_TEXT(lines, Lines{"-a = torch.ops.aten.view.default(x, [4])", "-return (a,)",
                                  "+return (x,)"});
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::StepperTest)
#include "StepperTest.moc"
