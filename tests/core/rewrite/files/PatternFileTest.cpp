#include "core/rewrite/files/PatternFile.h"

#include <random>

#include "core/ir/History.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/files/UnreadRules.h"
#include "core/rewrite/pattern/FromGraph.h"
#include "core/rewrite/pattern/GuardedRule.h"
#include "core/rewrite/pattern/PatternIndex.h"
#include "core/rewrite/pattern/PatternPrinter.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"
#include "tests/support/Properties.h"

namespace fxlens::test {
namespace {

Graph smallGraph() {
    return forward(R"(x: "f32[4, 4][4, 1]cpu", y: "f32[4, 4][4, 1]cpu")",
                   {R"(s: "f32[4, 4][4, 1]cpu" = aten.add.Tensor(x, y))", "a = aten.sin.default(s)",
                    "m2 = aten.mul.Tensor(s, 2)", "m3 = aten.mul.Tensor(s, 3)",
                    "c = aten.cat.default([a, m2, m3], 1)", "return (c,)"});
}

/// The captures of a match, or the reason for a miss.
std::string outcomeOf(const Graph& graph, const Pattern& pattern, NodeId anchor) {
    const auto result = matchAt(graph, pattern, anchor);
    if (const auto* miss = std::get_if<Mismatch>(&result)) return std::string(nameOf(miss->reason));
    std::vector<Argument> captures = std::get<Match>(result).args;
    for (const auto& [name, value] : std::get<Match>(result).kwargs)
        captures.push_back(Argument::keyword(name, value));
    return printArgument(graph, Argument::list(captures));
}

/// The graph after the rule has fired, or why it does not.
std::string outcomeOf(History& history, const Rule& rule, const std::string& anchor) {
    Rewriter rewriter = history.rewriter();
    const auto outcome = GuardedRule{rule}.run(rewriter, history.graph().find(anchor));
    const auto* miss = std::get_if<Miss>(&outcome);
    return miss ? miss->message : printReadable(history.graph());
}

constexpr auto kRule = R"(rules = PatternMatcherPass()
def search(x, y): return %1
def replace(x, y): return %2
register_replacement(search, replace, [torch.empty(2, 2), torch.empty(2, 2)], fwd_only, rules%3))";

QString rule(const char* search, const char* replace, const char* more = "") {
    return QString(kRule).arg(search, replace, more);
}

constexpr auto kClasses = R"(from abc import ABC, abstractmethod
def shape(): return (2, 2)
class Base(ABC):
    scale = 1
    def __init__(self, scale: int):
        super().__init__()
        self.scale: int = scale
    @staticmethod
    def shape(): return shape()
    @classmethod
    def example(cls): return torch.empty(cls.shape())
    @property
    def twice(self): return self.scale * 2
    @abstractmethod
    def search(self, x, y):
        raise NotImplementedError
    def check(self, match): return %1
    def register(self, rules):
        def replace(x, y): return x * self.twice
        register_replacement(self.search, replace, [self.example()] * 2, fwd_only, rules, self.check)
class Sum(Base):
    def __init__(self, scale): super().__init__(scale + 1)
    def search(self, x, y): return x + y
    def count(self): self.calls = 1
class Model(torch.nn.Module):
    def forward(self, x): return self.layers(x)
%2.register(PatternMatcherPass()))";

}  // namespace

class PatternFileTest : public QObject {
    Q_OBJECT

private slots:
    void autoFunctionalizedIsNoMutationWhateverItsArgumentsAreCalled() {
        const PatternFile file = readPatternFile(rule("x.sin().cos() + y", "x * y").toStdString());
        const auto across = [&](const std::string& wrapper) {
            History history(forward(
                R"(x: "f32[2, 2][2, 1]cpu", y: "f32[2, 2][2, 1]cpu")",
                {R"(s: "f32[2, 2][2, 1]cpu" = aten.sin.default(x))",
                 "w = torch.ops.higher_order." + wrapper + "(torch.ops.mine.fill.default, out = y)",
                 R"(c: "f32[2, 2][2, 1]cpu" = aten.cos.default(s))",
                 R"(a: "f32[2, 2][2, 1]cpu" = aten.add.Tensor(c, y))", "return (a, w)"}));
            return outcomeOf(history, file.sets.at(0).rules.at(0), "a");
        };
        VERIFY_CONTAINS(across("auto_functionalized"), "aten.mul.Tensor(x, y)");
        QVERIFY(across("auto_functionalized_v2").find("aten.mul") == std::string::npos);
    }

