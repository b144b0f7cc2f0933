#include <fmt/format.h>

#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/document/profile/ModelProfile.h"
#include "core/document/profile/ModelRun.h"
#include "core/document/services/GemmTimer.h"
#include "core/ops/FlexGemm.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "tests/support/StandIns.h"

namespace fxlens::test {
namespace {

/// Each line is `name = call`, and gives a matrix like the inputs x, w and v.
std::string matricesText(const Lines& calls, const std::string& results) {
    const std::string matrix = R"(: "bf16[512, 512][512, 1]cuda:0")";
    Lines lines;
    for (std::string call : calls) lines.push_back(call.insert(call.find(' '), matrix));
    lines.push_back("return (" + results + ",)");
    return forwardText(fmt::format("x{0}, w{0}, v{0}", matrix), lines);
}

std::string twoRegions() {
    return matricesText({"a = aten.mm.default(x, w)", "relu = aten.relu.default(a)",
                         "b = aten.mm.default(w, v)", "tanh = aten.tanh.default(b)"},
                        "relu, tanh");
}

/// A softmax needs whole rows, so its end stays Inductor's.
std::string regionAndRest() {
    const std::string rows = R"(: "bf16[512, 1][1, 1]cuda:0")";
    std::string text = matricesText({"a = aten.mm.default(x, w)", "sum = aten.add.Tensor(a, v)",
                                     "scaled = aten.div.Tensor(sum, top)"},
                                    "sum, scaled");
    return text.insert(text.find("scaled"),
                       "top" + rows + " = torch.ops.aten.amax.default(sum, [-1], True)\n        ");
}

struct Kernel {
    Lines nodes;
    double microseconds;
};

ModelGemms withRecorded(const std::string& text, const std::vector<Kernel>& kernels,
                        const Bindings& sizes = {}) {
    const Graph graph = graphFrom(text);
    RecordedGraph recorded{History(graph)};
    recorded.run.timedOn = "Card";
    for (const Kernel& kernel : kernels) {
        RecordedKernel& added = recorded.run.kernels.emplace_back(
            RecordedKernel{.name = joined(kernel.nodes, "_"), .microseconds = kernel.microseconds});
        for (const std::string& name : kernel.nodes) added.nodes.push_back(graph.find(name));
        if (!isGemm(graph[added.nodes[0]].call)) added.source = "generated";
    }
    return modelGemmsOf(graph, StepId::Start, &recorded, sizes);
}

gpu::Report reportOf(double fused, const std::string& device = "Card") {
    return {.device = device, .fused = {fused}, .unfused = {50}, .gemm = {9}};
}

}  // namespace

class ModelProfileTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::unique_ptr<Document> document_;
    GemmTimer::Status status_;
    int scripts_ = 0;

    Command program(const std::string& script) {
        return {"sh", scratch_.write(std::to_string(++scripts_), script)};
    }

    ModelProfile profileAll(const std::string& text, const ModelGemms& found,
                            const std::string& worker, const std::string& python = {}) {
        document_ = std::make_unique<Document>();
        document_->add(OpenFile(openAnyBytes("text", text)));
        const auto model = std::make_shared<const ModelGemms>(found);
        GemmTimer().perform(
            planAll(document_->shownGraph(), model),
            {program(worker), python.empty() ? Command() : program(python)},
            [this](const GemmTimer::Status& status, const std::function<void()>& record) {
                status_ = status;
                if (record) record();
            },
            {});
        return modelProfileOf(*model, document_->shown());
    }

