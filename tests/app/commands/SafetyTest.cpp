#include <filesystem>

#include "core/base/HomeFolder.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/recording/PublicCommand.h"
#include "core/recording/PythonServer.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

namespace fs = std::filesystem;

Finished fxlens(const Lines& arguments) { return runProgram("fxlens", arguments); }

std::string textOf(const std::string& path) { return readFile(path, SIZE_MAX); }

std::string replaced(std::string text, std::string_view old, std::string_view with) {
    return text.replace(text.find(old), old.size(), with);
}

std::string broken() { return projectText("tests/fixtures/recordings/broken.fxlens"); }

/// Its one step calls an operator that nothing can evaluate.
std::string withUnknownOperator() {
    return replaced(broken(), R"(["call",1,11,12,[{"n":0},[0]],[]])",
                    R"(["call",1,11,"torch.ops.shop.total.default",[{"n":0}],[]])");
}

std::string workspaceOf(const std::string& recording) {
    Document document;
    document.add(OpenFile(openAnyBytes("run.fxlens", recording)));
    return WorkspaceCopy(document).text();
}

}  // namespace

/// Commands destroy no file, pass on no secret, and do not call an incomplete answer right.
class SafetyTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string graph_ = scratch_.write(
        "graph.txt",
        forwardText(R"(x: "f32[8][1]cpu")",
                    {R"(m: "f32[8][1]cpu" = aten.mul.Tensor(x, 1.0))", "return (m,)"}));

    Finished verify(const std::string& recording, const Lines& flags = {}) {
        Lines words{"verify", scratch_.write("verified.fxlens", recording)};
        words.insert(words.end(), flags.begin(), flags.end());
        return fxlens(words);
    }

