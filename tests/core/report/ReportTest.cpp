#include <memory>

#include "core/document/services/Workers.h"
#include "core/report/Report.h"
#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/passes/Passes.h"
#include "tests/core/report/Browser.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"

#define NEED_BROWSER()                                                        \
    do {                                                                      \
        if (Browser::program().isEmpty()) QSKIP("chromium is not installed"); \
        if (!browser_) browser_ = std::make_unique<Browser>();                \
    } while (false)

namespace fxlens::test {
namespace {

std::string htmlOf(const History& history, report::StepRange range = {},
                   const Progress& progress = {}) {
    return report::htmlOf("/some/where/graph.txt", {report::Run("Layers", history)}, range,
                          Workers::in(binFolder()).layout, progress);
}

History cleanedLayers(int layers) {
    History history(graphFrom(layeredGraphText(layers)));
    runPipeline(history, cleanupPipeline());
    return history;
}

qsizetype countOf(const std::string& text, const char* part) {
    return QByteArray::fromStdString(text).count(part);
}

}  // namespace

class ReportTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::unique_ptr<Browser> browser_;

    Finished exported(std::vector<std::string> arguments) {
        arguments.emplace(arguments.begin(), "export");
        arguments.emplace_back("-o");
        arguments.push_back(scratch_.path("run.html"));
        return runProgram("fxlens", arguments);
    }

    /// Of the elements that the selector finds and that can be seen.
    QString seen(const QString& selector, const QString& property = "textContent") {
        return browser_->evaluate(QString("[...document.querySelectorAll('%1')]"
                                          ".filter(e => e.getBoundingClientRect().width > 0)"
                                          ".map(e => e.%2).join('|')")
                                      .arg(selector, property));
    }

private slots:
    void cleanupTestCase() { browser_.reset(); }

    void itsSizeGrowsWithTheStepsAndNotWithTheGraph() {
        const History history = cleanedLayers(300);
        QCOMPARE(history.line().size(), 300U);
        const std::string html = htmlOf(history);
        QCOMPARE(countOf(html, "<figure class=\"after\""), 300);
        QCOMPARE_LT(html.size(), std::size_t{300} * 4000);
        QVERIFY(!contains(html, "/some/where"));

        const std::string part = htmlOf(history, {.first = 41, .last = 43});
        QCOMPARE(countOf(part, "<section id=\"step-"), 3);
        QVERIFY(contains(part, "id=\"step-41\"") && contains(part, "3 steps: 3 equal."));
        VERIFY_CONTAINS(errorOf([&] { htmlOf(history, {.first = 301}); }), "no step changes");
    }

    void aLargeStepIsCutAndSaysSo() {
        History history(graphFrom(layeredGraphText(40)));
        Rewriter rewriter = history.rewriter();
        for (const NodeId id : history.graph().nodes())
            rewriter.record(edit::SetName{id, "new_" + history.graph()[id].name});
        history.commit(rewriter.finish({.pass = "rename"}));
        const std::string html = htmlOf(history);
        VERIFY_CONTAINS(html, "The pictures have 28 of them, and the code 40.");
        QCOMPARE(countOf(html, ">changed</text>"), 56);
    }

    void itReportsProgressAndCanBeCancelled() {
        std::stop_source stop;
        double reached = 0;
        const Progress progress{stop.get_token(), [&](double fraction) {
                                    reached = fraction;
                                    if (fraction >= 0.5) stop.request_stop();
                                }};
        QVERIFY_THROWS_EXCEPTION(Cancelled, htmlOf(cleanedLayers(10), {}, progress));
        QCOMPARE(reached, 0.5);
    }

    void theCommandRefusesWhatHasNoSteps() {
        const Finished plain = exported({samplePath("block_forward")});
        QCOMPARE(plain.status, 2);
        VERIFY_CONTAINS(plain.err, "block_forward.txt:1: this is not a recording");
        const std::string recording = projectPath("resources/samples/fusion_run.fxlens");
        QCOMPARE(exported({recording, "--graph", "99"}).status, 2);
        QCOMPARE(runProgram("fxlens", {"export", recording, "-o", scratch_.path("a.png")}).status,
                 2);
    }

