#include <set>

#include "core/base/Files.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/Registry.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

/// "writes x; aliases? x y; draws", where a question mark stands for Unknown.
std::string effectsAt(const Graph& graph, const std::string& node = "r") {
    const Effects effects = effectsOf(graph, graph.find(node));
    Lines parts;
    const auto add = [&](std::string text, Effects::Answer answer,
                         const std::vector<NodeId>& nodes) {
        if (answer == Effects::Answer::No) return;
        if (answer == Effects::Answer::Unknown) text += "?";
        for (const NodeId id : std::set(nodes.begin(), nodes.end())) text += " " + graph[id].name;
        parts.push_back(text);
    };
    add("writes", effects.writes, effects.written);
    add("aliases", effects.aliases, effects.aliased);
    add("draws", effects.draws, {});
    add("other", effects.other, {});
    return joined(parts, "; ");
}

Graph graphWith(const std::string& statement) {
    return forward("x: 'f32[4, 4]', y: 'f32[4, 4]'", {statement, "return ()"});
}

}  // namespace

class EffectsTest : public QObject {
    Q_OBJECT

private slots:
    void knowsEverySpelling_data() {
        QTest::addColumn<QString>("statement");
        QTest::addColumn<QString>("effects");
        const auto row = [](const char* statement, const char* effects) {
            QTest::newRow(statement) << statement << effects;
        };
        for (const char* statement :
             {"r = aten.add_.Tensor(x, y)", "r = aten.add.out(y, y, out = x)", "x += y;  r = x",
              "r = x.add_(y)", "r = x.__imul__(y)", "r = torch.relu_(x)",
              "r = torch.add(y, y, out = x)", "r = torch.nn.functional.relu(x, inplace = True)",
              "r = torch.nn.functional.hardtanh(x, 0.0, 6.0, True)"})
            row(statement, "writes x; aliases x");
        for (const char* statement :
             {"r = aten.add.Tensor(x, y)", "r = x + y", "x @= y;  r = x", "r = x.sort()",
              "r = x.size()", "r = torch.cat([x, y])", "r = torch.add(x, y, out = None)",
              "r = torch.nn.functional.relu(x, inplace = False)",
              "r = torch.nn.functional.unfold(x, 2)", "r = torch.nn.functional.cross_entropy(x, y)",
              "r = aten.native_dropout_backward.default(x, y, 2.0)",
              "r = torch._C._nn.scaled_dot_product_attention(x, y, y, dropout_p = 0.0)",
              "r = torch.nn.functional.batch_norm(x, y, y, None, None, False)"})
            row(statement, "");
        for (const char* statement :
             {"r = aten.t.default(x)", "r = aten._unsafe_view.default(x, [16])", "r = x.view(2, 8)",
              "r = x[0]", "r = x.float()", "r = x.type_as(y)", "r = x.contiguous()",
              "r = torch.nn.functional.dropout(x, 0.5, False, False)"})
            row(statement, "aliases x");
        for (const char* statement :
             {"r = aten.rand_like.default(x)", "r = torch.normal(x, y)", "r = x.bernoulli()",
              "r = torch.nn.functional.dropout(x, 0.5, True, False)"})
            row(statement, "draws");
        row("r = torch.nn.functional.dropout(x, 0.5, True, True)", "writes x; aliases x; draws");
        row("r = aten.add(y, y, out = x)", "writes x; aliases x");
        row("r = aten._foreach_neg_.default([x, y])", "writes x y");
        row("r = torch.nn.functional.batch_norm(x, y, y, None, None, True)", "writes? x y");
        row("r = aten._assert_async.msg(x, 'no')", "other");
        row("r = torch._check(x)", "other");
        row("r = torch._C._set_grad_enabled(False)", "draws?; other?");
        row("r = self.layer(x)", "writes? x; aliases? x; draws?; other?");
        row("r = torch.ops.lab.mix.default(x, y)", "writes? x y; aliases? x y; draws?; other?");
        row("r = torch.ops.lab.mix_.default(x, y)", "writes x y; aliases x; draws?; other?");
        row("r = torch.ops.higher_order.auto_functionalized(torch.ops.lab.mix_.default, a = x)",
            "draws?");
    }

