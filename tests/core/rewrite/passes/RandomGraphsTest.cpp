#include <fmt/format.h>

#include <QRegularExpression>

#include <array>
#include <random>

#include "core/ir/Lint.h"
#include "core/ops/meta/Staleness.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/passes/Passes.h"
#include "core/rewrite/passes/attention/Forms.h"
#include "core/verify/Verifier.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// Each makes an f32[6, 6] `$r` of two such tensors, `$a` and `$b`. `$0` to `$9` are its own, `$D`
/// is the device, `$F` a float dtype and `$N` a number. "|" ends a line, and the first word of a
/// call is an ATen operator.
constexpr auto kPieces = std::to_array<std::string_view>({
    "$r = tanh.default($a)",
    "$r = add.Tensor($a, $b)",
    "$r = permute.default($a, [1, 0])",
    "$r = clone.default($a)",
    "$r = alias.default($a)",
    "$r = slice.Tensor($a, 0, 0, 6)",
    "$r = mul.Tensor($a, $N)",
    "$r = add.Tensor($a, $N)",
    "$r = cat.default([$a])",
    "$r = add_.Tensor($a, $N)",
    "$0 = select.int($a, 0, 1) | $1 = mul_.Tensor($0, 2) | $r = neg.default($b)",
    "$0 = full.default([6, 6], $N, dtype = torch.float32, $D) | $r = sub.Tensor($a, $0)",
    "$0 = full.default([6, 6], $N, dtype = torch.$F, $D) | $1 = add.Tensor($0, $N) | "
    "$2 = $cast($1, torch.float32) | $r = mul.Tensor($2, $a)",
    "$0 = full.default([3, 6], $N, dtype = torch.float32, $D) | $1 = cat.default([$0, $0]) | "
    "$2 = sum.dim_IntList($1, [0], True) | $r = add.Tensor($a, $2)",
    "$0 = $cast($a, torch.int64) | $1 = mul.Tensor($0, 0) | $r = add.Tensor($b, $1)",
    "$0 = $cast($a, torch.$F) | $1 = $cast($0, torch.$F) | $2 = tanh.default($1) | "
    "$r = $cast($2, torch.float32)",
    "$0 = view.dtype($a, torch.int32) | $r = view.dtype($0, torch.float32)",
    "$r = view.default($a, [6, -1])",
    "$0 = mm.default($a, $b) | $1 = view.default($0, [36]) | $2 = view.default($1, [6, 6]) | "
    "$r = tanh.default($2)",
    "$0 = permute.default($a, [1, 0]) | $r = permute.default($0, [1, 0])",
    "$0 = transpose.int($a, 0, 1) | $r = transpose.int($0, 0, -1)",
    "$0 = addmm.default($b, $a, $b, beta = $N, alpha = 0.5) | $r = tanh.default($0)",
    "$0 = unsqueeze.default($a, 0) | $1 = bmm.default($0, $0) | $2 = squeeze.dim($1, 0) | "
    "$r = tanh.default($2)",
    "$0 = unsqueeze.default($a, 0) | $1 = unsqueeze.default($b, 0) | "
    "$2 = permute.default($1, [0, 2, 1]) | $3 = bmm.default($0, $2) | "
    "$4 = amax.default($3, [-1], True) | $5 = sub.Tensor($3, $4) | $6 = exp.default($5) | "
    "$7 = sum.dim_IntList($6, [-1], True) | $8 = div.Tensor($6, $7) | $9 = bmm.default($8, $1) | "
    "$r = squeeze.dim($9, 0)",
    "$0 = mul.Tensor($a, $N) | $1 = amax.default($0, [1], True) | $r = sub.Tensor($0, $1)",
    "$0 = full.default([6, 6], $N, dtype = torch.float32, $D) | $1 = argmax.default($a, 1, True) | "
    "$r = scatter.value($0, 1, $1, 0.5)",
    "$0 = unsqueeze.default($a, 0) | $1 = unsqueeze.default($0, 0) | "
    "$2 = scaled_dot_product_attention.default($1, $1, $1, attn_mask = $b) | "
    "$r = squeeze.dims($2, [0, 1])",
    "$0 = randperm.default(6, $D) | $r = index.Tensor($a, [$0])",
    "$0 = randperm.default(6, $D) | $1 = slice.Tensor($0, 0, 0, 2) | $2 = slice.Tensor($b, 0, 0, "
    "2) | "
    "$r = index_put.default($a, [$1], $2, True)",
    "$0 = rand.default([6, 6], dtype = torch.float32, $D) | $r = mul.Tensor($a, $0)",
});

