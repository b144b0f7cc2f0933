#include <filesystem>

#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/readers/files/Collector.h"
#include "tests/core/readers/files/Fixtures.h"
#include "tests/core/readers/files/Gzip.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

const Lines kColdLog{"compilation 0/0 > Dynamo",
                     "compilation 0/0 > Forward",
                     "compilation 0/0 > Backward",
                     "compilation 0/0 > After post-grad",
                     "compilation 0/0 > After post-grad (backward)",
                     "compilation 0/1 > Dynamo",
                     "compilation 0/1 > Forward",
                     "compilation 0/1 > After post-grad"};

std::string coldLog() { return fixtureText("cold_logs.log.gz"); }

Lines printed(GraphFile file) {
    Lines graphs;
    for (GraphEntry& entry : file.graphs) graphs.push_back(printReadable(entry.take()));
    return graphs;
}

Graph stageOf(GraphFile& file, std::string_view name) {
    return std::ranges::find(file.graphs, name, &GraphEntry::name)->take();
}

}  // namespace

class LogsTest : public QObject {
    Q_OBJECT

private slots:
    void knowsTheCompilationAndTheStage() {
        const GraphFile file = openGraphFile(fixturePath("cold_logs.log.gz"));
        COMPARE_TEXT(listed(file), kColdLog);
        QVERIFY(file.gaps.empty());
    }

    void readsATraceLikeTheLogOfTheSameRun() {
        GraphFile trace = openGraphFile(fixturePath("cold_trace.log.gz"));
        GraphFile log = openGraphFile(fixturePath("cold_logs.log.gz"));
        COMPARE_TEXT(listed(trace).back(), kColdLog.back());
        QVERIFY(trace.gaps.empty());
        for (const char* stage : {"Dynamo", "Backward", "After post-grad"})
            COMPARE_TEXT(linesOf(stageOf(trace, stage)), linesOf(stageOf(log, stage)));
    }

    void takesARunnablesInputsFromLoadArgs() {
        GraphFile trace = openGraphFile(fixturePath("cold_trace.log.gz"));
        const Graph runnable = stageOf(trace, "Runnable (backward)");
        const Graph annotated = stageOf(trace, "Backward");
        for (NodeId id = annotated.first(); annotated[id].call.op == Op::Placeholder;
             id = annotated.next(id))
            COMPARE_TEXT(annotationOf(runnable[runnable.find(annotated[id].name)].stated),
                         annotationOf(annotated[id].stated));
    }

    void readsARunnableWithSubgraphsAndAliases() {
        const Graph graph = graphFrom(R"(from torch.nn import *
class body_0(torch.nn.Module):
    def forward(self, a):
        return (a,)
class Repro(torch.nn.Module):
    def __init__(self) -> None:
        self.body = body_0()
    def forward(self, n, x, y):
        body = self.body
        return (body,)
def load_args(reader):
    reader.symint(6, expr='s0')  # n
    buf0 = reader.storage(None, 16*s0, device=device(type='cuda', index=1))
    reader.tensor(buf0, (s0, 8), dtype=torch.float16)  # x
    reader.tensor(buf0, (s0,), (8,), dtype=torch.float16, storage_offset=3)  # y
)");
        QVERIFY(graph.subgraphNamedBy(graph.find("body")) != SubgraphId::None);
        COMPARE_TEXT(annotationOf(graph[graph.find("n")].stated), "\"Sym(s0)\"");
        const Value& column = graph[graph.find("y")].stated;
        COMPARE_TEXT(annotationOf(column), "\"f16[s0][8]cuda:1\"");
        QVERIFY(column.tensor()->offset == Sym(3));
        QVERIFY(column.tensor()->storage == graph[graph.find("x")].stated.tensor()->storage);
    }

    void saysWhenTheCacheHidTheStages() {
        for (const char* name : {"warm_logs.log.gz", "warm_trace.log.gz"}) {
            const GraphFile file = openGraphFile(fixturePath(name));
            QCOMPARE(file.gaps.size(), 2U);
            QCOMPARE(file.gaps[1].cause, MissingGraph::Cause::CacheHit);
            COMPARE_TEXT(file.gaps[1].group, "compilation 0/1");
        }
        const char* onlyHit =
            "I0102 05:42:27.805000 7 torch/a.py:1] [0/0] fx graph cache hit for key f\n";
        VERIFY_CONTAINS(errorOf([&] { graphFrom(onlyHit); }), "from its cache");
    }

    void untanglesProcesses_data() {
        QTest::addColumn<QString>("prefix");
        QTest::newRow("torchrun") << "[rank%1]:";
        QTest::newRow("tee") << "[default%1]:[rank%1]:";
        QTest::newRow("srun") << " %1: ";
        QTest::newRow("vLLM") << "\x1B[1;36m(VllmWorker rank=%1 pid=9)\x1B[0;0m ";
        QTest::newRow("CI") << "2026-01-02T05:42:27.1234567Z [rank%1]:";
    }

