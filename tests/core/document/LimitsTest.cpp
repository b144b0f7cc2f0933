#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <ranges>

#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "tests/support/Sanitizers.h"

namespace fxlens::test {
namespace {

constexpr const char* kLimitVariable = "FXLENS_READ_LIMIT_MB";
constexpr const char* kTooMuch = "MiB of memory, the limit";

const std::string kDef = "class GraphModule(torch.nn.Module):\n    def forward(self, x):\n";
const std::string kHeader = R"({"type":"fxlens","version":1,"kind":"recording"})"
                            "\n";
const std::string kGraph = R"({"type":"graph","id":0,"subgraphs":[{"id":0,"nodes":[)"
                           R"([0,"x","placeholder","x",[],[],null,null]]}]})"
                           "\n";

std::string times(std::size_t count, std::string_view text) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

}  // namespace

/// Input past a limit is refused, and within the memory that docs/limits.md promises. To be quick
/// this lowers the limit on memory, unless FXLENS_READ_LIMIT_MB=768 is set.
class LimitsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::size_t limit_ = 0;

    /// `start`, then about `bytes` of `part`, in which each @ is a new number, then `end`.
    std::string write(const std::string& start, const std::string& part, std::size_t bytes,
                      const std::string& end = {}) {
        std::ofstream file(scratch_.path("input"));
        file << start;
        const auto pieces = split(part, '@');
        for (std::size_t i = 0; i * part.size() < bytes; ++i)
            file << joined(pieces, std::to_string(i));
        file << end;
        return scratch_.path("input");
    }

