#include "views/common/BackgroundJobs.h"

#include <QSignalSpy>
#include <QTest>
#include <atomic>
#include <semaphore>

#include "core/base/Diagnostic.h"

namespace fxlens::test {
namespace {

void waitForStop(const Job& job) {
    while (!job.stop.stop_requested()) std::this_thread::yield();
}

}  // namespace

class BackgroundJobsTest : public QObject {
    Q_OBJECT

    QStringList heard_;
    std::unique_ptr<BackgroundJobs> jobs_;

    BackgroundJobs::Work saying(const QString& word) {
        return [this, word](const Job& job) { job.post([this, word] { heard_ << word; }); };
    }
    [[nodiscard]] bool rests() {
        return QTest::qWaitFor([this] { return !jobs_->isBusy(); }, 30'000);
    }

private slots:
    void init() {
        heard_.clear();
        jobs_ = std::make_unique<BackgroundJobs>(
            [this](const QString& message) { heard_ << "failed: " + message; });
    }

    void runsInOrderOffTheGuiThreadAndAnswersOnIt() {
        const QSignalSpy busy(jobs_.get(), &BackgroundJobs::busyChanged);
        std::thread::id worker, receiver;
        jobs_->start(saying("first"));
        jobs_->start([&](const Job& job) {
            worker = std::this_thread::get_id();
            job.post([&] { receiver = std::this_thread::get_id(); });
        });
        jobs_->start(saying("last"));
        QVERIFY(rests());
        QCOMPARE(heard_, QStringList({"first", "last"}));
        QVERIFY(worker != receiver && receiver == std::this_thread::get_id());
        QCOMPARE(busy.size(), 2);
    }

    void anyExceptionBecomesAMessageAndLaterJobsRun() {
        jobs_->start([](const Job&) { throw InputError(7, "a bad line"); }, "graph.txt");
        jobs_->start([](const Job&) { throw std::logic_error("a fault"); });
        jobs_->start([](const Job&) { throw 1; }, "graph.txt");
        jobs_->start(saying("still here"));
        QVERIFY(rests());
        QCOMPARE(heard_, QStringList({"failed: graph.txt:7: a bad line", "failed: a fault",
                                      "failed: graph.txt: an unknown error", "still here"}));
    }

    void discardingDropsWhatWasPostedAndWhatComesLater() {
        std::binary_semaphore posted(0);
        jobs_->start([&](const Job& job) {
            saying("early")(job);
            posted.release();
            waitForStop(job);
            saying("late")(job);
            throw std::runtime_error("out of date");
        });
        jobs_->start(saying("waiting"));
        posted.acquire();
        jobs_->discard();
        jobs_->start(saying("fresh"));
        QVERIFY(rests());
        QCOMPARE(heard_, QStringList{"fresh"});
    }

    void aCancelledJobHasTheLastWord() {
        const QSignalSpy cancelled(jobs_.get(), &BackgroundJobs::cancelled);
        jobs_->start([this](const Job& job) {
            waitForStop(job);
            saying("so far")(job);
            job.throwIfCancelled();
        });
        jobs_->start(saying("waiting"));
        jobs_->cancel();
        QVERIFY(rests());
        QCOMPARE(heard_, QStringList{"so far"});
        QCOMPARE(cancelled.size(), 1);
    }

    void progressComesOncePerPercent() {
        int reports = 0;
        jobs_->start([&](const Job& job) {
            const Progress progress = job.reporting([&](double) { ++reports; });
            for (std::size_t i = 0; i < 10'000; ++i) progress.report(i, 10'000);
        });
        QVERIFY(rests());
        QCOMPARE(reports, 100);
    }

    void destroyingStopsAndWaits() {
        std::atomic<bool> ended = false;
        jobs_->start([&](const Job& job) {
            waitForStop(job);
            saying("too late")(job);
            ended = true;
        });
        jobs_.reset();
        QVERIFY(ended);
        QCoreApplication::processEvents();
        QVERIFY(heard_.isEmpty());
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::BackgroundJobsTest)
#include "BackgroundJobsTest.moc"
