#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <random>

#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/document/edit/HandEdits.h"
#include "core/document/inspect/StepDiff.h"
#include "core/document/inspect/Timeline.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/recording/Replay.h"
#include "core/rewrite/passes/Passes.h"
#include "core/verify/StaleSteps.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

const std::string kRun = "resources/samples/fusion_run.fxlens";

std::string fixture(const std::string& name) {
    return "tests/fixtures/recordings/" + name + ".fxlens";
}
OpenFile opened(const std::string& path) { return OpenFile(openAnyFile(projectPath(path))); }
OpenFile openedText(const std::string& text) { return OpenFile(openAnyBytes("text", text)); }

/// A graph `neg(x)` on line 2, then these lines.
std::string tinyWith(const std::string& lines) {
    return "{\"type\":\"fxlens\",\"version\":1,\"kind\":\"recording\"}\n"
           "{\"type\":\"graph\",\"id\":0,\"subgraphs\":[{\"id\":0,\"name\":\"G\",\"nodes\":["
           "[0,\"x\",\"placeholder\",\"x\",[],[],null,null],"
           "[1,\"neg\",\"call_function\",\"neg\",[{\"n\":0}],[],null,null],"
           "[2,\"output\",\"output\",\"output\",[{\"n\":1}],[],null,null]]}]}\n" +
           lines;
}

std::string stepWith(const std::string& edits) {
    return "{\"type\":\"step\",\"graph\":0,\"edits\":[" + edits + "]}\n";
}

Lines outlineOf(const Timeline& timeline, std::size_t row = 0, const std::string& indent = {}) {
    Lines lines;
    for (const std::size_t child : timeline.rows()[row].children) {
        const TimelineRow& shown = timeline.rows()[child];
        lines.push_back(indent + timeline.labelOf(shown));
        if (shown.unfolded)
            std::ranges::copy(outlineOf(timeline, child, indent + " "), std::back_inserter(lines));
    }
    return lines;
}

/// A recording with a branch of the user's, and a graph with two branches and all else that is
/// kept.
void work(Document& document) {
    document.add(opened(kRun));
    document.apply();
    document.commit(changeCallByHand(document.stepper(), document.graph().find("relu"),
                                     "torch.ops.aten.tanh.default(mm)"));
    document.add(OpenFile(openAnyBytes("layers.txt", layeredGraphText(3))));
    document.setPipeline(parsePipeline("pointless_view"));
    document.skip();
    document.undo();
    document.apply();
    document.apply();
    document.undo();
    OpenGraph& graph = document.shown();
    const NodeId mm = document.graph().find("mm_0");
    document.toggle({Breakpoint::Kind::Node, "mm_0", mm});
    const gpu::Report report{.device = "Test card", .node = "mm_0", .fused = {12.5, 12, 13}};
    graph.profiles[mm] = std::make_shared<ProfileState>(
        ProfileState{.cuda = "// kernel", .report = report, .sweep = {{128, report}}});
    graph.toolState["test"] = "[1,2]";
    document.toolState()["test"] = "{\"a\":true}";
}