    void keysAndClicksGoThroughARunInABrowser() {
        const std::string lesson = projectPath("resources/lessons/7-verifier/");
        QCOMPARE(exported({lesson + "rotations.txt", "--patterns", lesson + "permutes.py"}).status,
                 0);
        NEED_BROWSER();
        browser_->open(scratch_.path("run.html"));
        QVERIFY(seen("section").contains("The first wrong one is step 1, drop_pair at permute_3."));
        browser_->press("ArrowRight");
        QCOMPARE(seen("h1"), "drop_pair at permute_3");
        QCOMPARE(seen("section .badge"), "differs");
        QCOMPARE(seen(".before .title"), "sin|permute_2|permute_3|cos");
        QCOMPARE(seen(".after .title"), "sin|cos");
        QVERIFY(seen("ins").contains("cos = torch.ops.aten.cos.default(sin)"));
        QCOMPARE(seen(".before .tag"), "removed|removed|changed");

        browser_->click("#next");
        QCOMPARE(seen("section .badge"), "equal");
        browser_->press("n");
        QCOMPARE(seen("section", "id"), "step-2");
        browser_->press("w");
        QCOMPARE(browser_->evaluate("location.hash"), "#step-1");
        browser_->press("ArrowLeft");
        QCOMPARE(seen("section", "id"), "run-1");
        browser_->click("nav a:last-child");
        QTRY_COMPARE(seen("section", "id"), "step-2");
        QCOMPARE(browser_->requests.size(), 1);

        browser_->open(scratch_.path("run.html"), "step-2");
        QCOMPARE(seen("h1"), "drop_pair at permute_1");
        QCOMPARE(browser_->complaints, QStringList());
    }

    void aRecordingOpensInABrowser() {
        QCOMPARE(exported({projectPath("resources/samples/fusion_run.fxlens")}).status, 0);
        NEED_BROWSER();
        browser_->open(scratch_.path("run.html"));
        QVERIFY2(seen("nav p").contains("post_grad ›"), qPrintable(seen("nav")));
        browser_->press("End");
        QVERIFY(seen("section").contains("Pass: ") && seen("h1 + p").startsWith("It "));
        QVERIFY(!seen(".after .title").isEmpty());
        QCOMPARE(browser_->complaints, QStringList());
    }

    void inANotebooksFrameItKeepsItsLinksAndTakesNoFocus() {
        NEED_BROWSER();
        const QString page = QString::fromStdString(htmlOf(cleanedLayers(1))).toHtmlEscaped();
        browser_->open(scratch_.write(
            "notebook.html", R"(<div style="height: 3000px"></div><iframe width="900" srcdoc=")" +
                                 page.toStdString() + R"("></iframe>)"));
        QCOMPARE(browser_->evaluate("[scrollY, document.activeElement.tagName]"), "0,BODY");
        browser_->evaluate("frames[0].document.querySelectorAll('nav a')[1].click()");
        QCOMPARE(browser_->evaluate("frames[0].document.querySelector('section.current').id"),
                 "step-1");
        QCOMPARE(browser_->evaluate("frames[0].location"), "about:srcdoc");
    }

    void textFromFilesStaysText() {
        const std::string markup = "</title></script>\"><img src=x onerror=alert(1)>&amp;";
        History history(forward("x", {"y = aten.neg.default(x)", "return y"}));
        const NodeId node = history.graph().find("y");
        Rewriter rewriter = history.rewriter();
        rewriter.record(edit::SetName{node, "<img>"});
        rewriter.setCall(node, {Op::CallFunction, "<img>", {Argument::string(markup)}});
        rewriter.record(edit::SetOrigin{node, {"File: <img>.py:1 in f, code: " + markup}});
        history.commit(rewriter.finish({.pass = markup,
                                        .rule = markup,
                                        .anchor = node,
                                        .reason = markup,
                                        .stage = markup,
                                        .source = markup,
                                        .byDesign = markup}));
        const std::string html = report::htmlOf("<img>.txt", {report::Run(markup, history)}, {},
                                                Workers::in(binFolder()).layout);
        QCOMPARE(countOf(html, "<img"), 0);
        NEED_BROWSER();
        browser_->open(scratch_.write("markup.html", html), "step-1");
        QCOMPARE(browser_->evaluate("[document.images.length, document.scripts.length]"), "0,1");
        QCOMPARE(browser_->evaluate("document.title"), "Steps in <img>.txt");
        COMPARE_TEXT(seen("h1").toStdString(), markup + " at <img>");
        QVERIFY(seen(".after text").contains("<img>"));
        QCOMPARE(browser_->complaints, QStringList());
    }
};

}  // namespace fxlens::test

QTEST_GUILESS_MAIN(fxlens::test::ReportTest)
#include "ReportTest.moc"