    void aLargeIntegerEqualsAFloatOnlyExactly() {
        const auto outcome = [](const std::string& inGraph, const std::string& inPattern) {
            const Graph graph =
                forward("x", {"m = aten.mul.Tensor(x, " + inGraph + ")", "return m"});
            const PatternFile file =
                readPatternFile("p = CallFunction(aten.mul.Tensor, Ignored(), " + inPattern + ")");
            return outcomeOf(graph, file.patterns.at(0).pattern, graph.find("m"));
        };
        COMPARE_TEXT(outcome("9007199254740992", "9007199254740992.0"), "[]");
        COMPARE_TEXT(outcome("9007199254740993", "9007199254740992.0"), "constant_args");
        COMPARE_TEXT(outcome("9223372036854775808.0", "9223372036854775807"), "constant_args");
    }

    void matches_data() {
        QTest::addColumn<QString>("pattern");
        QTest::addColumn<QString>("anchor");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char* pattern, const char* anchor, const char* expected) {
            QTest::newRow(pattern) << pattern << anchor << expected;
        };
        row("C(aten.add, Arg(), K('b'), alpha=Arg())", "s", "[x, 1, b=y]");
        row("C(aten.mul.Tensor, Ignored(), 2.0)", "m2", "[]");
        row("C(aten.mul.Tensor, Ignored(), 2)", "m3", "constant_args");
        row("C(aten.cos.default, Arg())", "a", "function_mismatch");
        row("C(aten.sin.default, C(aten.add.Tensor, Arg(), Arg()))", "a", "multiple_users");
        row("C(aten.cat.default, [Arg(), Arg()], 1)", "c", "args_structure");
        row("C(aten.add.Tensor, K('a'), K('a'))", "s", "kwarg_mismatch");
        row("C(aten.add.Tensor, *[Arg()] * 2)", "s", "repeated_pattern_differs");
        row("C(aten.cat.default, [C(aten.sin.default, E('a')), C(aten.mul, E('b'), 2), Arg()], 1)",
            "c", "exclusive_arg_twice");
        row("C(aten.cat.default, ListOf(C(aten.mul, shared, Arg())), 1)", "c", "list_mismatch");
        row("C(aten.cat.default, ListOf(C(aten.mul, shared, Arg()), partial=True), 1)", "c",
            "[((2,), (3,))]");
        row("MultiOutputPattern([C(aten.sin, shared), None, C(aten.mul, shared, 3)])", "a", "[]");
        row("MultiOutputPattern([C(aten.sin, shared), C(aten.cos, shared)])", "a", "no_anchor");
        row("RepeatedExpr(C(aten.mul.Tensor, shared, Arg()))", "m2", "[2, 3]");
        row("CallFunctionVarArgs([aten.stack, aten.cat])", "c", "[[a, m2, m3], 1]");
    }
    void matches() {
        QFETCH(QString, pattern);
        QFETCH(QString, anchor);
        QFETCH(QString, expected);
        const Graph graph = smallGraph();
        const PatternFile file = readPatternFile(
            "C, K, E = CallFunction, KeywordArg, ExclusiveKeywordArg\n"
            "shared = C(aten.add.Tensor, Ignored(), Ignored(), _users=MULTIPLE)\np = " +
            pattern.toStdString());
        const Pattern read = file.patterns.back().pattern;
        COMPARE_TEXT(outcomeOf(graph, read, graph.find(anchor.toStdString())),
                     expected.toStdString());

        const Pattern copied =
            readPatternFile(patternAsPython(*read, "copy")).patterns.at(0).pattern;
        QVERIFY(equalPatterns(*read, *copied));
        COMPARE_TEXT(outcomeOf(graph, copied, graph.find(anchor.toStdString())),
                     expected.toStdString());
    }

    void rewrites_data() {
        QTest::addColumn<QString>("source");
        QTest::addColumn<QString>("anchor");
        QTest::addColumn<QString>("expected");
        const QString handler =
            "rules = PatternMatcherPass()\n@register_%1_pattern(CallFunction(aten.sin.default, "
            "KeywordArg('x')), %2pass_dict=rules)\n"
            "def handle(match, x):\n    %3";
        QTest::newRow("traced") << rule("x + y", "F.relu(y) - x") << "s"
                                << "sub_tensor = aten.sub.Tensor(relu_default, x)";
        const QString classes = kClasses;
        QTest::newRow("classes") << classes.arg("True", "Sum(3)") << "s" << "aten.mul.Tensor(x, 8)";
        QTest::newRow("check of a class")
            << classes.arg("self.scale > 5", "Sum(3)") << "s" << "(4 > 5)";
        QTest::newRow("changed object")
            << classes.arg("self.count()", "Sum(3)") << "s" << "cannot change an object";
        QTest::newRow("second match")
            << rule("x * 3", "x").replace("x, y", "x") << "m2"
            << "real shapes and constants, m2 takes 2 where the rule wants 3";
        QTest::newRow("check") << rule("x + y", "x",
                                       ", lambda m: m.kwargs['x'].meta['val'].shape[1] % 8 == 0")
                               << "s" << "% 8 == 0 is False (4 == 0)";
        QTest::newRow("check fails") << rule("x + y", "x", ", lambda m: m.nope") << "s"
                                     << "'nope' of the match is not supported";
        QTest::newRow("flag") << "torch._inductor.config.shape_padding = False\n" +
                                     handler.arg("graph", "config_flag('shape_padding'), ", "pass")
                              << "a" << "config.shape_padding";
        QTest::newRow("by example")
            << handler.arg("graph", "", "match.replace_by_example(lambda t: t.cos(), [x])") << "a"
            << "cos_default = aten.cos.default(s)";
        QTest::newRow("by hand")
            << handler.arg("graph", "",
                           "old = match.output_node()\n    with match.graph.inserting_after(x):\n"
                           "        new = match.graph.call_function(aten.neg.default, (x,))\n    "
                           "old.replace_all_uses_with(new)\n    match.graph.erase_node(old)")
            << "a" << "cat.default([neg_default, m2";
        QTest::newRow("lowering") << handler.arg("lowering", "", "return lower(x)") << "a"
                                  << "handle = handle(x = s)";
    }
    void rewrites() {
        QFETCH(QString, source);
        QFETCH(QString, anchor);
        QFETCH(QString, expected);
        History history(smallGraph());
        const PatternFile file = readPatternFile(source.toStdString());
        Rewriter rewriter = history.rewriter();
        const auto outcome = GuardedRule{file.sets.at(0).rules.at(0)}.run(
            rewriter, history.graph().find(anchor.toStdString()));
        const auto* miss = std::get_if<Miss>(&outcome);
        VERIFY_CONTAINS(miss ? miss->message : joined(linesOf(history.graph()), "\n"),
                        expected.toStdString());
    }

    void aMutatingCustomOperatorIsMatchedInItsFunctionalForm() {
        History history(
            forward(R"(x: "f32[4][1]cpu", y: "f32[4][1]cpu")",
                    {"call = torch.ops.higher_order.auto_functionalized(torch.ops.my.norm.default, "
                     "out = y, x = x)",
                     R"(out: "f32[4][1]cpu" = call[1])", "return (out,)"}));
        const QString source =
            "from torch._higher_order_ops.auto_functionalize import auto_functionalized as wrap\n" +
            rule("wrap(torch.ops.my.norm.default, out=y, x=x)[1]",
                 "wrap(torch.ops.my.fast.default, out=y, x=x)[1]");
        const PatternFile file = readPatternFile(source.toStdString());
        VERIFY_CONTAINS(outcomeOf(history, file.sets.at(0).rules.at(0), "out"),
                        "auto_functionalized(torch.ops.my.fast.default, out = y, x = x)");
    }

    void refuses_data() {
        QTest::addColumn<QString>("source");
        QTest::addColumn<QString>("expected");
        QTest::newRow("typo") << "\np = CallFunction(aten.ad.Tensor)"
                              << "2: there is no operator aten.ad.Tensor";
        QTest::newRow("abstract") << QString(kClasses).arg("True", "Base(3)")
                                  << "16: it raises NotImplementedError";
        QTest::newRow("own matcher")
            << "class Mine(CallFunction): pass\np = CallFunction(aten.neg, Mine())"
            << "1: a class cannot be derived";
        QTest::newRow("brackets") << "p = CallFunction(aten.neg, Arg)" << "1: Arg is not a pattern";
        QTest::newRow("unused input") << rule("x + x", "x") << "4: the pattern never captures 'y'";
        QTest::newRow("replacement") << rule("x + y", "x.nope()") << "3: 'nope' of a tensor";
        QTest::newRow("joint") << rule("x + y", "x").replace("fwd_only", "joint_fwd_bwd")
                               << "4: tracing a joint pattern";
        QTest::newRow("duplicate")
            << rule("x + y", "x") + "\n" + rule("x + y", "y").section('\n', 1)
            << "7: this pattern is registered already";
        QTest::newRow("tall") << "p = Arg()\nfor i in range(999): p = CallFunction(aten.neg, p)"
                              << "2: the pattern chains more";
    }
    void refuses() {
        QFETCH(QString, source);
        QFETCH(QString, expected);
        VERIFY_CONTAINS(errorOf([&] { readPatternFile(source.toStdString()); }),
                        expected.toStdString());
    }

    void onlyWhatARuleNeedsIsJudged_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("failure");
        const auto row = [](const char* before, const char* failure) {
            QTest::newRow(before) << before << failure;
        };
        row("log = lib.logger(); ops = [aten.sin]", "");
        row("try: import fast\nexcept ImportError: fast = None\nops = [aten.sin]", "");
        row("ops = []\nwith lib.mode():\n  lib.start()\n  ops += [aten.sin]", "");
        row("class C:\n  a = lib.f()\n  b = [aten.sin]\nops = C.b", "");
        row("ops = lib.ops()",
            "3: lib.ops() is not supported here (the rule first of line 5 is left out)");
        row("ops = other = [aten.sin]\nif lib.is_new(): other.append(aten.cos)", "4: lib.is_new()");
        row("ops = [aten.sin]\nlib.shuffle(ops)", "4: lib.shuffle()");
        row("ops = [aten.sin]\ndef more():\n  if lib.is_old(): return\n  ops.clear()\nmore()",
            "5: lib.is_old()");
        row("def get():\n  if lib.is_old(): return [aten.cos]\n  return [aten.sin]\nops = get()",
            "4: lib.is_old()");
    }
    void onlyWhatARuleNeedsIsJudged() {
        QFETCH(QString, before);
        QFETCH(QString, failure);
        UnreadRules unread;
        const PatternFile file = readPatternFile(
            "import lib\nrules = PatternMatcherPass()\n" + before.toStdString() + R"(
@register_graph_pattern(CallFunction(ops, Arg()), pass_dict=rules)
def first(match, x): pass
@register_graph_pattern(CallFunction(aten.neg, Arg()), pass_dict=rules)
def second(match, x): pass
def later(): register_replacement(first, second, [], fwd_only, rules))",
            unread);
        QCOMPARE(file.sets.at(0).rules.size(), failure.isEmpty() ? 2U : 1U);
        QCOMPARE(unread.failed.size(), failure.isEmpty() ? 0U : 1U);
        if (!failure.isEmpty()) VERIFY_CONTAINS(unread.failed[0].text(), failure.toStdString());
        QCOMPARE(unread.unreached.size(), 1U);
    }

    void aRuleCannotChangeWhatItsFileHolds() {
        for (const char* change : {"seen.append(1)", "global n; n = 1", "match.nodes.clear()"}) {
            History history(smallGraph());
            const std::string source = "seen, n = [], 0\ndef check(match): " + std::string(change) +
                                       "\n" + rule("x + y", "x", ", check").toStdString();
            VERIFY_CONTAINS(outcomeOf(history, readPatternFile(source).sets.at(0).rules.at(0), "s"),
                            "a rule can");
        }
    }

    void damageIsReadOrRefused() {
        std::mt19937 random(qEnvironmentVariableIntValue("FXLENS_SEED"));
        const Lines texts{projectText("tests/fixtures/patterns/grammar.txt"),
                          QString(kClasses).arg("True", "Sum(3)").toStdString()};
        for (int round = std::max(qEnvironmentVariableIntValue("FXLENS_ROUNDS"), 200);
             round-- > 0;) {
            std::string text = texts[random() % 2];
            const std::string& other = texts[random() % 2];
            const std::string piece = other.substr(random() % other.size(), random() % 8);
            const std::size_t at = random() % text.size();
            text.replace(at, random() % 8, piece);
            const std::string error = errorOf([&] { readPatternFile(text); });
            QVERIFY2(error == "no error" || std::isdigit(error[0]), text.c_str());
        }
    }

    void readsPrettyPrintedCustomOperators() {
        const Graph graph = forward("x", {"y = torch.ops.my.clip.default(x, -inf)", "return y"});
        const PatternFile file = readPatternFile("p = CallFunction(my.clip.default, Arg(), -inf)");
        COMPARE_TEXT(outcomeOf(graph, file.patterns.at(0).pattern, graph.find("y")), "[x]");
    }

    void readsThePatternsThatVllmDumps() {
        const Graph graph = forward("x", {"y = torch.ops.my.clip.default(x, 2)", "return y"});
        const std::string dump = "def pattern_0():\n  return CallFunction(my.clip.default, Arg(), ";
        const PatternFile file = readPatternFile(dump + "2)\n" + dump + "3)\n");
        QCOMPARE(file.patterns.size(), 2U);
        COMPARE_TEXT(outcomeOf(graph, file.patterns[0].pattern, graph.find("y")), "[x]");
        VERIFY_CONTAINS(outcomeOf(graph, file.patterns[1].pattern, graph.find("y")),
                        "constant_args");
    }

    void offersPythonOnlyWhereItMayHelp() {
        const auto needsRunning = [](const std::string& text) {
            UnreadRules unread;
            errorOf([&] { readPatternFile(text, unread); });
            return unread.needsRunning;
        };
        QVERIFY(needsRunning("import mine\np = CallFunction(mine.op(), Arg())"));
        QVERIFY(needsRunning("import mine\nmine.install()"));
        QVERIFY(!needsRunning("import mine\np = CallFunction(aten.sin, Arg())"));
        QVERIFY(!needsRunning("import mine\np = ("));
    }

    void aPrintedGraphIsAPattern() {
        const Graph graph = smallGraph();
        const Pattern pattern = readPatternFile(printReadable(graph)).patterns.at(0).pattern;
        COMPARE_TEXT(outcomeOf(graph, pattern, graph.find("c")), "[x=x, y=y]");
    }

    void aJointRuleComesAsTwoPrintedGraphs() {
        const PatternFile file =
            readPatternFile(projectText("tests/fixtures/patterns/joint_rule.txt"));
        const Rule& joint = file.sets.at(0).rules.at(0);
        const auto outcomeIn = [&](const std::string& fixture) {
            History history(graphFrom(projectText("tests/fixtures/patterns/" + fixture)));
            return outcomeOf(history, joint, "sigmoid");
        };
        const std::string rewritten = outcomeIn("joint_model.txt");
        VERIFY_CONTAINS(rewritten, "aten.tanh.default");
        QVERIFY(!contains(rewritten, "aten.sigmoid.default"));
        VERIFY_CONTAINS(outcomeIn("joint_model_wider.txt"),
                        "as f32[4, 8], and here that is f32[4, 16]");
        VERIFY_CONTAINS(
            errorOf([] { readPatternFile(printReadable(smallGraph()) + "# Replace with:"); }),
            "no graph comes after this line");
    }

    void aReplacementKeepsTagsAndStaysOnItsStream() {
        const PatternFile file =
            readPatternFile(rule("(x + y).sin()", "x.sin() * y.cos()").toStdString());
        const auto after = [&](const std::string& first, const std::string& second) {
            History history(
                forward(R"(x: "f32[4]", y: "f32[4]")",
                        {"# " + first, R"(s: "f32[4]" = aten.add.Tensor(x, y))", "# " + second,
                         R"(a: "f32[4]" = aten.sin.default(s))", "return (a,)"}));
            return outcomeOf(history, file.sets.at(0).rules.at(0), "a");
        };
        const std::string tags = "Annotation: {'stream': 1} ac_graph_id: 2 - PREFER_RECOMPUTE ";
        VERIFY_CONTAINS(after("Annotation: {'stream': 1} File: m.py:1 in f, code: s",
                              tags + "File: m.py:2 in f, code: a"),
                        "# " + tags + "File: m.py:2 in f, code: a\n        sin_default");
        COMPARE_TEXT(after("File: m.py:1 in f, code: s", tags),
                     "s runs on stream 0, and a on stream 1.");
    }

    void aModuleMatchesWhereItsClassIsPrinted() {
        const std::string code =
            "def forward(self, x):\n    fc = self.fc(x)\n"
            "    b_0 = getattr(self.b, '0')(fc)\n    return b_0\n";
        const Graph graph = graphFrom(
            "M(\n  (fc): Linear(in_features=2)\n  (b): Module(\n"
            "    (0): ReLU()\n  )\n)\n\n\n" +
            code);
        const Pattern pattern =
            readPatternFile("p = CallModule(torch.nn.ReLU, CallModule(torch.nn.Linear, Arg()))")
                .patterns.at(0)
                .pattern;
        const auto whyNot = [&](const Graph& in, const char* anchor) {
            return std::get<Mismatch>(matchAt(in, pattern, in.find(anchor))).message(in);
        };
        COMPARE_TEXT(outcomeOf(graph, pattern, graph.find("b_0")), "[x]");
        VERIFY_CONTAINS(whyNot(graph, "fc"), "The module fc is a Linear, but");
        VERIFY_CONTAINS(whyNot(graphFrom(code), "b_0"), "does not say whether");
    }

    void aPatternOfNodesMatchesThemAndIsIndexed() {
        const Graph graph = sampleGraph("block_joint");
        QVERIFY(holds([&] {
            std::vector<NodeId> nodes{*rc::gen::elementOf(graph.nodes())};
            RC_PRE(graph[nodes[0]].call.op == Op::CallFunction);
            for (int more = *rc::gen::inRange(0, 12); more > 0; --more)
                for (const NodeId input : graph.inputs(*rc::gen::elementOf(nodes)))
                    if (std::ranges::count(nodes, input) == 0) nodes.push_back(input);
            const Pattern pattern =
                readPatternFile(patternAsPython(*patternOfNodes(graph, nodes), "p"))
                    .patterns.at(0)
                    .pattern;
            RC_ASSERT(std::holds_alternative<Match>(matchAt(graph, pattern, nodes[0])));
            PatternIndex index;
            index.add(pattern);
            std::vector<std::size_t> candidates;
            for (const NodeId id : graph.nodes()) {
                index.candidatesAt(graph, id, candidates);
                RC_ASSERT(!candidates.empty() ||
                          std::holds_alternative<Mismatch>(matchAt(graph, pattern, id)));
            }
        }));
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::PatternFileTest)
#include "PatternFileTest.moc"