    ModelProfile profileAll(const std::string& text, const std::string& worker,
                            const std::string& python = {}) {
        return profileAll(text, modelGemmsOf(graphFrom(text), StepId::Start, nullptr, {}), worker,
                          python);
    }

private slots:
    void aPrintedGraphsLayersComeFromItsSourceLines() {
        const auto layersOf = [](const std::string& code) {
            std::string text =
                matricesText({"a = aten.mm.default(x, w)", "b = aten.mm.default(x, v)",
                              "c = aten.mm.default(a, b)"},
                             "c");
            text.insert(text.find("a: "),
                        "# File: m.py:3 in forward, code: " + code + "\n        ");
            return joined(modelGemmsOf(graphFrom(text), StepId::Start, nullptr, {}).gemms, " ",
                          &ModelGemm::module);
        };
        COMPARE_TEXT(layersOf("y = self.down(self.act_fn(self.gate(x)) * self.up(x))"),
                     "gate up down");
        COMPARE_TEXT(layersOf("y = self.dropout(self.attn.qkv(x)).view(-1)"),
                     "attn.qkv attn.qkv attn.qkv");
        COMPARE_TEXT(layersOf("y = self.k(x) @ self.q(x)"), "  ");
    }

    void theHeadlineTakesTheFastestOtherWay() {
        gpu::Report report = reportOf(10);
        Baselines baselines;
        COMPARE_TEXT(headlineOf(report, baselines),
                     "Fused is 5.00 times as fast as cuBLASLt + epilogue kernel. The baseline is "
                     "fxlens's own, as PyTorch was not timed.");
        baselines.pyTorch.compiled = {30};
        COMPARE_TEXT(headlineOf(report, baselines),
                     "Fused is 3.00 times as fast as torch.compile, the fastest of 2 other ways.");
        baselines.pyTorch.compiled = {90, 20, 200};
        VERIFY_CONTAINS(headlineOf(report, baselines), "2.00 times as fast as torch.compile");
        VERIFY_CONTAINS(headlineOf(report, baselines), "varied widely");
        baselines.pyTorch.compiled = {30};
        report.libraryEpilogue = "ReLU";
        report.library = {8};
        VERIFY_CONTAINS(headlineOf(report, baselines), "0.80 times as fast as cuBLASLt's own ReLU");
        QCOMPARE(todaysWay(report, baselines).timing.median, 30.0);
    }

    void pyTorchIsGivenTheGraphsOwnNodes() {
        const Graph graph = graphFrom(
            matricesText({"gate = aten.mm.default(x, w)", "up = aten.mm.default(x, v)",
                          "act = aten.relu.default(gate)", "out = aten.mul.Tensor(act, up)"},
                         "out"));
        const ModelGemms model = modelGemmsOf(graph, StepId::Start, nullptr, {});
        QCOMPARE(model.ownerOf(graph.find("up")), model.gemms.data());
        const BaselineGraphs baseline = baselineGraphsOf(model, model.gemms[0]);
        COMPARE_TEXT(
            linesOf(baseline.whole),
            Lines{"n3 = aten.mm.default(n0, n1)", "n4 = aten.mm.default(n0, n2)",
                  "n5 = aten.relu.default(n3)", "n6 = aten.mul.Tensor(n5, n4)", "return (n6,)"});
        QVERIFY(!baseline.rest);
    }

    void aTableThatInductorComputesForEachRowIsTimedSo() {
        const auto baselineWith = [](const std::string& results) {
            std::string text = matricesText(
                {"a = aten.mm.default(x, w)", "turned = aten.mul.Tensor(a, cos)"}, results);
            const std::string row = R"(: "bf16[1, 512][512, 1]cuda:0" = torch.ops.aten.)";
            text.insert(text.find("turned"), "angles" + row +
                                                 "amax.default(v, [0], True)\n        " + "cos" +
                                                 row + "cos.default(angles)\n        ");
            const ModelGemms model = modelGemmsOf(graphFrom(text), StepId::Start, nullptr, {});
            return joined(linesOf(baselineGraphsOf(model, model.gemms[0]).whole), "\n");
        };
        VERIFY_CONTAINS(baselineWith("turned"), "aten.cos");
        QVERIFY(!contains(baselineWith("turned, cos"), "aten.cos"));
    }

