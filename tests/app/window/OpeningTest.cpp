#include <sys/stat.h>

#include <QAbstractButton>
#include <QClipboard>
#include <QFileDialog>
#include <QLineEdit>
#include <QMimeData>
#include <QSettings>
#include <QStatusBar>
#include <QTimer>
#include <filesystem>

#include "core/ir/print/ReadablePrinter.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/core/readers/files/Fixtures.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "views/chrome/Breadcrumb.h"
#include "views/graphs/GraphsPanel.h"

namespace fxlens::test {

class OpeningTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    LiveDocument& document() { return window_->document(); }
    GraphsPanel& tree() { return window_->panel<GraphsPanel>(); }

    Lines rows(const QModelIndex& parent = {}, const std::string& indent = {}) {
        Lines lines;
        for (int row = 0; row < tree().model()->rowCount(parent); ++row) {
            const QModelIndex index = tree().model()->index(row, 0, parent);
            lines.push_back(indent + index.data().toString().toStdString());
            std::ranges::move(rows(index, indent + " "), std::back_inserter(lines));
        }
        return lines;
    }

    /// The last row with this label.
    void clickRow(const QString& label) {
        const QModelIndex row = tree()
                                    .model()
                                    ->match(tree().model()->index(0, 0), Qt::DisplayRole, label, -1,
                                            Qt::MatchExactly | Qt::MatchRecursive)
                                    .constLast();
        tree().scrollTo(row);
        QTest::mouseClick(tree().viewport(), Qt::LeftButton, {}, tree().visualRect(row).center());
    }

    void drop(const QMimeData& data) {
        QDragEnterEvent enter(QPoint(400, 300), Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent release({400, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(window_.get(), &enter);
        QApplication::sendEvent(window_.get(), &release);
    }

    void answerNextDialog(const std::string& path) {
        auto* timer = new QTimer(window_.get());
        connect(timer, &QTimer::timeout, timer, [timer, path] {
            const QWidget* dialog = QApplication::activeModalWidget();
            if (!dialog) return;
            timer->stop();
            auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
            name->setText(shown(path));
            QTest::keyClick(name, Qt::Key_Return);
        });
        timer->start(10);
    }

private slots:
    void init() {
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                           shown(scratch_.path("settings")));
        QSettings().clear();
        window_ = std::make_unique<DrivenWindow>();
    }
    void cleanup() { window_.reset(); }

    void showsALogAsATree() {
        QVERIFY(window_->open(fixturePath("warm_logs.log.gz")));
        COMPARE_TEXT(rows(), Lines{"warm_logs.log.gz", " compilation 0/0", "  Cache hit",
                                   "  Dynamo", "  Joint", "  Forward", "  Backward",
                                   " compilation 0/1", "  Cache hit", "  Dynamo", "  Forward"});
        clickRow("Backward");
        QVERIFY(document().graph().find("tangents_1") != NodeId::None);
        const QString crumbs = window_->panel<Breadcrumb>().text();
        VERIFY_CONTAINS(crumbs.toStdString(), "compilation 0/0 › <b>Backward</b>");
        VERIFY_CONTAINS(crumbs.toStdString(), "from its cache");
        QTest::keyClick(&tree(), Qt::Key_Up);
        COMPARE_TEXT(document().shownEntry().name, "Forward");
    }

    void opensAFileAndAFolderByDialog() {
        answerNextDialog(fixturePath("branch.pt2"));
        window_->press(Qt::Key_O, Qt::ControlModifier);
        QVERIFY(window_->settle());
        clickRow("false_graph_0");
        COMPARE_TEXT(document().graph().name(document().subgraph()), "false_graph_0");

        std::filesystem::create_directories(scratch_.path("debug/run/model"));
        scratch_.write("debug/run/model/a.py", fixtureBytes("gate_code.txt"));
        scratch_.write("debug/run/model/b.dot", fixtureBytes("gate.dot"));
        window_->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window_.get()));
        answerNextDialog(scratch_.path("debug"));
        window_->press(Qt::Key_O, Qt::ControlModifier | Qt::ShiftModifier);
        QVERIFY(window_->settle());
        COMPARE_TEXT(rows(), Lines{"branch.pt2", " GraphModule", "  true_graph_0",
                                   "  false_graph_0", "debug", " run/model", "  a.py", "  b.dot"});
    }

    void opensWhatIsDroppedOrPasted() {
        QMimeData file;
        file.setUrls({QUrl::fromLocalFile(shown(fixturePath("gate.dot")))});
        drop(file);
        QVERIFY(window_->settle());
        VERIFY_CONTAINS(window_->panel<Breadcrumb>().text().toStdString(),
                        "which operand goes where");
        QApplication::clipboard()->setText(shown(fixtureBytes("gate_graph.txt")));
        window_->press(Qt::Key_V, Qt::ControlModifier);
        QVERIFY(window_->settle());
        COMPARE_TEXT(rows(), Lines{"gate.dot", " GraphModule", "Pasted text 1", " GraphModule"});
    }

