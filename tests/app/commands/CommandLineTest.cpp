#include <QImage>
#include <QXmlStreamReader>

#include "core/base/Json.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

Finished fxlens(const Lines& arguments, const std::string& input = {}) {
    return runProgram("fxlens", arguments, input);
}

std::string outOfOrder() {
    return forwardText("x", {"b = aten.neg.default(a)", "a = aten.abs.default(x)", "return (b,)"});
}

}  // namespace

class CommandLineTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private slots:
    void bothProgramsHaveHelpAndAVersion() {
        for (const std::string program : {"fxlens", "fxlens-gpu"}) {
            const Finished help = runProgram(program, {"--help"});
            QCOMPARE(help.status, 0);
            VERIFY_CONTAINS(help.out, program == "fxlens" ? "render" : "compile");
            QVERIFY(runProgram(program, {"--version"}).out.starts_with(program + " 0."));
        }
    }

    void listCountsEachGraphsOwnNodes() {
        const std::string log = layeredGraphText(1) + "some other output\n" + layeredGraphText(2);
        const Json graphs = Json::parse(fxlens({"list", "-", "--json"}, log).out)["graphs"];
        QCOMPARE(graphs.size(), 2U);
        QCOMPARE(graphs[0]["nodes"].get<int>(), 7);
        QCOMPARE(graphs[1]["nodes"].get<int>(), 11);
    }

    void printGivesTheGraphObject() {
        const Json graph =
            Json::parse(fxlens({"print", samplePath("mlp_flex_gemm"), "--json"}).out);
        const Json& permute = graph["nodes"][4];
        COMPARE_TEXT(permute["target"].get<std::string>(), "aten.permute.default");
        COMPARE_TEXT(permute["inputs"].dump(), R"(["arg1_1"])");
        COMPARE_TEXT(permute["value"]["stride"].dump(), "[1,1024]");
        QCOMPARE(graph["subgraphs"].size(), 2U);
    }

    void printCountsTheFlopsOfStatedShapes() {
        const std::string text = forwardText(R"(x: "f32[2, 3]", w: "f32[3, 5]")",
                                             {"y = aten.mm.default(x, w)", "return y"});
        COMPARE_TEXT(
            Json::parse(fxlens({"print", "-", "--json"}, text).out)["nodes"][2]["flops"].dump(),
            "60");
    }

    void inferenceFollowsTheDefaultDTypeAndNoCounter() {
        const std::string text = forwardText(
            R"(x: "f32[2]")",
            {"a = torch.ones(2)", "set_default_dtype = torch.set_default_dtype(torch.float64)",
             "b = torch.ones(2)", "c = x.sin()",
             "loop = torch.ops.higher_order.while_loop(None, None, (4, x), ())", "n = loop[0]",
             "y = loop[1]", "return (n, y)"});
        const std::string out = fxlens({"print", "-", "--infer"}, text).out;
        for (const char* part :
             {" a: \"f32", " b: \"f64", " c: \"f32", " n = loop", " y: \"f32[2]"})
            VERIFY_CONTAINS(out, part);
    }

    void anArchiveKeepsNamesThatAreNotAscii() {
        const std::string file = scratch_.write("gr\u00FCn.txt", layeredGraphText(1)),
                          zip = scratch_.path("a.zip");
        QCOMPARE(QProcess::execute("python3", {"-m", "zipfile", "-c", shown(zip), shown(file)}), 0);
        VERIFY_CONTAINS(fxlens({"list", zip}).out, "gr\u00FCn.txt");
    }

    void matchNamesTheRulesThatItLeavesOut() {
        std::string rules = "import lib\nrules = PatternMatcherPass()\n";
        for (const char* check : {"lib.make()", "lambda m: lib.fits(m)", "lambda m: True"})
            rules += "@register_graph_pattern(CallFunctionVarArgs(aten.neg), " +
                     std::string(check) + ", pass_dict=rules)\ndef rule(match): pass\n";
        const Finished done =
            fxlens({"match", "-", "--json", "--patterns", scratch_.write("rules.py", rules)},
                   forwardText("x", {"y = aten.neg.default(x)", "return y"}));
        QCOMPARE(done.status, 0);
        QCOMPARE(Json::parse(done.out)["matches"].size(), 1U);
        VERIFY_CONTAINS(done.err, "rules.py:3: lib.make() is not supported");
        VERIFY_CONTAINS(done.err, "rules.py:5: lib.fits() is not supported");
    }

    void applyPrintsTheResult() {
        const Finished done =
            fxlens({"apply", "-", "--pass", "pointless_view"}, layeredGraphText(1));
        QCOMPARE(done.status, 0);
        COMPARE_TEXT(linesOf(graphFrom(done.out))[0], "mm_0 = aten.mm.default(x_0, w)");
    }

    void applyVerifiesEachStep() {
        const std::string graph =
            forwardText(R"(x: "f32[8][1]cpu")",
                        {R"(m: "f32[8][1]cpu" = aten.mul.Tensor(x, 1.0))", "return (m,)"});
        QCOMPARE(fxlens({"apply", "-", "--pass", "remove_no_ops", "--verify"}, graph).status, 0);
        const std::string script = scratch_.path("alias.py");
        const Finished strict = fxlens(
            {"apply", "-", "--pass", "remove_no_ops", "--strict", "--reproducer", script}, graph);
        QCOMPARE(strict.status, 1);
        VERIFY_CONTAINS(strict.err, "now aliases the input x");
        VERIFY_CONTAINS(readFile(script, 1U << 20U), "def after(x):\n    return (x");
    }

    void verifyNamesTheFirstWrongStep() {
        const Finished done =
            fxlens({"verify", projectPath("tests/fixtures/recordings/broken.fxlens"), "--json"});
        QCOMPARE(done.status, 1);
        const Json report = Json::parse(done.out);
        const Json& wrong = report["steps"][report["first_wrong"].get<std::size_t>()];
        COMPARE_TEXT(wrong["verdict"].get<std::string>(), "differs");
        COMPARE_TEXT(wrong["pass"].get<std::string>(), "sum_other_axis");
        QCOMPARE(fxlens({"verify", projectPath("resources/samples/fusion_run.fxlens")}).status, 0);
    }

    void gemmsListsEveryProduct() {
        const std::string graph =
            forwardText("x: 'bf16[s0, 32]', w: 'bf16[32, 128]', q: 'i8[32, 32]'",
                        {"mm: 'bf16[s0, 128]' = aten.mm.default(x, w)",
                         "y: 'bf16[s0, 128]' = aten.relu.default(mm)",
                         "whole: 'i32[32, 32]' = aten._int_mm.default(q, q)", "return (y, whole)"});
        const Json gemms = Json::parse(fxlens({"gemms", "-", "--json"}, graph).out)["gemms"];
        COMPARE_TEXT(gemms[0]["region"].dump(), R"(["mm","y"])");
        COMPARE_TEXT(gemms[0]["sizes"].dump(), R"({"batch":1,"m":"s0","n":128,"k":32})");
        QVERIFY(gemms[0]["bytes_saved"].is_null());
        VERIFY_CONTAINS(gemms[1]["stops"].get<std::string>(),
                        "No kernel here computes aten._int_mm");
        VERIFY_CONTAINS(fxlens({"gemms", "-", "--sizes", "s0=4000"}, graph).out, "saves 1.95 MiB");
        VERIFY_CONTAINS(fxlens({"gemms", "-", "--sizes", "s0=8", "--as-pytorch", "mm"}, graph).out,
                        "aten.relu.default(acc)");
        QCOMPARE(fxlens({"gemms", "-", "--as-pytorch", "whole"}, graph).status, 2);
    }

    void gemmsOfARecordingAreThoseThatInductorCompiled() {
        const std::string run = projectPath("resources/samples/fusion_run.fxlens");
        const Finished chosen = fxlens({"gemms", run});
        VERIFY_CONTAINS(chosen.err, "graph 1 (inference)");
        COMPARE_TEXT(chosen.out, fxlens({"gemms", run, "--graph", "1"}).out);
        QVERIFY(chosen.out != fxlens({"gemms", run, "--graph", "0"}).out);
    }

    void theWorkerTakesWhatFusingPrints() {
        const Finished fused =
            fxlens({"apply", samplePath("block_forward"), "--pass", "fuse_flex_gemm"});
        VERIFY_CONTAINS(fused.out, "higher_order.flex_gemm(torch.ops.aten.addmm.default");
        COMPARE_TEXT(fxlens({"apply", "-", "--pass", "fuse_flex_gemm"}, fused.out).out, fused.out);
        // It reads every node before it looks for a GPU.
        QCOMPARE(runProgram("fxlens-gpu", {"profile", "-"}, fused.out).status, 3);
    }

    void onlyTheSortTakesAGraphOutOfOrder() {
        const Finished refused = fxlens({"apply", "-", "--pass", "pointless_view"}, outOfOrder());
        QCOMPARE(refused.status, 2);
        QVERIFY2(refused.err.starts_with("-:3: "), refused.err.c_str());
        const Finished sorted =
            fxlens({"apply", "-", "--pass", "stable_topological_sort"}, outOfOrder());
        COMPARE_TEXT(linesOf(graphFrom(sorted.out))[0], "a = aten.abs.default(x)");
    }

    void renderWritesEachFormatWithoutADisplay() {
        const auto rendered = [this](const std::string& name) {
            const std::string path = scratch_.path(name);
            const int status = fxlens({"render", samplePath("block_forward"), "-o", path}).status;
            return status == 0 ? readFile(path, 1 << 26) : "";
        };
        QVERIFY(QImage::fromData(QByteArray::fromStdString(rendered("a.png"))).height() > 500);
        QVERIFY(rendered("a.pdf").starts_with("%PDF"));
        QVERIFY(rendered("a.dot").starts_with("digraph"));
        QVERIFY(Json::parse(rendered("a.json"))["nodes"].size() > 10);
        QXmlStreamReader svg(QByteArray::fromStdString(rendered("a.svg")));
        QString text;
        while (!svg.atEnd())
            if (svg.readNext() == QXmlStreamReader::Characters) text += svg.text();
        QVERIFY(!svg.hasError());
        QVERIFY(text.contains("permute"));
    }

    void badUsageExitsWithTwoAndACause_data() {
        QTest::addColumn<QString>("words");
        QTest::addColumn<QString>("cause");
        QTest::newRow("no file") << "print absent.txt" << "absent.txt:1: ";
        QTest::newRow("no graph") << "print - --graph 3" << "there is no graph 3";
        QTest::newRow("no pass") << "apply - --pass shiny" << "pointless_view";
        QTest::newRow("no format") << "render - -o out.gif" << ".svg";
        QTest::newRow("no folder") << "render - -o absent/out.json" << "absent/out.json";
        QTest::newRow("no flag") << "list - --loud" << "--loud";
        QTest::newRow("no display") << "graph.txt" << "no display";
    }

    void badUsageExitsWithTwoAndACause() {
        QFETCH(QString, words);
        QFETCH(QString, cause);
        Lines arguments;
        for (const QString& word : words.split(' ')) arguments.push_back(word.toStdString());
        const Finished done = fxlens(arguments, layeredGraphText(1));
        QCOMPARE(done.status, 2);
        VERIFY_CONTAINS(done.err, cause.toStdString());
        COMPARE_TEXT(done.out, "");
    }

    void profilingWithoutAGpuExitsWithThree() {
        const Finished done = runProgram("fxlens-gpu", {"profile", samplePath("mlp_flex_gemm")});
        QCOMPARE(done.status, 3);
        VERIFY_CONTAINS(done.err, "NVIDIA driver");
    }

    void aRefusedNodeLeavesTheOtherItsKernel() {
        std::string text = projectText("resources/samples/mlp_flex_gemm.txt");
        text.replace(text.find("aten.tanh"), 9, "mylib.odd");
        const Finished done = runProgram("fxlens-gpu", {"compile", "-"}, text);
        if (done.status == 3) QSKIP("it needs the CUDA toolkit");
        QCOMPARE(done.status, 2);
        VERIFY_CONTAINS(done.err, "mylib.odd");
        QVERIFY2(done.out.starts_with("flex_gemm_1: "), done.out.c_str());
    }

    void compilingNeedsNoGpu() {
        const Finished done = runProgram(
            "fxlens-gpu", {"compile", samplePath("mlp_flex_gemm"), "--arch", "sm_90a", "--json"});
        if (done.status == 3) QSKIP("it needs the CUDA toolkit");
        const Json kernels = Json::parse(done.out)["kernels"];
        QCOMPARE(kernels.size(), 2U);
        for (const Json& kernel : kernels) {
            QVERIFY(kernel["registers"] > 0);
            QCOMPARE(kernel["spill_bytes"].get<int>(), 0);
        }
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::CommandLineTest)
#include "CommandLineTest.moc"