    void verifyRefused(Lines command, const std::string& cause,
                       std::size_t mostBytes = 1'000'000'000) {
        command.emplace(command.begin(), binFolder() + "/fxlens");
        std::vector<char*> words;
        for (std::string& word : command) words.push_back(word.data());
        words.push_back(nullptr);
        const std::string errors = scratch_.path("errors");
        posix_spawn_file_actions_t files;
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_addopen(&files, 2, errors.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                         0600);
        pid_t child = 0;
        const int failure = posix_spawn(&child, words[0], &files, nullptr, words.data(), environ);
        posix_spawn_file_actions_destroy(&files);
        QCOMPARE(failure, 0);
        int status = 0;
        rusage usage{};
        wait4(child, &status, 0, &usage);
        VERIFY_CONTAINS(readFile(errors, 1 << 20), cause);
        QVERIFY(WIFEXITED(status) && WEXITSTATUS(status) == 2);
        const auto peak = static_cast<std::size_t>(usage.ru_maxrss) << 10;
        qInfo("%zu MB, %.1f s of CPU", peak / 1'000'000,
              static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                  static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
        QVERIFY(kSanitized || peak <= mostBytes);
    }

private slots:
    void initTestCase() {
        if (!qEnvironmentVariableIsSet(kLimitVariable))
            qputenv(kLimitVariable, kSanitized ? "8" : "96");
        limit_ = static_cast<std::size_t>(qEnvironmentVariableIntValue(kLimitVariable)) << 20;
    }

    void whatWouldFillTheMemoryIsRefused_data() {
        QTest::addColumn<std::string>("start");
        QTest::addColumn<std::string>("part");
        QTest::addColumn<int>("percentOfLimit");
        const auto row = [](const char* name, const std::string& start, const std::string& part,
                            int percent = 10) { QTest::newRow(name) << start << part << percent; };
        const std::string zeros = times(1000, "0, "), big = "(a + b + c + @)**3";
        row("nodes", kDef, "        a@ = torch.relu(x)\n");
        row("real nodes", kDef,
            "        # File: model.py:@ in forward, code: y = self.projection(x).view(batch, -1)\n"
            "        view_@: \"f32[@, 8][8, 1]cpu\" = torch.ops.aten.view.default(x, [@, 8])\n",
            25);
        row("subgraphs", kDef + "        return x\n",
            "    class g@(torch.nn.Module):\n        def forward(self):\n            return 1\n",
            20);
        row("a log whose comments never repeat",
            times(10'001, kDef + "        return (x,);  x = None\n"),
            kDef + "        # File: model.py:@ in forward, code: " + std::string(4000, 'x') +
                "\n        y = torch.relu(x);  x = None\n        return y\n",
            150);
        row("arguments", kDef, "        a@ = torch.f([" + zeros + "])\n");
        row("uses before definitions", kDef, "        a@ = torch.f(late, [" + zeros + "])\n");
        row("polynomials", kDef, "        a@: \"f32[" + big + "]\" = torch.f(x)\n", 3);
        row("a listing", "", "%a@ : [num_users=1] = placeholder[target=a]\n", 15);
        row("recorded steps", kHeader + kGraph,
            R"({"type":"step","graph":0,"edits":[["rename",0,"x@"]]})"
            "\n");
        row("recorded nodes", kHeader,
            R"({"type":"nodes","subgraph":0,"nodes":[)" +
                times(99, R"([@,"x","placeholder","x",[],[],null,null],)") +
                R"([@,"x","placeholder","x",[],[],null,null]]})"
                "\n");
        row("a shared tensor",
            kHeader + R"({"type":"shared","tensors":[{"dtype":"float32","shape":[)" +
                times(255, "1,") + "1]}]}\n" + kGraph,
            R"({"type":"step","graph":0,"edits":[["value",0,[)" + times(99, R"({"tensor":0},)") +
                "null]]]}\n",
            1);
        row("a record", kHeader + R"({"type":"note","more":[)", times(1000, "[],"), 6);
        row("an exported program", R"({"graph_module": [)", times(1000, "{},"));
        row("a drawing", "digraph G {\nx [label=\"op_code=output\"]\n", "n@ ", 1);
    }
    void whatWouldFillTheMemoryIsRefused() {
        QFETCH(std::string, start);
        QFETCH(std::string, part);
        QFETCH(int, percentOfLimit);
        verifyRefused(
            {"list", write(start, part, limit_ / 100 * static_cast<std::size_t>(percentOfLimit))},
            kTooMuch, limit_ + limit_ / 7 + (64 << 20));
    }

    void aShortTextCannotStandForTooMuch_data() {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("cause");
        const auto row = [](const char* name, const std::string& text, const char* cause) {
            QTest::newRow(name) << text << std::string(cause);
        };
        row("a list that is used often",
            kDef + "        box = [" + times(5000, "x, ") + "]\n        return (" +
                times(5000, "box, ") + ")\n",
            kTooMuch);
        std::string classes = "from torch.nn import *\n", group;
        for (int i = 0; i < 40; ++i)
            classes += fmt::format(
                "class {0}(torch.nn.Module):\n    def __init__(self):\n"
                "        self.a = C{1}()\n        self.b = C{1}()\n"
                "    def forward(self, x):\n        return x\n",
                i < 39 ? fmt::format("C{}", i) : "Repro", i - 1);
        row("classes that double", classes, kTooMuch);
        for (int i = 0; i < 5000; ++i) group += fmt::format("n{} ", i);
        row("edges between groups", "digraph G {\n{" + group + "} -> {" + group + "}\n}\n",
            kTooMuch);
        row("tokens", kDef + "        return [" + times(600'000, "0,") + "]\n",
            "over 1000000 tokens");
        row("brackets", kDef + "        return " + times(100'000, "[") + "\n",
            "deeper than 100 levels");
        row("operators", kDef + "        return x" + times(100'000, " + x") + "\n",
            "more than 1000 operations");
        row("JSON", R"({"graph_module": )" + times(100'000, "["), "deeper than 256 levels");
        row("JSON of a recording", kHeader + times(100'000, "[") + "\n" + kGraph,
            "deeper than 256 levels");
    }
    void aShortTextCannotStandForTooMuch() {
        QFETCH(std::string, text);
        QFETCH(std::string, cause);
        verifyRefused({"list", scratch_.write("input", text)}, cause);
    }

    void aBombIsRefused() {
        // Gzip files may be joined, and each of these holds 16 MB of blanks.
        QCOMPARE(QProcess::execute(
                     "sh", {"-c", "head -c 16000000 /dev/zero | tr '\\0' ' ' | gzip > \"$0\"",
                            shown(scratch_.path("part.gz"))}),
                 0);
        verifyRefused(
            {"list",
             scratch_.write("bomb.gz", times(600, readFile(scratch_.path("part.gz"), 1 << 20)))},
            "over 500 times its size");
    }

    void aPatternFileCannotRunAway_data() {
        QTest::addColumn<std::string>("python");
        const auto row = [](const char* name, const std::string& python) {
            QTest::newRow(name) << python;
        };
        row("statements", times(1'000'000, "1\n"));
        row("recursion", "def f(n):\n    return f(n + 1)\nf(0)\n");
        row("a string that doubles", "s = 'ab'\nfor i in range(60):\n    s = s + s\n");
        row("a list that doubles", "s = [1]\nfor i in range(60):\n    s = [s, s]\n");
        row("many lists", joined(std::views::iota(0, 20'000), "",
                                 [](int i) { return fmt::format("a{} = [0] * 90000\n", i); }));
        row("loops", "for i in range(90000):\n    for j in range(90000):\n        pass\n");
    }
    void aPatternFileCannotRunAway() {
        QFETCH(std::string, python);
        verifyRefused({"match", samplePath("block_forward"), "--patterns",
                       scratch_.write("rules.py", python)},
                      "rules.py:");
    }

    void aSizeThatWouldGrowStaysAsItIsWritten() {
        const Graph graph = forward("x: \"f32[(a + b + c + d)**16]\"", {"return x"});
        const Sym& size = graph[graph.first()].stated.tensor()->shape.at(0);
        COMPARE_TEXT(size.text(), "(a + b + c + d)**16");
        QVERIFY(size == Sym::opaque("(a + b + c + d)**16"));
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::LimitsTest)
#include "LimitsTest.moc"
