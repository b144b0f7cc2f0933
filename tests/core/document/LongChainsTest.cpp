#include <fmt/format.h>
#include <pthread.h>

#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/document/edit/HandEdits.h"
#include "core/document/services/Workers.h"
#include "core/ir/print/GraphJson.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/layout/LayoutEngine.h"
#include "core/recording/compare/GraphDiff.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/passes/Passes.h"
#include "core/verify/Verifier.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"
#include "tests/support/Sanitizers.h"

namespace fxlens::test {
namespace {

/// A frame takes 16 bytes at least, so this stack cannot hold one for each link. A sanitizer's
/// build only looks for other faults.
constexpr int kLinks = kSanitized ? 500 : 17'000;
constexpr std::size_t kStackBytes = kSanitized ? 8 << 20 : 256 << 10;
constexpr std::string_view kMatrix = R"(: "f32[4, 4][4, 1]cpu")";

void onASmallStack(const std::function<void()>& work) {
    std::string error;
    std::function<void()> guarded = [&] { error = errorOf(work); };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_t thread{};
    const auto run = [](void* function) -> void* {
        (*static_cast<std::function<void()>*>(function))();
        return nullptr;
    };
    QCOMPARE(pthread_create(&thread, &attributes, run, &guarded), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    COMPARE_TEXT(error, "no error");
}

/// `link` has {} for the value before it.
Lines chainOf(const std::string& link) {
    Lines lines{fmt::format("a0{} = aten.neg.default(x)", kMatrix)};
    for (int i = 0; i < kLinks; ++i)
        lines.push_back(fmt::format("a{}{} = {}", i + 1, kMatrix,
                                    fmt::format(fmt::runtime(link), fmt::format("a{}", i))));
    return lines;
}

Graph graphOf(Lines lines, const std::string& result) {
    lines.push_back("return (" + result + ",)");
    return forward(fmt::format("x{}", kMatrix), lines);
}

void goThroughEveryStage(const Graph& graph) {
    Document document;
    document.add(OpenFile(openAnyBytes("chain", printReadable(graph))));
    QVERIFY(printJson(restated(graph, document.shown().metadata())).size() > graph.size());

    const FilePasses rules(readPatternFile(std::string(embedded::exampleRules())));
    QVERIFY(!findMatches(graph, SubgraphId::Root, guardedRulesOf(rules.pipeline())).error);

    const Stepper& stepper = document.stepper();
    document.commit(changeCallByHand(stepper, graph.find("a0"), "torch.ops.aten.abs.default(x)"));
    QCOMPARE(judgeLine(document.history()).size(), 1U);
    QVERIFY(std::ranges::count(diffGraphs(graph, document.graph()), NodeDiff::Kind::Same,
                               &NodeDiff::kind) < static_cast<std::ptrdiff_t>(graph.size()));

    LayoutEngine engine(Workers::in(binFolder()).layout);
    for (const Folding::Start start : {Folding::Start::Overview, Folding::Start::Unfolded})
        QVERIFY(!engine.layOut(document.graph(), document.shown().metadata(), {.folding = {start}})
                     .boxes.empty());

    // Some firings of each pass: finding the first is what walks the chain.
    for (const Pass& pass : passCatalog()) {
        document.setPipeline({builtInPass(pass)});
        for (int i = 0; i < 2; ++i) document.apply();
        QVERIFY(!stepper.error());
        document.goTo(StepId::Start);
    }
    const OpenFile saved(openAnyBytes("saved", WorkspaceCopy(document).text()));
    QCOMPARE(saved.graphs.at(0)->stepper().history().size(), document.history().size());
}

}  // namespace

/// No stage recurses along the edges of a graph, or the steps of a history.
class LongChainsTest : public QObject {
    Q_OBJECT

private slots:
    void everyStageTakesAChain_data() {
        QTest::addColumn<std::string>("link");
        for (const char* link : {"aten.add.Tensor({0}, {0})", "aten.view.default({}, [4, 4])",
                                 "aten.relu_.default({})", "aten.mm.default({}, x)"})
            QTest::newRow(link) << std::string(link);
    }
    void everyStageTakesAChain() {
        QFETCH(std::string, link);
        onASmallStack(
            [&] { goThroughEveryStage(graphOf(chainOf(link), fmt::format("a{}", kLinks))); });
    }

    void aChainOfConstantsIsFolded() {
        onASmallStack([] {
            Lines lines = chainOf("aten.mul.Tensor({}, 1)");
            lines[0] = fmt::format("a0{} = aten.full.default([4, 4], 2.0, dtype = torch.float32)",
                                   kMatrix);
            History history(graphOf(lines, fmt::format("a{}", kLinks)));
            QVERIFY(runPipeline(history, parsePipeline("constant_fold_uniform_value")) > 0);
        });
    }

    void aChainOfSizesIsDerived() {
        onASmallStack([] {
            Lines lines{"a0 = aten.sym_size.int(x, 0)"};
            for (int i = 0; i < kLinks; ++i)
                lines.push_back(fmt::format("a{} = a{} % n", i + 1, i));
            lines.push_back(fmt::format("return (a{},)", kLinks));
            const Graph graph = forward("n: \"Sym(s1)\", x: \"f32[s0][1]cpu\"", lines);
            QVERIFY(Metadata(graph).value(graph.find("a1")).isKnown());
        });
    }

    void aBackwardChainIsSortedAndADeadOneErased() {
        onASmallStack([] {
            Lines lines = chainOf("aten.sin.default({})");
            std::ranges::reverse(lines);
            History history(graphOf(lines, "x"));
            runPipeline(history, parsePipeline("stable_topological_sort,eliminate_dead_code"));
            QCOMPARE(history.graph().size(), 2U);
            history.goTo(StepId::Start);
            QCOMPARE(history.graph().size(), lines.size() + 2);
        });
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::LongChainsTest)
#include "LongChainsTest.moc"