    void untanglesProcesses() {
        QFETCH(QString, prefix);
        const std::string log = coldLog();
        std::string mixed;
        for (const std::string_view line : split(log, '\n'))
            for (const int rank : {0, 1})
                mixed.append(prefix.arg(rank).toStdString()).append(line).append("\nloss: 0.25\n");
        GraphFile file = openGraphBytes("log", mixed);
        QVERIFY(file.problems.empty());
        const Graph graph = openGraphBytes("log", mixed).graphs.back().take();
        const auto line = static_cast<std::size_t>(graph[graph.last()].origin.line);
        VERIFY_CONTAINS(std::string(split(mixed, '\n')[line - 1]), " return (");
        std::erase_if(file.graphs, [&](auto& entry) { return entry.group[0] != "rank 1"; });
        COMPARE_TEXT(printed(file), printed(openGraphBytes("log", log)));
    }

    void tellsRunsAndAttemptsApart() {
        const auto record = [](const char* process, const char* compilation) {
            const QString prefix = QString("V0102 05:42:27.805000 %1 a.py:1] [%2] [__graph_code] ")
                                       .arg(process, compilation);
            return (prefix + "===== Joint graph 0 =====\n" + prefix + "def forward(self, x):\n" +
                    prefix + "    return x\n")
                .toStdString();
        };
        COMPARE_TEXT(listed(openGraphBytes(
                         "log", record("7", "0/0") + record("7", "0/0_1") + record("8", "0/0"))),
                     Lines{"compilation 0/0 > Joint (abandoned)", "compilation 0/0 > Joint",
                           "process 8 > compilation 0/0 > Joint"});
    }

    void keepsTheOrderOfPrintedAndLoggedGraphs() {
        const std::string own = forwardText("x", {"return x"});
        const Lines names = listed(openGraphBytes("log", own + coldLog() + own));
        QCOMPARE(names.size(), kColdLog.size() + 2);
        COMPARE_TEXT(names.front(), "GraphModule");
        COMPARE_TEXT(names.back(), "GraphModule");
    }

    void passesOverTheUsersOwnModel() {
        const std::string report =
            "class Net(nn.Module):\n    def forward(self, x):\n        return self.f(x) + "
            "1\n\ngives\n\n";
        const GraphFile file = openGraphBytes("report", report + fixtureText("gate_graph.txt"));
        QCOMPARE(file.graphs.size(), 1U);
        QVERIFY(file.problems.empty());
    }

    void placesABrokenGraph() {
        const GraphFile file =
            openGraphBytes("log", edited(coldLog(), "addmm.default(", "addmm.default(oops, "));
        QCOMPARE(file.graphs.size(), kColdLog.size() - 1);
        VERIFY_CONTAINS(file.gaps.at(0).title, "Forward: broken at line");
        VERIFY_CONTAINS(file.problems.at(0).cause, "'oops' is not defined");
    }

    void opensWhatCameBeforeTheGzipWasCut() {
        const std::string packed = gzipped(coldLog());
        const GraphFile file = openGraphBytes("log", packed.substr(0, packed.size() * 3 / 4));
        COMPARE_TEXT(listed(file)[1], kColdLog[1]);
        COMPARE_TEXT(file.problems.back().cause, "the gzip data is cut off");
    }

    void keepsLaterGraphsPacked() {
        const std::string last = layeredGraphText(7);
        const std::string log =
            layeredGraphText(5000) + forwardText("x", {"return y"}) + layeredGraphText(3) + last;
        GraphFile file = openGraphBytes("log", log);
        QCOMPARE(file.problems.size(), 1U);
        QVERIFY(file.graphs[0].ready && !file.graphs[2].ready);
        QCOMPARE(file.graphs[2].nodes, graphFrom(last).size());
        const Graph graph = takeGraph(file, 2);
        COMPARE_TEXT(printReadable(graph), printReadable(graphFrom(last)));
        QCOMPARE(graph[graph.last()].origin.line, std::ranges::count(log, '\n'));
        GraphFile start = Collector({}, {.only = 1, .wholeList = false}, {}).openBytes("log", log);
        QCOMPARE(start.graphs.size(), 2U);
        COMPARE_TEXT(linesOf(takeGraph(start, 1)), linesOf(graphFrom(layeredGraphText(3))));
    }

    void opensAFolder() {
        const Scratch scratch;
        for (const char* folder : {"run/model_10", "run/model_2", ".git"})
            std::filesystem::create_directories(scratch.path(folder));
        const std::string graph = fixtureText("gate_readable.txt");
        for (const char* name : {"run/model_10/a.py", "run/model_2/a.py", ".git/a.py"})
            scratch.write(name, graph);
        const std::string broken =
            scratch.write("run/broken.txt", edited(graph, "return (to", "return (oops"));
        scratch.write("run/net.py", "def forward(self, x):\n    return x\n");
        scratch.write("run/weights.bin", std::string(100, '\0'));
        scratch.write("run/debug.log", "");
        std::filesystem::create_directory_symlink(scratch.path(""), scratch.path("run/loop"));
        const GraphFile file = openGraphFile(scratch.path(""));
        COMPARE_TEXT(listed(file), Lines{"run > model_2 > a.py > GraphModule",
                                         "run > model_10 > a.py > GraphModule"});
        QCOMPARE(file.problems.size(), 1U);
        COMPARE_TEXT(file.problems[0].file, broken);
        VERIFY_CONTAINS(errorOf([] { openGraphFile(Scratch().path("")); }),
                        "no FX graph in the folder");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::LogsTest)
#include "LogsTest.moc"
