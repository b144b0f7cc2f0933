#include "core/passes/Passes.h"

#include "core/passes/FilePasses.h"
#include "core/passes/MatchReport.h"
#include "core/passes/PassRun.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

constexpr std::string_view kInput = R"(x: "f32[2, 3, 4][12, 4, 1]cpu")";

/// An empty `after` says that the graph stays.
void row(const char* name, const char* pass, const Lines& before, const Lines& after = {}) {
    QTest::newRow(name) << QString(pass) << before << (after.empty() ? before : after);
}

}  // namespace

class PassesTest : public QObject {
    Q_OBJECT

private slots:
    void rewrites_data() {
        QTest::addColumn<QString>("pass");
        QTest::addColumn<Lines>("before");
        QTest::addColumn<Lines>("after");
        const Lines onlyX{"return (x,)"};
        const auto pair = [](const std::string& op, const std::string& a, const std::string& b) {
            return Lines{"a = aten." + op + "(x, " + a + ")", "b = aten." + op + "(a, " + b + ")",
                         "return (b,)"};
        };
        row("same shape", "pointless_view", {"a = aten.view.default(x, [2, -1, 4])", "return (a,)"},
            onlyX);
        row("other shape", "pointless_view", {"a = aten.view.default(x, [6, 4])", "return (a,)"});
        row("there and back", "pointless_view_pair", pair("view.default", "[24]", "[2, 3, 4]"),
            onlyX);
        row("there and on", "pointless_view_pair", pair("view.default", "[24]", "[6, 4]"));
        row("inner view used twice", "pointless_view_pair",
            {"a = aten.view.default(x, [24])", "b = aten.view.default(a, [2, 3, 4])",
             "return (a, b)"});
        row("mutation between", "pointless_view_pair",
            {"a = aten.view.default(x, [24])", "m = aten.add_.Tensor(x, 1)",
             "b = aten.view.default(a, [2, 3, 4])", "return (b,)"});
        row("inverse", "pointless_permute_pair", pair("permute.default", "[1, 2, 0]", "[2, 0, 1]"),
            onlyX);
        row("not inverse", "pointless_permute_pair",
            pair("permute.default", "[1, 2, 0]", "[1, 2, 0]"));
        row("transposes", "remove_redundant_transposes", pair("transpose.int", "0, 1", "0, 1"),
            onlyX);
        row("swap twice", "remove_redundant_transposes",
            pair("permute.default", "[1, 0, 2]", "[1, 0, 2]"), onlyX);
        row("rotate twice", "remove_redundant_transposes",
            pair("permute.default", "[1, 2, 0]", "[1, 2, 0]"));
        row("dead chain", "eliminate_dead_code",
            {"a = aten.neg.default(x)", "b = aten.neg.default(a)", "return (x,)"}, onlyX);
        row("side effect", "eliminate_dead_code", {"a = aten.add_.Tensor(x, 1)", "return (x,)"});
        row("out of order", "stable_topological_sort",
            {"b = aten.neg.default(a)", "c = aten.abs.default(x)", "a = aten.neg.default(x)",
             "return (b, c)"},
            {"c = aten.abs.default(x)", "a = aten.neg.default(x)", "b = aten.neg.default(a)",
             "return (b, c)"});
    }
    void rewrites() {
        QFETCH(QString, pass);
        QFETCH(Lines, before);
        QFETCH(Lines, after);
        History history(forward(kInput, before));
        runPipeline(history, parsePipeline(pass.toStdString()));
        COMPARE_TEXT(linesOf(history.graph()), after);
        history.goTo(StepId::Start);
        COMPARE_TEXT(linesOf(history.graph()), before);
    }

    void saysWhyARuleDeclines() {
        History history(forward(kInput, {"a = aten.view.default(x, [6, 4])", "return (a,)"}));
        const auto verdicts =
            verdictsAt(history, parsePipeline("pointless_view"), history.graph().find("a"));
        QCOMPARE(verdicts.size(), 1U);
        QVERIFY(!verdicts[0].fires);
        COMPARE_TEXT(verdicts[0].reason, "x is [2, 3, 4], which is not provably [6, 4].");
    }

    void hintsHold_data() {
        QTest::addColumn<Lines>("middle");
        QTest::addColumn<QString>("hint");
        const auto hint = [](const char* text, const Lines& middle) {
            QTest::newRow(text) << middle << text;
        };
        const std::string sum = "r = aten.add.Tensor(m, x)";
        const std::string twice = "m = aten.mul.Tensor(e, 2)";
        hint("the operands of r are swapped", {twice, "r = aten.add.Tensor(x, m)"});
        hint("u does not use e", {twice, "u = aten.neg.default(e)", sum});
        hint("m takes 2 instead of 3", {"m = aten.mul.Tensor(e, 3)", sum});
        hint("m is aten.mul.Tensor instead of aten.div.Tensor", {"m = aten.div.Tensor(e, 2)", sum});
        hint("c (aten.clone.default) is not in between",
             {"c = aten.clone.default(e)", "m = aten.mul.Tensor(c, 2)", sum});
        hint("the mutation w is not in between", {"w = aten.add_.Tensor(x, 1)", twice, sum});
        hint("the operands of r are swapped, and m takes 2 instead of 5",
             {"m = aten.mul.Tensor(e, 5)", "r = aten.add.Tensor(x, m)"});
    }
    void hintsHold() {
        QFETCH(Lines, middle);
        QFETCH(QString, hint);
        const FilePasses file(
            readPatternFile("def search(x): return x.exp() * 2 + x\n"
                            "register_replacement(search, lambda x: x, [torch.empty(4)], fwd_only, "
                            "PatternMatcherPass())"));
        middle.insert(middle.begin(), "e = aten.exp.default(x)");
        middle.emplace_back("return (r,)");
        History history(forward(kInput, middle));
        const MatchReport report{
            .misses = findNearMisses(history, SubgraphId::Root, trialsOf(file.pipeline()), 1)};
        VERIFY_CONTAINS(report.json(history.graph()), "It matches if " + hint.toStdString() + ".");
        QCOMPARE(runPipeline(history, file.pipeline()), 0U);
        COMPARE_TEXT(linesOf(history.graph()), middle);
    }

    void namesThePassesThatExist() {
        VERIFY_CONTAINS(errorOf([] { parsePipeline("pointless_view,nope"); }),
                        "there is no pass 'nope'; the passes are pointless_view, ");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::PassesTest)
#include "PassesTest.moc"
