#include "core/rewrite/passes/Passes.h"

#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/meta/Staleness.h"
#include "core/rewrite/driver/FilePasses.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/explain/MatchReport.h"
#include "core/rewrite/passes/PipelinePlan.h"
#include "core/rewrite/passes/attention/Forms.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

constexpr std::string_view kInput = R"(x: "f32[2, 3, 4][12, 4, 1]cpu")";

/// An empty `after` says that the graph stays.
void row(const char* name, const char* pass, const Lines& before, const Lines& after = {}) {
    QTest::newRow(name) << QString(pass) << before << (after.empty() ? before : after);
}

/// With the metadata that follows from the inputs.
Graph annotated(std::string_view parameters, const Lines& lines) {
    const Graph graph = forward(parameters, lines);
    return restated(graph, Metadata(graph));
}

Lines casts(const std::string& between, const std::string& last) {
    return {"a = torch.ops.prims.convert_element_type.default(x, torch." + between + ")",
            "b = torch.ops.prims.convert_element_type.default(a, torch." + last + ")",
            "return (b,)"};
}

std::string full(const std::string& name, const std::string& arguments, const std::string& dtype) {
    return name + " = aten.full.default(" + arguments + ", dtype = torch." + dtype +
           ", layout = torch.strided, device = device(type='cpu'), pin_memory = False)";
}

void cleaningRows() {
    const std::string copy = "c = aten.clone.default(x)";
    const std::string read = "n = aten.neg.default(c)";
    row("needless copy", "remove_noop_ops", {copy, read, "return (n,)"},
        {"n = aten.neg.default(x)", "return (n,)"});
    row("returned copy", "remove_noop_ops", {copy, "return (c,)"});
    row("copy before a write", "remove_noop_ops",
        {copy, "w = aten.add_.Tensor(x, 1)", read, "return (n,)"});
    row("copy that is written", "remove_noop_ops",
        {copy, "v = aten.select.int(c, 0, 0)", "w = aten.add_.Tensor(v, 1)", read, "return (n,)"});
    row("times one, written through a view", "remove_no_ops",
        {"c = aten.mul.Tensor(x, 1)", "v = aten.select.int(x, 0, 0)", "w = aten.add_.Tensor(v, 1)",
         read, "return (n,)"});
    row("zero minus x", "remove_no_ops",
        {full("z", "[4], 0", "float32"), "c = aten.sub.Tensor(z, x)", "return (c,)"});
    row("dtype views", "remove_redundant_views",
        {"a = aten.view.dtype(x, torch.int32)", "c = aten.view.dtype(a, torch.float32)", read,
         "return (n,)"},
        {"n = aten.neg.default(x)", "return (n,)"});
    row("down and up", "pointless_convert", casts("float16", "float64"));
    row("down and up, merged", "pointless_convert:any_float_casts", casts("float16", "float64"),
        {"convert_element_type_default = torch.ops.prims.convert_element_type.default(x, "
         "torch.float64)",
         "return (convert_element_type_default,)"});
    row("emulated casts", "pointless_convert:emulate_precision_casts",
        casts("bfloat16", "float16"));
    row("switched off",
        "joint_graph_passes:constant_folding=off:pattern_matcher=off:fallback_random",
        {"a = aten.mul.Tensor(x, 1)", "b = aten.view.default(a, [2, -1, 4])",
         "r = aten.rand.default([4])", "return (b, r)"});
}