Graph randomGraph(unsigned seed) {
    std::mt19937 random(seed);
    const auto oneOf = [&](const auto& choices) { return choices[random() % choices.size()]; };
    const std::string device = seed % 2 == 0 ? "cpu" : "cuda:0";
    Lines values{"x", "y"}, lines;
    for (int piece = 0; piece < 8; ++piece) {
        const std::string a = oneOf(values), b = oneOf(values);
        QString text = shown(oneOf(kPieces));
        for (qsizetype at = 0; (at = text.indexOf("$N")) >= 0;)
            text.replace(at, 2, oneOf(std::array{"0", "1", "1.0", "-1", "0.3"}));
        for (qsizetype at = 0; (at = text.indexOf("$F")) >= 0;)
            text.replace(at, 2, oneOf(std::array{"float16", "bfloat16", "float32", "float64"}));
        text.replace(QRegularExpression(R"(= (\w+\.\w+\())"), "= aten.\\1")
            .replace("$cast", "torch.ops.prims.convert_element_type.default")
            .replace("$D", shown("device = '" + device + "'"))
            .replace("$a", shown(a))
            .replace("$b", shown(b))
            .replace("$", QString("n%1_").arg(piece));
        for (const QString& line : text.split(" | ")) lines.push_back(line.toStdString());
        values.push_back(fmt::format("n{}_r", piece));
    }
    const std::string second = oneOf(values);
    lines.push_back(fmt::format("return ({}, {}, {})", values.back(), second, oneOf(values)));
    const Graph graph =
        forward(fmt::format(R"(x: "f32[6, 6][6, 1]{0}", y: "f32[6, 6][1, 6]{0}")", device), lines);
    return restated(graph, Metadata(graph));
}

struct Tally {
    std::size_t steps = 0, checked = 0, byDesign = 0;
};

/// What is wrong with what the pass makes of the graph; empty if nothing is.
std::string faultOf(const Pipeline& pipeline, const Graph& graph, Tally& tally) {
    History history(graph);
    tally.steps += runPipeline(history, pipeline);
    if (const auto problems = lint(history.graph()); !problems.empty()) return problems[0].message;
    // As in PyTorch, a padded product may feed a view, which Inductor then makes a reshape.
    for (const auto& error : metadataProblems(history.graph(), Metadata(history.graph())).errors)
        if (!contains(error.message, "reshape would copy it")) return error.message;
    for (const Verdict& verdict : judgeLine(history)) {
        if (verdict.fails() && !verdict.byDesign) return verdict.message;
        tally.checked += verdict.kind == Verdict::Kind::NotChecked ? 0 : 1;
        tally.byDesign += verdict.byDesign ? 1 : 0;
    }
    return "";
}

}  // namespace

class RandomGraphsTest : public QObject {
    Q_OBJECT

    std::vector<Graph> graphs_;

private slots:
    void initTestCase() {
        const int wanted = qEnvironmentVariableIntValue("FXLENS_RANDOM_GRAPHS");
        for (int seed = 0; seed < (wanted > 0 ? wanted : 80); ++seed)
            graphs_.push_back(randomGraph(static_cast<unsigned>(seed)));
    }

    void everyPassKeepsTheResults_data() {
        QTest::addColumn<QString>("pipeline");
        Lines pipelines{"joint_graph_passes:fold_reductions:any_float_casts:allow_tf32",
                        "joint_graph_passes,eliminate_dead_code,repeat"};
        for (const Pass& pass : passCatalog()) pipelines.push_back(pass.name.text());
        for (const std::string& text : pipelines) QTest::newRow(text.c_str()) << shown(text);
    }
    void everyPassKeepsTheResults() {
        QFETCH(QString, pipeline);
        Tally tally;
        for (const Graph& graph : graphs_)
            if (const std::string fault =
                    faultOf(parsePipeline(pipeline.toStdString()), graph, tally);
                !fault.empty())
                QFAIL((fault + "\n" + joined(linesOf(graph), "\n")).c_str());
        QCOMPARE(tally.steps > 0, pipeline != "stable_topological_sort");
        QVERIFY2(tally.checked * 10 >= tally.steps * 9, "too many steps were not checked");
        const QStringList meantToDiffer{"pointless_convert", "replace_random",
                                        "replace_sdpa_with_custom_sdpa_causal"};
        QCOMPARE(tally.byDesign > 0,
                 meantToDiffer.contains(pipeline) || pipeline.startsWith("joint_graph_passes"));
    }

    void everyFormOfAttentionKeepsItsResults() {
        Tally tally;
        for (const attention::Variant& variant : attention::variants())
            if (const std::string fault =
                    faultOf(parsePipeline("fuse_attention"), variant.example, tally);
                !fault.empty())
                QFAIL((variant.name.text() + ": " + fault).c_str());
        QVERIFY(tally.steps > 0);
        QCOMPARE(tally.checked, tally.steps);
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::RandomGraphsTest)
#include "RandomGraphsTest.moc"