private slots:
    void anOutputReplacesOnlyItsOwnKindAndKeepsItsMode() {
        const Lines render{"render", graph_, "-o"};
        const std::vector<std::pair<std::string, Lines>> commands{
            {"a.png", render},
            {"a.svg", render},
            {"a.pdf", render},
            {"a.dot", render},
            {"a.json", render},
            {"a.html", {"export", graph_, "--pass", "remove_no_ops", "-o"}},
            {"a.py", {"apply", graph_, "--pass", "remove_no_ops", "--strict", "--reproducer"}}};
        for (auto [name, words] : commands) {
            const std::string path = scratch_.write(name, "a week of work");
            words.push_back(path);
            const Finished refused = fxlens(words);
            QCOMPARE(refused.status, 2);
            VERIFY_CONTAINS(refused.err, name + ": it is not ");
            COMPARE_TEXT(textOf(path), "a week of work");

            writeFile(path, "");
            const auto mode = fs::perms::owner_read | fs::perms::owner_write;
            fs::permissions(path, mode);
            for (int run = 0; run < 2; ++run) QVERIFY2(fxlens(words).status < 2, name.c_str());
            QVERIFY(fs::file_size(path) > 0 && fs::status(path).permissions() == mode);
        }
    }

    void anInputIsNoOutputByAnyName() {
        fs::create_directory(scratch_.path("dumps"));
        const std::string dot =
            scratch_.write("dumps/d.dot", projectText("tests/fixtures/formats/gate.dot"));
        fs::create_symlink(dot, scratch_.path("soft.dot"));
        fs::create_hard_link(dot, scratch_.path("hard.dot"));
        for (const std::string& input : {dot, scratch_.path("dumps")})
            for (const char* output : {"dumps/../dumps/d.dot", "soft.dot", "hard.dot"})
                VERIFY_CONTAINS(fxlens({"render", input, "-o", scratch_.path(output)}).err,
                                "one of the command's inputs");
        const std::string rules = scratch_.write("rules.py", "");
        VERIFY_CONTAINS(fxlens({"apply", graph_, "--patterns", rules, "--reproducer", rules}).err,
                        "one of the command's inputs");
    }

    void theWorkerSparesWeights() {
        const std::string weights = scratch_.write("model.safetensors", R"(12345678{"w":{}})");
        const Finished done = runProgram(
            "fxlens-gpu", {"profile", samplePath("mlp_flex_gemm"), "--outputs", weights});
        QCOMPARE(done.status, 2);
        VERIFY_CONTAINS(done.err, "not a file of results");
    }

    void theWindowRecordsOnlyOverARecording() {
        const RecordRequest request{.command = {"python", "t.py", "--from=old.fxlens"},
                                    .directory = scratch_.path("")};
        const auto refusalOf = [&](const std::string& name, const std::string& content) {
            return errorOf([&] {
                writeRecording(outputFor(request, scratch_.write(name, content)),
                               R"({"type":"fxlens"})");
            });
        };
        VERIFY_CONTAINS(refusalOf("notes", "mine"), "not a recording");
        VERIFY_CONTAINS(refusalOf("saved.fxlens", workspaceOf(broken())), "a workspace");
        VERIFY_CONTAINS(refusalOf("old.fxlens", broken()), "inputs");
        VERIFY_CONTAINS(refusalOf("good.fxlens", broken()), "the earlier recording is kept");
        writeRecording(outputFor(request, scratch_.path("good.fxlens")), withUnknownOperator());
        VERIFY_CONTAINS(textOf(scratch_.path("good.fxlens")), "shop.total");
    }

    void aCommandKeepsOnlyItsNames() {
        const std::string cases = projectText("tests/fixtures/recordings/commands.jsonl");
        for (const std::string_view line : split(trimmed(cases), '\n')) {
            const Json pair = Json::parse(line);
            COMPARE_TEXT(publicCommand(pair[0].get<Command>()), pair[1].get<Command>());
        }
        const std::string saved = workspaceOf(replaced(broken(), R"("broken"])", R"("s3cret"])"));
        VERIFY_CONTAINS(saved, R"("command":["python","make_recordings.py"])");
        QVERIFY(!contains(saved, "s3cret"));
    }

    void aPageShowsNoHomeFolder() {
        COMPARE_TEXT(withoutHomeFolders("at /home/ada/m.py:3, '/mnt/Users/ada' /usr/lib a/home/b"),
                     "at ~/m.py:3, '~' /usr/lib a/home/b");
        std::string run = replaced(broken(), R"(make_recordings.py:46","edits)",
                                   R"(/nfs/ada/passes.py:46","reason":"See /home/ada/x","edits)");
        for (const char* frame = R"(make_recordings.py\", line 54)"; contains(run, frame);)
            run = replaced(run, frame, R"(/nfs/ada/model.py\", line 54)");
        const std::string page = scratch_.path("steps.html");
        QCOMPARE(fxlens({"export", scratch_.write("run.fxlens", run), "-o", page}).status, 0);
        for (const char* shown : {"passes.py:46", "model.py:54", "See ~/x"})
            VERIFY_CONTAINS(textOf(page), shown);
        QVERIFY(!contains(textOf(page), "/ada"));
    }

    void aReproducerShowsNoHomeFolder() {
        const std::string run =
            replaced(projectText("tests/fixtures/recordings/checked.fxlens"), R"("reproducer":")",
                     R"("reproducer":"# /home/ada/m.py\n)");
        const std::string script = scratch_.path("fault.py");
        QCOMPARE(
            fxlens({"verify", scratch_.write("run.fxlens", run), "--reproducer", script}).status,
            1);
        VERIFY_CONTAINS(textOf(script), "# ~/m.py");
        QVERIFY(!contains(textOf(script), "/ada"));
    }

    void aRecordingThatIsCutOffIsInconclusive() {
        const std::string whole = broken();
        const std::string before = whole.substr(0, whole.find(R"({"type":"pass","id":17)"));
        const std::string closing = replaced(before, R"("kind")", R"("closes":true,"kind")");
        const std::string header = R"({"type":"fxlens","version":1,"kind":"recording"})";
        const std::size_t step = whole.find(R"({"type":"step")");
        for (const std::string& cut :
             {whole.substr(0, step + 30), whole.substr(0, step), before + "{\"ty", closing,
              before + header + "\n{\"type\":\"exit\",\"signal\":9}\n"})
            for (const std::string& text : {cut, workspaceOf(cut)}) {
                const Finished done = verify(text);
                QCOMPARE(done.status, 4);
                VERIFY_CONTAINS(done.out, "incomplete: the recording is cut off");
            }
        QCOMPARE(verify(closing, {"--allow-unchecked"}).status, 0);
        QCOMPARE(verify(closing + "{\"type\":\"close\"}\n").status, 0);
        QCOMPARE(verify(whole.substr(0, whole.size() - 5)).status, 1);
    }

    void anUncheckedStepIsInconclusiveIfItIsTheUsers() {
        const Finished own = verify(withUnknownOperator(), {"--json"});
        QCOMPARE(own.status, 4);
        COMPARE_TEXT(Json::parse(own.out)["incomplete"].dump(),
                     R"(["1 step of your own could not be checked"])");
        QCOMPARE(verify(withUnknownOperator(), {"--allow-unchecked"}).status, 0);

        const std::string builtin = replaced(withUnknownOperator(), R"("name":"sum_other_axis")",
                                             R"("name":"sum_other_axis","builtin":true)");
        const Finished done = verify(builtin);
        QCOMPARE(done.status, 0);
        VERIFY_CONTAINS(done.out, "Not looked at: dynamo (tracing), aot");
        QCOMPARE(verify(builtin, {"--strict"}).status, 4);
    }

    void droppedMissesAreCounted() {
        const std::string path = scratch_.write(
            "dropped.fxlens", replaced(broken(), R"("pass":17,)", R"("pass":17,"omitted":40,)"));
        VERIFY_CONTAINS(fxlens({"misses", path}).out, "dropped 40 more");
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::SafetyTest)
#include "SafetyTest.moc"