    void knowsEverySpelling() {
        QFETCH(QString, statement);
        QFETCH(QString, effects);
        QCOMPARE(shown(effectsAt(graphWith(statement.toStdString()))), effects);
    }

    void followsADeclaredSchema() {
        Graph graph = graphWith("r = torch.ops.lab.mix.default(x, y)");
        const Graph untold = graph;
        const auto told = [&](const char* signature, const char* tags = "") {
            declareOperator(graph, "lab.mix.default", signature, tags);
            return effectsAt(Graph(graph));
        };
        COMPARE_TEXT(told("(Tensor a, Tensor($0! -> ) b) -> ()"), "writes y");
        COMPARE_TEXT(told("(Tensor(v) a, Tensor b) -> Tensor(v)"), "aliases x");
        COMPARE_TEXT(told("(Tensor a, Tensor b) -> Tensor", "nondeterministic_seeded"), "draws");
        COMPARE_TEXT(told("(Tensor a, Tensor b) -> Tensor"), "");
        QVERIFY(!hasSideEffects(graph, graph.find("r")));
        QVERIFY(hasSideEffects(untold, untold.find("r")));
        VERIFY_CONTAINS(errorOf([&] { told("Tensor a"); }), "does not read like");
    }

    void looksIntoBodies() {
        const auto calling = [](const std::string& statement) {
            return effectsAt(graphFrom(
                forwardText("x", {"body = self.body", "r = torch.ops.higher_order.wrap(body, x)",
                                  "return r"}) +
                "\n    class body(torch.nn.Module):\n        def forward(self, a):\n"
                "            b = a.neg()\n            v = a.t()\n            c = " +
                statement + "\n            return c\n"));
        };
        QVERIFY(calling("v.relu_()").starts_with("writes?"));
        QVERIFY(!contains(calling("b.relu_()"), "writes"));
        VERIFY_CONTAINS(calling("b.bernoulli()"), "draws");
    }

    void findsAWriteThroughAViewInOut() {
        const Graph graph = forward("x, y", {"v = x.t()", "r = torch.neg(y, out = v)", "return r"});
        QVERIFY(writersOf(graph, graph.find("x")) == std::vector{graph.find("r")});
        QVERIFY(writersOf(graph, graph.find("y")).empty());
    }

    void familiesAreNotGuessedFromNames() {
        for (const char* name : {"aten.log_normal.default", "aten.max_unpool2d.default"})
            QVERIFY2(operatorNamed(name)->family == Family::Other, name);
        QVERIFY(familyOf({Op::CallMethod, "softmax"}) == Family::Reduction);
        QVERIFY(familyOf({Op::CallFunction, "my_model.softmax"}) == Family::Other);
        COMPARE_TEXT(packetOf({Op::CallFunction, "operator.floordiv"}), "aten.floor_divide");
        COMPARE_TEXT(packetOf({Op::CallFunction, "operator.invert"}), "aten.bitwise_not");
    }

    void everyListedTraitReachesItsOperators() {
        const std::string text = readFile(projectPath("resources/operators/traits.txt"), 1U << 20U);
        for (const std::string_view line : split(text, '\n')) {
            const auto words = split(line, ' ');
            for (std::size_t i = 1; i < words.size() && words[0] != "#"; ++i) {
                std::string name(words[i]);
                if (!contains(name, ".")) name.insert(0, "aten.");
                if (name.ends_with(".*")) name.resize(name.size() - 2);
                const auto overloads = overloadsOf(name);
                QVERIFY2(!overloads.empty() && overloads[0]->is(words[0]), name.c_str());
            }
        }
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::EffectsTest)
#include "EffectsTest.moc"