void foldingRows() {
    const auto folds = [](const char* name, const char* pass, const std::string& source,
                          const std::string& call, const std::string& result) {
        row(name, pass, {source, "b = aten." + call, "return (b,)"},
            result.empty() ? Lines() : Lines{source, result, "return (full_default,)"});
    };
    const char* const plain = "constant_fold_uniform_value";
    const char* const further = "constant_fold_uniform_value:fold_reductions";
    const std::string threes = full("a", "[4], 3", "float32");
    folds("rounded to its dtype", plain, full("a", "[4], 1", "bfloat16"), "div.Tensor(a, 3)",
          full("full_default", "[4], 0.333984375", "bfloat16"));
    folds("integers wrap", plain, full("a", "[4], 100", "int8"), "add.Tensor(a, 100)",
          full("full_default", "[4], -56", "int8"));
    folds("sum", plain, threes, "sum.default(a)", "");
    folds("sum, with the option", further, threes, "sum.default(a)",
          full("full_default", "[], 12.0", "float32"));
    folds("cat, with the option", further, threes, "cat.default([a, a, a])",
          full("full_default", "[12], 3.0", "float32"));
    folds("not contiguous", plain, threes, "expand.default(a, [2, 4])", "");
    row("written constant", plain,
        {threes, "w = aten.add_.Tensor(a, 1)", "b = aten.neg.default(a)", "return (b,)"});
    row("floats times zero", plain, {"b = aten.mul.Tensor(x, 0)", "return (b,)"});
}

void newOperatorRows() {
    const std::string heads = "y = aten.unsqueeze.default(x, 0)";
    row("mask for each head", "replace_sdpa_with_custom_sdpa",
        {heads, "m = aten.slice.Tensor(y, 3, 0, 3)",
         "b = aten.scaled_dot_product_attention.default(y, y, y, attn_mask = m)", "return (b,)"});
    const std::string rows = "p = aten.randperm.default(2, device = device(type='cpu'))";
    row("shuffled rows", "misc_patterns", {rows, "b = aten.index.Tensor(x, [p])", "return (b,)"},
        {rows, "_unsafe_index_tensor = aten._unsafe_index.Tensor(x, [p])",
         "return (_unsafe_index_tensor,)"});
    const auto iota = [](const std::string& name, const std::string& device) {
        return name +
               " = torch.ops.prims.iota.default(2, start = 0, step = 1, dtype = torch.int64, " +
               "device = device(type='" + device + "'), requires_grad = False)";
    };
    row("index on another device", "joint_graph_passes",
        {iota("i", "cuda"), "b = aten.index.Tensor(x, [i])", "return (b,)"},
        {iota("iota_default", "cpu"), "b = aten.index.Tensor(x, [iota_default])", "return (b,)"});
}

std::string attentionInputs(const std::string& device) {
    return joined(Lines{"q", "k", "v", "m"}, ", ", [&](const std::string& name) {
        return name + ": \"f32[1, 2, 4, 4][32, 16, 4, 1]" + device + "\"";
    });
}

Lines attentionLines() {
    const auto stacked = [](const std::string& name) {
        return name + "1 = aten.expand.default(" + name + ", [1, 2, 4, 4]); " + name +
               "2 = aten.view.default(" + name + "1, [2, 4, 4])";
    };
    return {"t = aten.permute.default(k, [0, 1, 3, 2])",
            stacked("q"),
            stacked("t"),
            "b = aten.bmm.default(q2, t2)",
            "s = aten.view.default(b, [1, 2, 4, 4])",
            "c = aten.div.Tensor(s, 4.0)",
            "d = aten.add.Tensor(c, m)",
            "a = aten.amax.default(d, [-1], True)",
            "l = aten.sub.Tensor(d, a)",
            "e = aten.exp.default(l)",
            "z = aten.sum.dim_IntList(e, [3], True)",
            "w = aten.div.Tensor(e, z)",
            stacked("w"),
            stacked("v"),
            "p = aten.bmm.default(w2, v2)",
            "o = aten.view.default(p, [1, 2, 4, 4])",
            "return (o,)"};
}

struct RuleResult {
    bool fires;
    std::string reason;
};

