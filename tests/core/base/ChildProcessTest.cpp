#include "core/base/ChildProcess.h"

#include <csignal>
#include <filesystem>

#include "core/base/ProcessTree.h"
#include "core/base/Progress.h"
#include "tests/support/Checks.h"
#include "tests/support/Programs.h"

namespace fxlens::test {

using namespace std::chrono_literals;

class ChildProcessTest : public QObject {
    Q_OBJECT

private slots:
    void exchangesLinesLargerThanAPipe() {
        ChildProcess child({"cat"}, "the child");
        const std::string large(3'000'000, 'x');
        child.send(large);
        child.send("second");
        QVERIFY(child.receive(60s) == large);
        COMPARE_TEXT(child.receive(60s), "second");
    }

    void noShellSeesTheArguments() {
        ChildProcess child({"echo", "$HOME; *"}, "the child");
        COMPARE_TEXT(child.receive(60s), "$HOME; *");
    }

    void saysWhyAChildEnded_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("message");
        QTest::newRow("status") << "exit 7" << "7";
        QTest::newRow("signal") << "kill -9 $$" << "Killed";
        QTest::newRow("last words") << "echo out of memory >&2; exit 1" << "out of memory";
    }

    void saysWhyAChildEnded() {
        QFETCH(QString, script);
        QFETCH(QString, message);
        ChildProcess child({"sh", "-c", script.toStdString()}, "the child");
        child.send("never read");
        VERIFY_CONTAINS(errorOf([&] { child.receive(60s); }), message.toStdString());
    }

    void namesAProgramThatIsMissing() {
        VERIFY_CONTAINS(errorOf([] { const ChildProcess child({"./absent"}, "the child"); }),
                        "cannot start the child (./absent)");
    }

    void givesUpOnASilentChild() {
        ChildProcess child({"sleep", "600"}, "the child");
        VERIFY_CONTAINS(errorOf([&] { child.receive(50ms); }), "gave no answer");
    }

    void cancellingEndsTheWaitAndThenTheChild() {
        pid_t pid = 0;
        {
            ChildProcess child({"sh", "-c", "echo $$; exec sleep 600"}, "the child");
            pid = std::stoi(child.receive(60s));
            std::stop_source stop;
            stop.request_stop();
            QVERIFY_THROWS_EXCEPTION(Cancelled, child.receive(600s, stop.get_token()));
        }
        QCOMPARE(kill(pid, 0), -1);
    }

    void endsDescendantsInOtherSessionsGentlyFirst() {
        const Scratch scratch;
        const std::string script = scratch.write("launcher", R"(cd "$1"
setsid sh -c 'trap "touch asked; exit" TERM; echo $$; while :; do sleep 0.05; done' &
setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &
wait
)");
        std::vector<pid_t> workers;
        {
            ChildProcess child({"sh", script, scratch.path("")}, "the child", 2s);
            while (workers.size() < 2) workers.push_back(std::stoi(child.receive(60s)));
        }
        QVERIFY(std::filesystem::exists(scratch.path("asked")));
        for (const pid_t worker : workers)
            QVERIFY(QTest::qWaitFor([worker] { return !ProcessTree(worker).refresh(); }));
    }

    void splitsALauncherLikeAShell() {
        // No raw string, as moc misreads one with an odd number of quotes.
        COMPARE_TEXT(splitCommand(" ssh  -p 22 \"gpu box\" 'a\"b' c\\ d \"\""),
                     Lines{"ssh", "-p", "22", "gpu box", "a\"b", "c d", ""});
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, splitCommand("ssh 'open"));
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::ChildProcessTest)
#include "ChildProcessTest.moc"
