#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <filesystem>

#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/passes/Passes.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

namespace fxlens::test {
namespace {

OpenFile opened(const std::string& text) { return OpenFile(openAnyBytes("text", text)); }
OpenFile reopened(Document& document) { return opened(WorkspaceCopy(document).text()); }

}  // namespace

class WorkspaceTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private slots:
    void aLargeGraphComesBackFromShortLines() {
        Document document;
        document.add(opened(layeredGraphText(2000)));
        document.apply();
        const std::string text = WorkspaceCopy(document).text();
        for (const std::string_view line : split(text, '\n'))
            QVERIFY(line.size() < text.size() / 3);
        const OpenFile back = opened(text);
        QVERIFY(back.problems.empty());
        COMPARE_TEXT(printReadable(back.graphs[0]->stepper().graph()),
                     printReadable(document.graph()));
    }

    void theDeepestArgumentComesBack() {
        std::string deep = "x";
        for (int i = 0; i < 98; ++i) deep = "(" + deep.append(",)");
        Document document;
        document.add(opened(forwardText("x", {"y = aten.f.default(" + deep + ")", "return y"})));
        QVERIFY(reopened(document).problems.empty());
    }

    void passesKeepTheirOptions() {
        const auto withOptions = std::ranges::find_if(
            passCatalog(), [](const Pass& pass) { return !pass.options.empty(); });
        const PassOption& option = withOptions->options.front();
        const std::string text = withOptions->name.text() + ":" + option.name.text() +
                                 (option.byDefault ? "=off" : "") + ",repeat";
        Document document;
        document.add(opened(layeredGraphText(2)));
        document.setPipeline(parsePipeline(text));
        COMPARE_TEXT(pipelineText(reopened(document).graphs[0]->stepper().pipeline()), text);
        document.setPipeline({});
        QVERIFY(reopened(document).graphs[0]->stepper().pipeline().empty());
    }

    void aTimingOutlivesAFigureThatJsonCannotHold() {
        Document document;
        document.add(opened(layeredGraphText(1)));
        const NodeId mm = document.graph().find("mm_0");
        document.shown().profiles[mm] = std::make_shared<ProfileState>(
            ProfileState{.report = gpu::Report{.fused = {3}, .relativeError = NAN}});
        QCOMPARE(reopened(document).graphs[0]->profiles.at(mm)->report.value().fused.median, 3.0);
    }

    void whereverAFileIsCutItSaysSoOrIsRefused() {
        Document document;
        document.add(opened(layeredGraphText(2)));
        document.apply();
        document.add(opened(layeredGraphText(1)));
        const std::string text = WorkspaceCopy(document).text();
        std::size_t opens = 0;
        for (std::size_t size = 1; size + 1 < text.size(); size += 13) {
            try {
                VERIFY_CONTAINS(opened(text.substr(0, size)).problems.at(0).text(), "cut off");
                ++opens;
            } catch (const InputError& error) {
                QVERIFY2(size < text.find("{\"type\":\"step\""), error.what());
            }
        }
        QVERIFY(opens > 0);
    }

    void aKilledSaveLeavesTheOldFileOrTheNew() {
        Document document;
        document.add(opened(layeredGraphText(200)));
        const WorkspaceCopy before(document);
        document.apply();
        const WorkspaceCopy after(document);
        const Lines whole{before.text(), after.text()};
        const std::string path = scratch_.write("killed.fxlens", whole[0]);
        for (int round = 0; round < 20; ++round) {
            const pid_t saver = fork();
            QVERIFY(saver >= 0);
            while (saver == 0)  // NOLINT(bugprone-infinite-loop): it is killed
                for (const std::string& text : whole) writeFile(path, text);
            usleep(static_cast<useconds_t>(1000 + 900 * round));
            kill(saver, SIGKILL);
            waitpid(saver, nullptr, 0);
            QCOMPARE(std::ranges::count(whole, readFile(path, SIZE_MAX)), 1);
        }
        QVERIFY(after.save(path).empty());
        QCOMPARE(indexOf(OpenFile(openAnyFile(path)).graphs[0]->history().current()), 1U);
    }

    void aSaveThatFailsNamesTheCause() {
        Document document;
        document.add(opened(layeredGraphText(1)));
        const WorkspaceCopy copy(document);
        VERIFY_CONTAINS(errorOf([&] { copy.save("/dev/full"); }), "No space left");
        VERIFY_CONTAINS(errorOf([&] { copy.save(scratch_.path("no/such.fxlens")); }),
                        "No such file or directory");
    }

    void aSaveKeepsALinkAndThePermissions() {
        const std::string real = scratch_.write("real.fxlens", "old");
        const auto ownersOnly =
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
        std::filesystem::permissions(real, ownersOnly);
        std::filesystem::create_symlink(real, scratch_.path("link.fxlens"));
        writeFile(scratch_.path("link.fxlens"), "new");
        COMPARE_TEXT(readFile(real, SIZE_MAX), "new");
        QVERIFY(std::filesystem::status(real).permissions() == ownersOnly);
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::WorkspaceTest)
#include "WorkspaceTest.moc"