    void workThatStaysIsTakenOffPyTorchsTime() {
        const ModelProfile profile =
            profileAll(regionAndRest(), standInWorker({reportOf(10)}),
                       standInPython({timingRecord(40), timingRecord(15)}));
        QCOMPARE(profile.rows.at(0).now.value(), 25.0);
        QCOMPARE(profile.savedMicroseconds.value(), 15.0);
        VERIFY_CONTAINS(profile.summary, "against PyTorch.");
    }

    void otherWorkOnTheCardIsNoSaving() {
        const std::string text =
            matricesText({"a = aten.mm.default(x, w)", "relu = aten.relu.default(a)"}, "relu");
        const auto profileWith = [&](const char* times) {
            const std::string record =
                fmt::format(R"({{"type":"timing","device":"Card","torch":"2",{}}})", times);
            return profileAll(text, standInWorker({reportOf(1000)}), standInPython({record}));
        };
        const ModelProfile shared = profileWith(R"("us":1650,"min_us":1120,"max_us":3450)");
        QCOMPARE(shared.savedMicroseconds.value(), 120.0);
        VERIFY_CONTAINS(shared.summary, "shared GPU");
        QCOMPARE(savingsByNode(document_->shown()).at(shared.rows.at(0).nodes.at(0)), 120.0);
        const ModelProfile alone = profileWith(R"("us":1130,"min_us":1120,"max_us":3450)");
        QCOMPARE(alone.savedMicroseconds.value(), 130.0);
        QVERIFY(alone.rows.at(0).footnote.empty());
    }

    void aFileCannotHaveAnythingElseRun() {
        for (const char* call : {"torch.save(x, 'file')", "aten._print.default('a')"})
            VERIFY_CONTAINS(
                errorOf([&] {
                    requireOnlyComputes(forward("x", {std::string("y = ") + call, "return y"}));
                }),
                "may do more than compute");
    }

    void aSharedKernelCountsOnce() {
        const ModelGemms model = withRecorded(
            twoRegions(), {{{"a"}, 10}, {{"b"}, 20}, {{"relu", "tanh"}, 8}, {{"x"}, 12}});
        const ModelProfile profile = profileAll(twoRegions(), model, standInWorker({reportOf(14)}));
        QCOMPARE(profile.rows.at(0).now.value(), 28.0);
        QCOMPARE(profile.rows.at(0).share.value(), 28.0 / 50);
        QCOMPARE(profile.rows.at(1).now.value(), 10.0);
        // The kernel goes only if both are fused, so the loss of one counts.
        QCOMPARE(profile.savedMicroseconds.value(), 38.0 - 28);
    }

    void aGeneratedKernelDoesNotBelongToTheProductThatItFeeds() {
        const ModelGemms model = withRecorded(
            twoRegions(), {{{"a"}, 10}, {{"relu", "b"}, 4}, {{"b"}, 20}, {{"tanh"}, 5}});
        QCOMPARE(model.gemms[0].recorded.value().microseconds, 14.0);
        QCOMPARE(model.gemms[1].recorded.value().microseconds, 25.0);
        QVERIFY(model.gemms[0].recorded->isWhole && model.gemms[1].recorded->isWhole);
    }

    void aKernelThatStaysIsNoSaving() {
        const ModelGemms model =
            withRecorded(regionAndRest(), {{{"a"}, 10}, {{"sum", "top", "scaled"}, 30}});
        QCOMPARE(model.gemms[0].recorded.value().microseconds, 10.0);
        QVERIFY(!model.gemms[0].recorded->isWhole);
    }

    void recordedTimesHoldOnlyForTheirCardAndSizes() {
        const std::vector<Kernel> kernels{{{"a"}, 10}, {{"relu"}, 4}};
        QVERIFY(!withRecorded(twoRegions(), kernels, {{"s0", 3}}).gemms[0].recorded);
        const ModelProfile profile = profileAll(twoRegions(), withRecorded(twoRegions(), kernels),
                                                standInWorker({reportOf(10, "Another card")}));
        QCOMPARE(profile.rows.at(0).now.value(), 50.0);
        VERIFY_CONTAINS(profile.summary, "against fxlens's own baseline");
    }

