#include <fmt/format.h>

#include "core/base/Json.h"
#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/recording/RunVerdicts.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

constexpr std::string_view kCustom = "torch.ops.shop.negate.default";
constexpr std::string_view kChecking = "{\"type\":\"checking\"}\n";

/// `neg(x)` in one graph, whose steps each give that node another operator.
std::string recordingOf(const std::vector<std::string_view>& targets, bool builtin = false) {
    std::string text = R"({"type":"fxlens","version":1,"kind":"recording"}
{"type":"shared","tensors":[{"dtype":"float32","shape":[4],"stride":[1],"offset":0,"device":"cpu"}]}
{"type":"graph","id":0,"name":"inference","subgraphs":[{"id":0,"name":"G","nodes":[[0,"x","placeholder","x",[],[],{"tensor":0},null],[1,"neg","call_function","torch.ops.aten.neg.default",[{"n":0}],[],{"tensor":0},null],[2,"output","output","output",[{"tuple":[{"n":1}]}],[],null,null]]}]}
)";
    text += fmt::format(R"({{"type":"pass","id":0,"graph":0,"name":"swap","builtin":{}}})"
                        "\n",
                        builtin);
    for (const std::string_view target : targets)
        text += fmt::format(
            R"({{"type":"step","graph":0,"in":0,"pass":"swap","rule":"to_other","edits":[["call",1,"call_function","{}",[{{"n":0}}],[]]]}})"
            "\n",
            target);
    return text + "{\"type\":\"end\",\"pass\":0,\"seconds\":0}\n";
}

std::string check(std::string_view stage, std::string_view verdict, std::string_view more = "") {
    return fmt::format(
        R"({{"type":"check","graph":0,"stage":"{}","verdict":"{}","message":"So."{}}})"
        "\n",
        stage, verdict, more);
}

std::string checked(const std::string& recording, const std::string& records) {
    return recording + std::string(kChecking) + records;
}

constexpr std::string_view kKernels =
    R"j({"type":"kernel","graph":0,"id":0,"name":"cpp_fused_neg_0","nodes":[1],"source":"void kernel()"}
{"type":"kernel","graph":0,"id":1,"name":"extern_kernels.mm","nodes":[]}
{"type":"times","graph":0,"device":"CPU","runs":9,"us":[1.5,null]}
)j";

}  // namespace

/// What the commands make of the records of a checked run.
class CheckedRunTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    Finished run(const std::string& command, const std::string& recording,
                 const Lines& flags = {}) {
        Lines words{command, scratch_.write("run.fxlens", recording)};
        words.insert(words.end(), flags.begin(), flags.end());
        return runProgram("fxlens", words);
    }

    /// "STATUS VERDICT EVIDENCE", of the last step.
    std::string answerTo(const std::string& recording) {
        const Finished done = run("verify", recording, {"--json"});
        const Json step = Json::parse(done.out)["steps"].back();
        return fmt::format("{} {} {}", done.status, step["verdict"].get<std::string>(),
                           step["evidence"].get<std::string>());
    }

