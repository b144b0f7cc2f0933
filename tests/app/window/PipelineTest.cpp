#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QToolBar>
#include <QTreeView>
#include <algorithm>
#include <thread>

#include "core/rewrite/passes/Passes.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "views/rules/RuleController.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/PipelinePanel.h"

namespace fxlens::test {

class PipelineTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;

    const Stepper& stepper() { return window_->document().stepper(); }
    std::string running() { return pipelineText(stepper().pipeline()); }
    std::string nextText() { return window_->panel<MatchPanel>().toPlainText().toStdString(); }
    template <class Widget>
    Widget& part() {
        return *window_->panel<PipelinePanel>().findChild<Widget*>();
    }

    void type(const QString& text) {
        auto& field = part<QLineEdit>();
        field.setFocus();
        field.selectAll();
        QTest::keyClicks(&field, text);
        window_->press(Qt::Key_Return);
    }

    void clickRow(const QString& name) {
        auto& list = part<QTreeView>();
        const QAbstractItemModel& rows = *list.model();
        const QModelIndex row = rows.match(rows.index(0, 0), Qt::DisplayRole, name, 1,
                                           Qt::MatchExactly | Qt::MatchRecursive)
                                    .first();
        list.scrollTo(row);
        QTest::mouseClick(list.viewport(), Qt::LeftButton, {},
                          list.visualRect(row.siblingAtColumn(2)).center());
    }

private slots:
    void init() {
        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(window_->open(scratch_.write("layers.txt", layeredGraphText(40))));
        window_->press(Qt::Key_J, Qt::ControlModifier);
        QTRY_VERIFY(part<QTreeView>().hasFocus());
    }
    void cleanup() { window_.reset(); }

    void switchesOrdersAndConfiguresPasses() {
        type("pointless_convert, pointless_view");
        clickRow("any_float_casts");
        window_->press(Qt::Key_Space);
        window_->press(Qt::Key_Down, Qt::AltModifier);
        COMPARE_TEXT(running(), "pointless_view,pointless_convert:any_float_casts");
        QVERIFY(stepper().pending());
        QVERIFY(window_->toolBar().findChild<QComboBox*>()->currentText().startsWith("Your own"));

        clickRow("pointless_view");
        window_->press(Qt::Key_Space);
        QTest::mouseClick(&part<QCheckBox>(), Qt::LeftButton, {}, {8, 8});
        COMPARE_TEXT(running(), "pointless_convert:any_float_casts,repeat");
        QCOMPARE(part<QLineEdit>().text(), shown(running()));
        QVERIFY(!stepper().pending());
    }

    void aMistypedPipelineChangesNothing() {
        const std::string before = running();
        type("pointless_view:<b>");
        COMPARE_TEXT(running(), before);
        QVERIFY(std::ranges::any_of(
            window_->panel<PipelinePanel>().findChildren<QLabel*>(), [](const QLabel* label) {
                return label->isVisible() && label->text().contains("has no option '<b>'");
            }));
    }

    void namesALoopOfTheEditorsRules() {
        auto& controller = *window_->findChild<RuleController*>();
        controller.setText(
            "def same(x): return x.relu()\n"
            "register_replacement(same, same, [torch.empty(4)], fwd_only, PatternMatcherPass())");
        QTRY_VERIFY(controller.isInUse());
        type("pointless_view,repeat");
        QVERIFY(controller.isInUse());
        window_->press(Qt::Key_F5);
        QTRY_VERIFY(contains(nextText(), "The passes loop"));
        VERIFY_CONTAINS(nextText(), "every round, the firings of same bring the same graph back");
        QCOMPARE(stepper().graph().find("view_0"), NodeId::None);
    }

    void aSlowSearchCanBePausedAndTakenUp() {
        const auto slowly = [](const Match& match, Rewriter& rewriter) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
            return rewriter.graph()[match.anchor].name == "x_0" ? fired("At last.")
                                                                : declined("Not yet.");
        };
        const Pass slow{.name = "slow",
                        .sweeps = {{.rules = {{"slow", pattern::anyNode(), slowly}}}}};
        window_->document().setPipeline({std::make_shared<const Pass>(slow)});
        QVERIFY(stepper().pausedSearch());
        VERIFY_CONTAINS(nextText(), "has not ended");
        QTest::keyClick(window_.get(), Qt::Key_Escape);
        const double done = stepper().pausedSearch()->progress();
        QTest::qWait(50);
        QCOMPARE(stepper().pausedSearch()->progress(), done);
        window_->press(Qt::Key_F4);
        QTRY_VERIFY(contains(nextText(), "At last."));
        window_.reset();
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::PipelineTest)
#include "PipelineTest.moc"