    void aRegionThatLosesIsNoPartOfTheTotal() {
        const ModelProfile profile =
            profileAll(twoRegions(), standInWorker({reportOf(70), reportOf(45)}));
        QCOMPARE(profile.rows.at(0).saved().value(), -20.0);
        QCOMPARE(profile.savedMicroseconds.value(), 5.0);
    }

    void oneFailureLeavesTheOthersTheirResults() {
        const std::string mark = scratch_.path("crashed");
        const std::string refuses =
            standInWorker({gpu::Failure{gpu::Failure::Kind::BadInput, "too odd"}, reportOf(45)});
        const std::string crashes = fmt::format("[ -e {0} ] || {{ : > {0}; exit 1; }}\n", mark) +
                                    standInWorker({reportOf(45)});
        for (const std::string& worker : {refuses, crashes}) {
            const ModelProfile profile = profileAll(twoRegions(), worker);
            QCOMPARE(profile.savedMicroseconds.value(), 5.0);
            VERIFY_CONTAINS(profile.rows.at(1).why, "Not timed: ");
            VERIFY_CONTAINS(profile.summary, "No fused time yet for 1 of 2 regions");
        }
    }

    void aMissingGpuIsNoRowsFault() {
        const ModelProfile profile = profileAll(
            twoRegions(), standInWorker({gpu::Failure{gpu::Failure::Kind::NoGpu, "no driver"}}));
        COMPARE_TEXT(status_.noGpu, "no driver");
        QCOMPARE(status_.done, 1U);
        QVERIFY(!profile.savedMicroseconds);
        for (const ProfileRow& row : profile.rows) QVERIFY(!contains(row.why, "no driver"));
        VERIFY_CONTAINS(profile.rows.at(0).why, ", and saves ");
    }

    void aPythonWithoutTheCardIsAskedOnce() {
        const std::string error =
            R"({"type":"error","exception":"NoSuchDevice","message":"it sees no GPU"})";
        const ModelProfile profile = profileAll(twoRegions(), standInWorker({reportOf(10)}),
                                                standInPython({error, timingRecord(1)}));
        QCOMPARE(profile.savedMicroseconds.value(), 80.0);
        for (const auto& [node, baselines] : baselinesOf(document_->shown()))
            VERIFY_CONTAINS(headlineOf(reportOf(10), baselines), "not timed: it sees no GPU.");
    }

    void aWorkspaceKeepsTheNewTimes() {
        profileAll(twoRegions(), standInWorker({reportOf(10)}), standInPython({timingRecord(13)}));
        keepModelRun(document_->shown(), {"Card", 120, 100, 2, 1});
        const OpenFile back(openAnyBytes("saved", WorkspaceCopy(*document_).text()));
        QCOMPARE(savingsByNode(*back.graphs[0]).at(document_->graph().find("b")), 3.0);
        VERIFY_CONTAINS(modelRunOf(*back.graphs[0]).value().text(), "1.20 times as fast");
    }

    void aGraphCountsAsOftenAsAStepCallsIt() {
        const ModelRun run = comparedRuns({{"Card", 40, 10}, {"Card", 10, 5}},
                                          {{"Card", 21, 8, true}, {"Card", 5, 5}});
        QCOMPARE(run.plainMicroseconds, 45.0);
        QCOMPARE(run.fusedMicroseconds, 37.0);
        VERIFY_CONTAINS(comparedRuns({{"Card", 9, 10}}, {{"Card", 9, 8}}).text(), "fused nothing");
        VERIFY_CONTAINS(errorOf([] { comparedRuns({{"Card", 9, 10}}, {{"CPU", 9, 8}}); }),
                        "cannot be compared");
    }

    void pythonStartsThroughTheWorkersLauncher() {
        COMPARE_TEXT(pythonBeside({"ssh", "host", "./fxlens-gpu"}),
                     Lines{"ssh", "host", "python3"});
        COMPARE_TEXT(pythonBeside({}), Lines{"python3"});
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::ModelProfileTest)
#include "ModelProfileTest.moc"