private slots:
    void withoutTheCheckItIsAdvised() {
        COMPARE_TEXT(answerTo(recordingOf({kCustom})), "4 not_checked reference");
        VERIFY_CONTAINS(run("verify", recordingOf({kCustom})).out, "Record with --check ");
        QVERIFY(Json::parse(run("verify", recordingOf({}), {"--json"}).out)["run"].is_null());
    }

    void theRunJudgesWhatTheReferenceCannot() {
        const std::string custom = recordingOf({kCustom}), step = R"(,"steps":[1,1])";
        COMPARE_TEXT(answerTo(checked(custom, check("pass", "rounding", step))), "0 rounding run");
        COMPARE_TEXT(answerTo(checked(custom, check("pass", "differs", step))), "1 differs run");
        COMPARE_TEXT(answerTo(checked(custom, check("pass", "not_checked", step))),
                     "4 not_checked reference");
    }

    void aFaultOnOtherInputsStandsUnlessWeightsChanged() {
        const std::vector<std::string_view> wrong{"torch.ops.aten.abs.default"};
        const std::string equal = check("pass", "equal", R"(,"steps":[1,1])");
        COMPARE_TEXT(answerTo(checked(recordingOf(wrong), equal)), "1 differs reference");
        COMPARE_TEXT(answerTo(checked(recordingOf(wrong, true), equal)), "0 caveat reference");
        COMPARE_TEXT(answerTo(checked(recordingOf(wrong),
                                      check("pass", "equal", R"(,"steps":[1,1],"weights":true)"))),
                     "0 equal run");
    }

    void theEarliestStageIsTheFirstWrongOne() {
        const std::string codegen = check(
            "codegen", "differs",
            R"j(,"nodes":[1],"names":["neg"],"operators":["aten.neg.default"],"kernel":0,"reproducer":"print(1)")j");
        const std::string late = checked(recordingOf({}), std::string(kKernels) + codegen);
        const std::string script = scratch_.write("fault.py", "");
        const Finished done = run("verify", late, {"--json", "--reproducer", script});
        QCOMPARE(done.status, 1);
        const Json wrong = Json::parse(done.out)["run"]["first_wrong"];
        COMPARE_TEXT(fmt::format("{} {} {} {}", wrong["stage"].dump(), wrong["step"].dump(),
                                 wrong["nodes"].dump(), wrong["kernel"].dump()),
                     R"("codegen" null ["neg"] "cpp_fused_neg_0")");
        COMPARE_TEXT(readFile(script, SIZE_MAX), "print(1)");
        VERIFY_CONTAINS(run("verify", late).out, "`--reproducer FILE.py` writes");
        const std::string another = scratch_.write("another.py", "");
        QCOMPARE(run("verify", late, {"--reproducer", another}).out.find("--reproducer"),
                 std::string::npos);

        const std::string step = check("pass", "differs", R"(,"steps":[1,1])");
        const std::string both =
            checked(recordingOf({kCustom}), check("codegen", "differs") + step);
        VERIFY_CONTAINS(run("verify", both).out, "(inference), at step 1 (swap: to_other");
        VERIFY_CONTAINS(run("verify", both + check("aot", "differs")).out, "(inference), in aot");
    }

    void whatTheRunLeftOutIsSaid() {
        const std::string none = recordingOf({});
        const Finished failed = run("verify", checked(none, check("codegen", "not_checked")));
        QCOMPARE(failed.status, 4);
        VERIFY_CONTAINS(failed.out, "Not looked at: codegen");
        const std::string partly = checked(none, check("aot", "equal", R"(,"omitted":"Not y.")"));
        QCOMPARE(run("verify", partly).status, 0);
        VERIFY_CONTAINS(run("verify", partly).out, "aot: Not y.");
        QCOMPARE(run("verify", partly, {"--strict"}).status, 4);
        const Finished idle = run("verify", checked(none, std::string(kKernels)));
        QCOMPARE(idle.status, 4);
        VERIFY_CONTAINS(idle.out, "never called");
    }

    void kernelsAreListed() {
        const std::string recording = recordingOf({}) + std::string(kKernels);
        COMPARE_TEXT(
            Json::parse(run("kernels", recording, {"--json"}).out)["kernels"].dump(),
            R"j([{"graph":0,"name":"cpp_fused_neg_0","nodes":["neg"],"source":"void kernel()","us":1.5,"device":"CPU"},)j"
            R"j({"graph":0,"name":"extern_kernels.mm","nodes":[],"source":null,"us":null,"device":null}])j");
        VERIFY_CONTAINS(run("kernels", recording).out, "1.5 us  cpp_fused_neg_0  neg");
        VERIFY_CONTAINS(run("kernels", recording, {"--source"}).out, "void kernel()");
    }

    void aWorkspaceKeepsTheFindings() {
        const std::string values =
            R"({"type":"values","graph":0,"after":0,"nodes":[[1,-1,2,0.5,0,0,null]]}
{"type":"values","graph":0,"after":2,"nodes":[[0,0,1,0.5,0,0,0],[1,null,null,null,4,0,0.25]]}
)";
        Document document;
        document.add(OpenFile(openAnyBytes(
            "run.fxlens", checked(recordingOf({kCustom, kCustom}),
                                  std::string(kKernels) + values + check("aot", "equal")))));
        const GraphFile saved = openAnyBytes("work.fxlens", WorkspaceCopy(document).text());
        const RecordedGraph& graph = *saved.graphs.at(0).recorded;
        QCOMPARE(stageVerdictsOf(graph).size(), 1U);
        QCOMPARE(graph.run.kernelsOf(NodeId{1}), std::vector<std::size_t>{0});
        QCOMPARE(graph.run.valueOf(NodeId{1}, StepId{1})->max, 2);
        QCOMPARE(graph.run.valueOf(NodeId{1}, StepId{2})->nans, 4U);
        QCOMPARE(graph.run.valueOf(NodeId{0}, StepId{0})->mean, 0.5);
        QVERIFY(!graph.run.valueOf(NodeId{2}, StepId{2}));
    }

    void aDamagedFindingIsRefusedWithItsLine() {
        for (const std::string& record :
             {check("linking", "equal"), check("aot", "fine"),
              check("pass", "equal", R"(,"steps":[1,2])"), check("aot", "equal", R"(,"nodes":[9])"),
              std::string(R"({"type":"times","graph":0,"us":[1]})"
                          "\n")}) {
            const Finished done = run("verify", checked(recordingOf({kCustom}), record));
            QCOMPARE(done.status, 2);
            VERIFY_CONTAINS(done.err, "run.fxlens:8: ");
        }
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::CheckedRunTest)
#include "CheckedRunTest.moc"