void verifyWork(const OpenFile& file) {
    QVERIFY(file.problems.empty());
    QCOMPARE(file.entries.size(), 3U);
    QCOMPARE(file.first, 2U);
    COMPARE_TEXT(file.entries[1].group, Lines{"fusion_run.fxlens", "compilation 0/0"});
    const Stepper& run = file.graphs[1]->stepper();
    QVERIFY(!run.source().chosenPasses());
    QCOMPARE(run.recorded()->steps, 3U);
    QCOMPARE(run.history().depth(run.history().current()), 2U);
    COMPARE_TEXT(run.graph()[run.graph().find("relu")].call.shortTarget(), "aten.tanh.default");
    COMPARE_TEXT(run.recorded()->misses.at(0).rule->name.text(), "squared_relu");

    const OpenGraph& graph = *file.graphs[2];
    const History& history = graph.history();
    QCOMPARE(history.size(), 4U);
    QVERIFY(history.step(history.children(StepId::Start).at(0)).cause.skipped);
    QCOMPARE(indexOf(history.current()), 2U);
    QCOMPARE(indexOf(history.redoTarget()), 3U);
    QCOMPARE(graph.stepper().pipeline().size(), 1U);
    COMPARE_TEXT(graph.stepper().pipeline()[0]->name.text(), "pointless_view");
    const NodeId mm = history.graph().find("mm_0");
    QCOMPARE(graph.stepper().breakpoints().at(0).node, mm);
    const ProfileState& profile = *graph.profiles.at(mm);
    QCOMPARE(profile.report.value_or(gpu::Report()).fused.median, 12.5);
    COMPARE_TEXT(profile.sweep.at(128).device, "Test card");
    COMPARE_TEXT(profile.cuda, "// kernel");
    COMPARE_TEXT(graph.toolState.at("test"), "[1,2]");
    COMPARE_TEXT(workspaceStateOf(file).value_or(ToolState()).at("test"), "{\"a\":true}");
}

QJsonArray listIn(const Finished& finished, const char* key) {
    return QJsonDocument::fromJson(QByteArray::fromStdString(finished.out))[key].toArray();
}

}  // namespace

class RecordingTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private slots:
    void theTimelineFoldsWhatChangedNothing() {
        Document document;
        document.add(opened(kRun));
        Lines lines = outlineOf(Timeline(document));
        std::erase_if(lines,
                      [](const std::string& line) { return line.ends_with("passes, no change"); });
        COMPARE_TEXT(
            lines,
            Lines{"Derived from pre_grad", "As first seen", "joint", "post_grad", " optimize",
                  "  activations", "   mul_3 · squared_relu", "   mul · squared_relu",
                  "   2 near misses", "    mul_2: extra_check · squared_relu",
                  "    mul_1: multiple_users · squared_relu", "  halve_by_multiplying"});
    }

    void replayPassesOverIdleFiringsButForABreakpoint() {
        Document document;
        document.add(opened(fixture("training")));
        document.show(document.files()[0].graphs[1]);
        document.goTo(StepId{3});
        document.apply();
        QCOMPARE(indexOf(document.history().current()), 7U);
        document.undo();
        QCOMPARE(indexOf(document.history().current()), 3U);
        document.redo();
        QCOMPARE(indexOf(document.history().current()), 7U);

        const Stepper& stepper = document.stepper();
        document.goTo(StepId::Start);
        document.toggle({Breakpoint::Kind::Rule, "pointless_view"});
        QVERIFY(!document.run({}, std::chrono::minutes(1)));
        QCOMPARE(indexOf(document.history().current()), 3U);
        QVERIFY(stepper.breakpointHit());
        QCOMPARE(document.history().size(), stepper.recorded()->steps + 1);
    }

    void theRulesOfTheMomentMissAsTheyDidInPyTorch() {
        Document document;
        document.add(opened(kRun));
        const Stepper& stepper = document.stepper();
        const auto whyNot = [&](const char* node) {
            const std::vector<Answer> answers = stepper.answersAt(stepper.graph().find(node), 1);
            if (answers.empty()) return std::string("no rule");
            const auto& near = answers[0].near;
            return near ? std::string(nameOf(near->miss.reason)) + ": " + near->miss.message
                        : "matches";
        };
        VERIFY_CONTAINS(whyNot("mul_3"), "matches");
        VERIFY_CONTAINS(whyNot("mul_2"), "extra_check: The check fills_a_warp");
        VERIFY_CONTAINS(whyNot("mul_1"), "multiple_users");
        document.goTo(StepId{3});
        VERIFY_CONTAINS(whyNot("mul_2"), "no rule");
    }

    void aNodeKnowsItsHistoryAndItsSource() {
        Document document;
        document.add(opened(kRun));
        const auto events = historyOfNode(document.history(), document.graph().find("relu"));
        QCOMPARE(events.size(), 1U);
        COMPARE_TEXT(events[0].what, "removed");
        QCOMPARE(indexOf(events[0].step), 2U);
        follow(document, sourcesOf(document, document.graph().find("relu")).at(0));
        COMPARE_TEXT(document.shownEntry().name, "pre_grad");
        COMPARE_TEXT(document.graph()[document.selection()].name, "positive");
    }

    void staleMetadataIsLaidAtTheStepThatLeftIt() {
        GraphFile broken = openAnyFile(projectPath(fixture("broken")));
        const auto found = StaleSteps(historyOf(broken.graphs[1])).find();
        QCOMPARE(found.size(), 1U);
        VERIFY_CONTAINS(found[0].second, "Stale shape: sum_1");
        for (GraphEntry& entry : openAnyFile(projectPath(fixture("training"))).graphs)
            QVERIFY(StaleSteps(historyOf(entry)).find().empty());
    }

    void aMoveAndANewTagShowInAStepsDiff() {
        Document document;
        document.add(openedText(
            tinyWith(R"({"type":"step","graph":0,"source":"p.py:1","edits":[["move",1,0],)"
                     R"(["origin",1,{"tags":"backend\t'npu'"}]]})")));
        const auto lines = diffOf(document.stepper(), *document.pending());
        VERIFY_CONTAINS(lines.at(0).code, "# before output");
        VERIFY_CONTAINS(lines.at(1).code, "# before x, backend: 'npu'");
    }

    void aRecordingOpensWhereverItIsCut() {
        const std::string text = projectText(fixture("broken"));
        const std::size_t graph = text.find('\n', text.find("{\"type\":\"graph\""));
        for (std::size_t size = graph; size < text.size(); size += 23) {
            Document document;
            document.add(openedText(text.substr(0, size)));
            QVERIFY(document.shownFile().problems.empty());
            QVERIFY(!outlineOf(Timeline(document)).empty());
            QVERIFY(openedText(WorkspaceCopy(document).text()).problems.empty());
        }
    }

    void readsAsPeopleSaveAndJoinThem() {
        const std::string text = projectText(kRun);
        const QByteArray windows =
            "\xEF\xBB\xBF" + QByteArray::fromStdString(text).replace("\n", "\r\n");
        QCOMPARE(openedText(windows.toStdString()).graphs[1]->stepper().recorded()->steps, 3U);
        const OpenFile both =
            openedText(tinyWith("{\"type\":\"st") + text + "{\"type\":\"new\"}\n");
        QCOMPARE(both.entries.size(), 3U);
        QVERIFY(both.problems.empty());
    }

    void damageIsNamedAndCostsOnlyWhatFollows_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* cause, const std::string& line) {
            QTest::newRow(cause) << shown(line) << QString(cause);
        };
        row("not a JSON object", "garbage\n");
        row("still has users", stepWith("[\"erase\",0]"));
        row("does not exist", stepWith("[\"erase\",77]"));
        row("is not an edit", stepWith("[\"explode\",1]"));
        row("malformed", stepWith("[\"move\"]"));
        row("expected an id", stepWith("[\"erase\",-1]"));
        row("no shared text 9", stepWith("[\"call\",1,9,9,[],[]]"));
        row("too large",
            stepWith("[\"insert\",0,null,[4000000000,\"a\",\"output\",\"a\",[],[],null,null]]"));
        row("id is too large", stepWith("[\"insert_subgraph\",4000000000,0,\"a\"]"));
        row("nests deeper", stepWith(std::string(100'000, '[') + std::string(100'000, ']')));
        row("no state 9", "{\"type\":\"step\",\"graph\":0,\"parent\":9,\"edits\":[]}\n");
    }

    void damageIsNamedAndCostsOnlyWhatFollows() {
        QFETCH(QString, line);
        QFETCH(QString, cause);
        const std::string good = stepWith("[\"input\",2,0,0]");
        const OpenFile file =
            openedText(tinyWith(good + line.toStdString() + good) + projectText(kRun));
        QCOMPARE(file.problems.size(), 1U);
        QCOMPARE(file.problems[0].line, 4);
        VERIFY_CONTAINS(file.problems[0].cause, cause.toStdString());
        QCOMPARE(file.entries[0].recorded->steps, 1U);
        QCOMPARE(file.entries.size(), 3U);
    }

    void randomDamageNeverGetsPastTheReader() {
        Document original;
        work(original);
        const std::string text = WorkspaceCopy(original).text();
        std::mt19937 random(1);
        int openedCount = 0;
        for (int round = 0; round < 300; ++round) {
            std::string damaged = text;
            for (int count = 0; count < 3; ++count) {
                const std::size_t at =
                    damaged.find_first_of("0123456789", random() % (text.size() - 500));
                if (at != std::string::npos) damaged[at] = static_cast<char>('0' + random() % 10);
            }
            Document document;
            const std::string error = errorOf([&] { document.add(openedText(damaged)); });
            if (document.isEmpty()) {
                QVERIFY2(toInteger(split(error, ':')[0]).has_value(), error.c_str());
                continue;
            }
            ++openedCount;
            for (const auto& graph : document.files()[0].graphs) {
                document.show(graph);
                QVERIFY(!outlineOf(Timeline(document)).empty());
                for (const StepId id : document.history().line()) document.goTo(id);
                QVERIFY(!printReadable(document.graph()).empty());
            }
        }
        QVERIFY(openedCount > 200);
    }

    void aFirstLineThatOnlyStartsLikeAHeaderIsRefused() {
        COMPARE_TEXT(errorOf([] { openedText(R"({"type":"fxlens","version":1,"type":"x"})"); }),
                     "1: the header is cut off or damaged");
    }

    void aMethodWithoutItsObjectIsRefused() {
        const std::string text = R"({"type":"fxlens","version":1}
{"type":"graph","id":0,"subgraphs":[{"id":0,"nodes":[[0,"t","call_method","t",[],[],null,null]]}]})";
        VERIFY_CONTAINS(errorOf([&] { openedText(text); }), "a method is called on nothing");
    }

    void aNewerVersionIsRefused() {
        VERIFY_CONTAINS(errorOf([] { openedText("{\"type\":\"fxlens\",\"version\":2}\n"); }),
                        "1: the file is of format version 2");
    }

    void aWorkspaceKeepsEverythingAndSavesAgain() {
        Document document;
        work(document);
        Document second;
        second.add(openedText(WorkspaceCopy(document).text()));
        verifyWork(second.shownFile());
        second.toolState() = document.toolState();
        const std::string again = WorkspaceCopy(second).text();
        verifyWork(openedText(again));
        Document third;
        third.add(openedText(again));
        third.toolState() = document.toolState();
        COMPARE_TEXT(WorkspaceCopy(third).text(), again);
        if (const char* path = std::getenv("REPLAY_FIXTURE"))
            writeFile(path, WorkspaceCopy(document).text());  // TEMP
    }

    void everyStateOfAnyGraphComesBack() {
        Document document;
        for (const char* name : {"block_joint", "router_dynamo", "mixer_export", "mlp_flex_gemm"})
            document.add(OpenFile(openAnyFile(samplePath(name))));
        document.add(OpenFile(openAnyBytes(
            "odd",
            forwardText(
                "x",
                {"a = aten.f.default(b, -0.0, float('inf'), 1e300, -9223372036854775807, "
                 "{'k': (None, True)}, slice(1, None, 2), 2j, d = device(type='cuda', index=0))",
                 "b = aten.neg.default(x)", "return [a]"}))));
        for (const OpenFile& file : document.files()) {
            document.show(file.graphs[0]);
            document.run({}, std::chrono::minutes(1));
            document.setPipeline(parsePipeline("fuse_flex_gemm"));
            document.run({}, std::chrono::minutes(1));
        }
        const OpenFile back = openedText(WorkspaceCopy(document).text());
        for (std::size_t at = 0; at < document.files().size(); ++at) {
            History before = document.files()[at].graphs[0]->history();
            History after = back.graphs.at(at)->stepper().history();
            QCOMPARE(after.size(), before.size());
            for (std::size_t state = 0; state < before.size(); ++state) {
                before.goTo(static_cast<StepId>(state));
                after.goTo(before.current());
                QVERIFY(after.step(after.current()).cause == before.step(before.current()).cause);
                COMPARE_TEXT(printReadable(after.graph()), printReadable(before.graph()));
                for (const NodeId id : before.graph().nodes())
                    QVERIFY(after.graph()[id] == before.graph()[id]);
            }
        }
    }

    void theCommandsListStepsAndMisses() {
        const QJsonArray steps =
            listIn(runProgram("fxlens", {"steps", projectPath(kRun), "--json"}), "steps");
        QCOMPARE(steps.size(), 3);
        QCOMPARE(steps[0]["graph"].toInt(), 1);
        QCOMPARE(steps[0]["pass"].toString(), "activations");
        QCOMPARE(steps[0]["pattern"].toString(), "squared_relu");
        QCOMPARE(steps[0]["removed"].toArray(), (QJsonArray{"relu_3", "mul_3"}));
        QVERIFY(steps[2]["pattern"].isNull());
        const QJsonArray misses =
            listIn(runProgram("fxlens", {"misses", projectPath(kRun), "--json"}), "misses");
        QCOMPARE(misses[0]["reason"].toString(), "extra_check");
        QCOMPARE(misses[1]["anchor"].toString(), "mul_1");
        QCOMPARE(misses[1]["node"].toString(), "relu_1");

        const auto print = [](const char* step) {
            return runProgram("fxlens",
                              {"print", projectPath(kRun), "--graph", "1", "--step", step});
        };
        QVERIFY(!contains(print("0").out, "clamp_min"));
        VERIFY_CONTAINS(print("1").out, "clamp_min");
        VERIFY_CONTAINS(print("4").err, "there is no step 4: the graph has 3 steps");
        QCOMPARE(runProgram("fxlens", {"steps", samplePath("block_joint")}).status, 2);
        const std::string damaged =
            scratch_.write("bad.fxlens", tinyWith(stepWith("[\"erase\",0]")));
        const Finished refused = runProgram("fxlens", {"steps", damaged});
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.err, damaged + ":3: ");
    }

    void diffCountsEachRulesFirings() {
        const Finished differing =
            runProgram("fxlens", {"diff", projectPath(kRun), projectPath(fixture("rule_off"))});
        QCOMPARE(differing.status, 1);
        VERIFY_CONTAINS(differing.out, "squared_relu: 2 -> 0");
        QCOMPARE(runProgram("fxlens", {"diff", projectPath(kRun), projectPath(kRun)}).status, 0);
        const Finished missing = runProgram("fxlens", {"diff", projectPath(kRun), "/no/such"});
        QCOMPARE(missing.status, 2);
        VERIFY_CONTAINS(missing.err, "/no/such:1: ");
    }

    void recordPassesOnWordsAndStatus() {
        qputenv("XDG_CACHE_HOME", scratch_.path("cache").c_str());
        const std::string out = scratch_.path("out.fxlens");
        const Finished finished = runProgram(
            "fxlens", {"record", "-o", out, "--", "python3", "-c",
                       "import sys; print(sys.argv[1:]); sys.exit(7)", "[1,2]", "", "--", "-o"});
        QCOMPARE(finished.status, 7);
        COMPARE_TEXT(finished.out, "['[1,2]', '', '--', '-o']\n");
        VERIFY_CONTAINS(errorOf([&] { openAnyFile(out); }), "no FX graph here");
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::RecordingTest)
#include "RecordingTest.moc"