/// What each rule that is about the node's operator would do there.
std::vector<RuleResult> verdictsAt(History& history, const Pipeline& pipeline, NodeId node) {
    std::vector<RuleResult> verdicts;
    for (const GuardedRule& guarded : guardedRulesOf(pipeline)) {
        if (!guarded.rule.pattern->accepts(history.graph()[node].call)) continue;
        Rewriter rewriter = history.rewriter();
        const auto outcome = guarded.run(rewriter, node);
        const auto* miss = std::get_if<Miss>(&outcome);
        verdicts.push_back({!miss, miss ? miss->message : std::get<std::string>(outcome)});
    }
    return verdicts;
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
        row("unused draw", "replace_random", {"r = aten.rand.default([4])", "return (x,)"}, onlyX);
        row("side effect", "eliminate_dead_code", {"a = aten.add_.Tensor(x, 1)", "return (x,)"});
        row("out of order", "stable_topological_sort",
            {"b = aten.neg.default(a)", "c = aten.abs.default(x)", "a = aten.neg.default(x)",
             "return (b, c)"},
            {"c = aten.abs.default(x)", "a = aten.neg.default(x)", "b = aten.neg.default(a)",
             "return (b, c)"});
        cleaningRows();
        foldingRows();
        newOperatorRows();
    }
    void rewrites() {
        QFETCH(QString, pass);
        QFETCH(Lines, before);
        QFETCH(Lines, after);
        History history(annotated(kInput, before));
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
        const MatchReport report{.misses = findNearMisses(history, SubgraphId::Root,
                                                          guardedRulesOf(file.pipeline()), 1)};
        VERIFY_CONTAINS(report.json(history.graph()), "It matches if " + hint.toStdString() + ".");
        QCOMPARE(runPipeline(history, file.pipeline()), 0U);
        COMPARE_TEXT(linesOf(history.graph()), middle);
    }

    void namesThePassesThatExist() {
        VERIFY_CONTAINS(errorOf([] { parsePipeline("pointless_view,nope"); }),
                        "there is no pass 'nope'; the passes are joint_graph_passes, ");
        VERIFY_CONTAINS(errorOf([] { parsePipeline("pointless_convert:nope"); }),
                        "its options are any_float_casts, emulate_precision_casts");
        VERIFY_CONTAINS(errorOf([] { parsePipeline("fuse_attention:allow_tf32=2"); }),
                        "is 'on' or 'off', not '2'");
    }

    void aPipelineReadsBackFromItsText() {
        const std::string text =
            "joint_graph_passes:pattern_matcher=off:fallback_random,repeat,pad_mm";
        const Pipeline pipeline = parsePipeline(
            " joint_graph_passes:fallback_random=on : pattern_matcher=off, repeat, pad_mm");
        COMPARE_TEXT(pipelineText(pipeline), text);
        QCOMPARE(PipelinePlan(parsePipeline(text)).builtInPasses(), pipeline);
    }

    void repeatsUntilNothingChanges() {
        const Lines lines{"a = aten.permute.default(x, [1, 2, 0])", "b = aten.mul.Tensor(a, 1)",
                          "c = aten.permute.default(b, [2, 0, 1])", "return (c,)"};
        History history(annotated(kInput, lines));
        QCOMPARE(runPipeline(history, parsePipeline("pointless_permute_pair,remove_no_ops")), 1U);
        history.goTo(StepId::Start);
        runPipeline(history, parsePipeline("pointless_permute_pair,remove_no_ops,repeat"));
        COMPARE_TEXT(linesOf(history.graph()), "return (x,)");
    }

    void namesALoop_data() {
        QTest::addColumn<QString>("second");
        QTest::addColumn<QString>("message");
        QTest::newRow("back and forth") << "x.sin()"
                                        << "The passes loop: every 2 rounds, the firings of to_cos "
                                           "and from_cos bring the same graph back.";
        QTest::newRow("growing") << "x.cos().cos()" << "is still changed by from_cos.";
    }
    void namesALoop() {
        QFETCH(QString, second);
        QFETCH(QString, message);
        const FilePasses file(readPatternFile(
            "rules = PatternMatcherPass()\n"
            "def to_cos(x): return x.sin()\n"
            "def from_cos(x): return x.cos()\n"
            "register_replacement(to_cos, lambda x: x.cos(), [torch.empty(4)], fwd_only, rules)\n"
            "register_replacement(from_cos, lambda x: " +
            second.toStdString() + ", [torch.empty(4)], fwd_only, rules)"));
        Pipeline pipeline = file.pipeline();
        pipeline.push_back(repeatPass());
        History history(annotated(kInput, {"a = aten.sin.default(x)", "return (a,)"}));
        VERIFY_CONTAINS(errorOf([&] { runPipeline(history, pipeline); }), message.toStdString());
    }

    void aSearchInSlicesFindsTheSameSteps() {
        const Pipeline pipeline = parsePipeline("joint_graph_passes,eliminate_dead_code,repeat");
        History whole(sampleGraph("block_joint"));
        History sliced(whole.graph());
        runPipeline(whole, pipeline);
        std::size_t pauses = 0;
        for (PassRun run(pipeline); !run.hasEnded();) {
            if (auto step = run.next(sliced, Deadline()))
                sliced.commit(std::move(*step));
            else
                ++pauses;
        }
        QVERIFY(pauses > 100);
        QCOMPARE(sliced.size(), whole.size());
        COMPARE_TEXT(linesOf(sliced.graph()), linesOf(whole.graph()));
    }

    void reachesSubgraphsButNotTheGemmOfAFlexGemm() {
        const std::string operands = R"(a: "bf16[1, 64, 36][2304, 36, 1]cuda:0", )"
                                     R"(b: "bf16[1, 36, 64][2304, 64, 1]cuda:0")";
        History history(
            annotated(operands, {"m = aten.bmm.default(a, b)", "r = aten.relu.default(m)",
                                 "s = aten.mul.Tensor(r, 1)", "return (s,)"}));
        QCOMPARE(runPipeline(history, parsePipeline("bmm_to_mm")), 1U);
        history.goTo(StepId::Start);
        QCOMPARE(runPipeline(history, parsePipeline("fuse_flex_gemm")), 1U);
        QCOMPARE(runPipeline(history, parsePipeline("bmm_to_mm,pad_mm")), 0U);
        QCOMPARE(runPipeline(history, parsePipeline("remove_no_ops")), 1U);
        const NodeId anchor = history.step(history.current()).cause.anchor;
        QVERIFY(history.graph().subgraphOf(anchor) != SubgraphId::Root);
    }

    void fusesEveryFormOfAttention() {
        const Pipeline pipeline = parsePipeline("fuse_attention");
        for (const attention::Variant& variant : attention::variants()) {
            const bool changesDType = variant.form.casts == attention::Form::Casts::HalfWeights &&
                                      !contains(variant.name.text(), "half");
            History history(variant.example);
            QVERIFY2(runPipeline(history, pipeline) == (changesDType ? 0 : 1),
                     variant.name.text().c_str());
            const Graph& graph = history.graph();
            QVERIFY(lint(graph).empty());
            const MetadataProblems problems = metadataProblems(graph, Metadata(graph));
            QVERIFY(problems.errors.empty() && problems.stale.empty());
        }
    }

    void leavesWhatOnlyLooksLikeAttention_data() {
        QTest::addColumn<QString>("node");
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("reason");
        const auto fault = [](const char* node, const char* call, const char* reason) {
            QTest::newRow(reason) << node << call << reason;
        };
        fault("t", "permute.default(k, [0, 1, 2, 3])", "t swaps other dimensions");
        fault("z", "sum.dim_IntList(e, [-2], True)", "z is not along the last dimension");
        fault("d", "add.Tensor(c, m, alpha = 2)", "d has an alpha");
        fault("c", "div.Tensor(s, m)", "The scale is not a plain number");
        fault("c", "div.Tensor(s, 2.0)", "They become the CPU's flash kernel");
    }
    void leavesWhatOnlyLooksLikeAttention() {
        QFETCH(QString, node);
        QFETCH(QString, call);
        QFETCH(QString, reason);
        Lines lines = attentionLines();
        for (std::string& line : lines)
            if (line.starts_with(node.toStdString() + " ="))
                line = (node + " = aten." + call).toStdString();
        History history(annotated(attentionInputs("cpu"), lines));
        const auto verdicts =
            verdictsAt(history, parsePipeline("fuse_attention"), history.graph().find("o"));
        VERIFY_CONTAINS(joined(verdicts, "\n", &RuleResult::reason), reason.toStdString());
        QCOMPARE(std::ranges::any_of(verdicts, &RuleResult::fires), reason.startsWith("They"));
    }

    void fusesFloatAttentionOnCudaOnlyWithTf32() {
        History history(annotated(attentionInputs("cuda:0"), attentionLines()));
        QCOMPARE(runPipeline(history, parsePipeline("fuse_attention")), 0U);
        QCOMPARE(runPipeline(history, parsePipeline("fuse_attention:allow_tf32")), 1U);
        VERIFY_CONTAINS(printReadable(history.graph()),
                        "aten.scaled_dot_product_attention.default(q, k, v, m, scale = 0.25)");
    }

    void fusesTheBackwardOnCuda() {
        const auto& all = attention::variants();
        const auto variant = std::ranges::find(all, Name("_sfdp_pattern_6_half_training"),
                                               &attention::Variant::name);
        QString text = shown(printReadable(variant->example));
        History history(graphFrom(text.replace("cpu", "cuda").toStdString()));
        QCOMPARE(runPipeline(history, parsePipeline("fuse_attention")), 1U);
        const Graph& graph = history.graph();
        VERIFY_CONTAINS(printReadable(graph),
                        "efficient_attention_backward.default(tangent, query");
        QVERIFY(lint(graph).empty() && metadataProblems(graph, Metadata(graph)).errors.empty());
    }

    void marksWhatChangesResultsByDesign_data() {
        QTest::addColumn<QString>("pass");
        QTest::addColumn<Lines>("lines");
        QTest::addColumn<bool>("byDesign");
        const Lines causal{"y = aten.unsqueeze.default(x, 0)",
                           "b = aten.scaled_dot_product_attention.default(y, y, y)", "return (b,)"};
        QTest::newRow("lossy") << "pointless_convert" << casts("bfloat16", "float16") << true;
        QTest::newRow("lossless") << "pointless_convert" << casts("float64", "float16") << false;
        QTest::newRow("causal") << "replace_sdpa_with_custom_sdpa_causal" << causal << true;
        QTest::newRow("plain") << "replace_sdpa_with_custom_sdpa" << causal << false;
        QTest::newRow("random") << "replace_random"
                                << Lines{"b = aten.rand.default([4])", "return (b,)"} << true;
    }
    void marksWhatChangesResultsByDesign() {
        QFETCH(QString, pass);
        QFETCH(Lines, lines);
        QFETCH(bool, byDesign);
        lines.insert(lines.end() - 2, "# File: model.py:7 in forward, code: b = f(x)");
        History history(annotated(kInput, lines));
        const Name comment = history.graph()[history.graph().find("b")].origin.comment;
        QVERIFY(runPipeline(history, parsePipeline(pass.toStdString())) > 0);
        const Step& step = history.step(history.current());
        QCOMPARE(!step.cause.byDesign.empty(), byDesign);
        for (const NodeId id : changeOf(step).added) {
            QVERIFY(history.graph()[id].stated.isKnown());
            QVERIFY(!comment.empty() && history.graph()[id].origin.comment == comment);
        }
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::PassesTest)
#include "PassesTest.moc"