    void theStartPageOpensSamplesAndRecentFiles() {
        QTest::mouseClick(&window_->panel<QAbstractButton>("block_joint.txt"), Qt::LeftButton);
        QVERIFY(window_->settle());
        COMPARE_TEXT(document().shownFile().path, "block_joint.txt");
        QVERIFY(window_->open(fixturePath("gate.pt2")));
        window_ = std::make_unique<DrivenWindow>();
        QTest::mouseClick(&window_->panel<QAbstractButton>(shown(fixturePath("gate.pt2"))),
                          Qt::LeftButton);
        QVERIFY(window_->settle());
        COMPARE_TEXT(document().shownFile().path, fixturePath("gate.pt2"));
    }

    void badInputLeavesTheDocumentUntouched() {
        const std::string path = scratch_.write("good.txt", layeredGraphText(2));
        QVERIFY(window_->open(path));
        window_->press(Qt::Key_F10);
        const std::string before = printReadable(document().graph());
        QVERIFY(window_->open(scratch_.write("bad.txt", forwardText("x", {"return y"}))));
        VERIFY_CONTAINS(window_->messages().text().toStdString(), "bad.txt:3: 'y' is not defined");
        scratch_.write("good.txt", "no longer a graph");
        window_->press(Qt::Key_R, Qt::ControlModifier);
        QVERIFY(window_->settle());
        VERIFY_CONTAINS(window_->messages().text().toStdString(), "good.txt:1: no FX graph here");
        QCOMPARE(document().files().size(), 1U);
        COMPARE_TEXT(printReadable(document().graph()), before);
    }

    void reportsABrokenGraphAndOpensTheRest() {
        QVERIFY(window_->open(
            scratch_.write("log", forwardText("x", {"return y"}) + layeredGraphText(1))));
        VERIFY_CONTAINS(window_->messages().text().toStdString(), "Left out 1 broken graph");
        COMPARE_TEXT(rows(), Lines{"log", " Broken at line 3", " GraphModule"});
    }

    void unpacksAGraphWhenItIsChosen() {
        const std::string last = edited(layeredGraphText(2), "GraphModule", "Last");
        QVERIFY(window_->open(
            scratch_.write("long", layeredGraphText(1) + layeredGraphText(5000) + last)));
        QVERIFY(!document().shownFile().graphs[2]);
        std::filesystem::remove(scratch_.path("long"));
        clickRow("Last");
        QVERIFY(window_->settle());
        COMPARE_TEXT(printReadable(document().graph()), printReadable(graphFrom(last)));
    }

    void escapeCancelsOpening() {
        QCOMPARE(mkfifo(scratch_.path("pipe").c_str(), 0600), 0);
        window_->files().openPath(shown(scratch_.path("pipe")));
        QVERIFY(window_->files().isBusy());
        window_->press(Qt::Key_Escape);
        QVERIFY(window_->settle());
        QVERIFY(document().isEmpty());
        QVERIFY(window_->messages().text().isEmpty());
    }

    void followsAFileThatChanges() {
        QVERIFY(window_->open(scratch_.write("live.txt", layeredGraphText(1))));
        window_->clickNode("mm_0");
        scratch_.write("live.txt", layeredGraphText(2));
        QTRY_VERIFY_WITH_TIMEOUT(document().graph().find("mm_1") != NodeId::None, 60'000);
        COMPARE_TEXT(window_->selectedName(), "mm_0");
        COMPARE_TEXT(rows(), Lines{"live.txt", " GraphModule"});
    }

    void reloadingKeepsSteps() {
        QVERIFY(window_->open(scratch_.write("steps.txt", layeredGraphText(2))));
        window_->press(Qt::Key_F10);
        const OpenGraph* stepped = &document().shown();
        scratch_.write("steps.txt", layeredGraphText(1) + layeredGraphText(2));
        window_->press(Qt::Key_R, Qt::ControlModifier);
        QVERIFY(window_->settle());
        QCOMPARE(document().shownFile().graphs.size(), 2U);
        QCOMPARE(document().shownFile().graphs[1].get(), stepped);

        scratch_.write("steps.txt", layeredGraphText(3));
        window_->press(Qt::Key_R, Qt::ControlModifier);
        QVERIFY(window_->settle());
        COMPARE_TEXT(rows(), Lines{"steps.txt", " GraphModule", " GraphModule (before reload)"});
        QCOMPARE(&document().shown(), stepped);
        QVERIFY(document().history().canUndo());
        VERIFY_CONTAINS(window_->statusBar()->currentMessage().toStdString(),
                        "Kept your steps in 1 graph");
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::OpeningTest)
#include "OpeningTest.moc"
