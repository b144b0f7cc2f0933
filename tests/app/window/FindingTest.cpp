#include <QLineEdit>

#include "core/base/Json.h"
#include "core/document/services/StepChecks.h"
#include "core/ir/print/SourceLine.h"
#include "core/layout/BoxText.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Programs.h"
#include "views/common/Text.h"
#include "views/graphs/GraphsPanel.h"
#include "views/recording/PythonPanel.h"
#include "views/recording/RunPanels.h"
#include "views/rules/AttemptView.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens::test {

/// Finding one's way in the recording of a framework.
class FindingTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    const std::string run_ = projectPath("tests/fixtures/recordings/engine.fxlens");

    LiveDocument& document() { return window_->document(); }

    static QModelIndex rowWith(const QAbstractItemView& view, const QString& part) {
        const QAbstractItemModel& model = *view.model();
        return model
            .match(model.index(0, 0), Qt::DisplayRole, part, 1,
                   Qt::MatchContains | Qt::MatchRecursive)
            .value(0);
    }

    static void click(QAbstractItemView& view, const QModelIndex& row) {
        view.scrollTo(row);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(row).center());
    }

    static std::string cell(const QModelIndex& parent, int row, int column) {
        return parent.model()->index(row, column, parent).data().toString().toStdString();
    }

    std::string found(const QString& query) {
        window_->press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(QApplication::focusWidget(), query);
        window_->press(Qt::Key_Return);
        return joined(document().found(), " ",
                      [this](NodeId id) { return document().graph()[id].name; });
    }

private slots:
    void init() {
        window_ = std::make_unique<DrivenWindow>();
        QVERIFY(window_->open(run_));
    }
    void cleanup() { window_.reset(); }

    void graphsSayWhatTheyAreOf() {
        const auto& graphs = window_->panel<GraphsPanel>();
        const QModelIndex first = rowWith(graphs, "0/0 Engine.forward");
        VERIFY_CONTAINS(cell(first, 0, 0), "Graph break: A branch depends on a tensor's data");
        QVERIFY(rowWith(graphs, "1/0 Engine.forward from line").isValid());
        VERIFY_CONTAINS(cell(rowWith(graphs, "2/1 <lambda>"), 0, 0), "Recompiled: tensor 'x' size");
        QVERIFY(rowWith(graphs, "piece 1 of 1, submod_0").isValid());
        const QModelIndex patterns = rowWith(graphs, "pattern graphs");
        QVERIFY(patterns.isValid() && !graphs.isExpanded(patterns));
        const Json listed = Json::parse(runProgram("fxlens", {"list", run_, "--json"}).out);
        QVERIFY(listed["graphs"][0]["is_pattern"] == true);
        QVERIFY(listed["graphs"][1]["function"] == "Engine.forward");
    }

    void aPatternGraphIsNeverTheFirstWrongStep() {
        window_->press(Qt::Key_F12);
        QTRY_VERIFY_WITH_TIMEOUT(firstWrongIn(document()).has_value(), 60'000);
        QVERIFY(!document().stepper().recorded()->isPattern);
        const Json verdicts = Json::parse(runProgram("fxlens", {"verify", run_, "--json"}).out);
        QVERIFY(verdicts["first_wrong"].is_null());
        VERIFY_CONTAINS(verdicts["steps"][0]["message"].get<std::string>(), "library's pattern");
    }

    void nodesAreFoundByParameterLineAndCode() {
        const std::string weight = found("q_proj.0.weight");
        const Node& parameter = document().graph()[document().graph().find(weight)];
        COMPARE_TEXT(parameterLabel(parameter), "q_proj.0.weight");
        COMPARE_TEXT(found("param:q_proj"), weight);
        // The innermost frame of the product is in torch/nn.
        const SourceLine own = ownFrameOf(document().graph()[document().graph().find("mm")].origin)
                                   .value_or(SourceLine());
        COMPARE_TEXT(own.code, "q = self.q_proj(x)");
        const QString place = toQt(own.file) + ":" + toQt(own.line);
        COMPARE_TEXT(found(place), "permute mm");
        COMPARE_TEXT(found(place.chopped(1)), "");
        COMPARE_TEXT(found("code:q.sum()"), "sum_1 gt");
        COMPARE_TEXT(found("q = self.q_proj("), "permute mm");
    }

    void equalMissesAreOneGroupAndTheAttemptShowsTheSecondMatch() {
        window_->press(Qt::Key_F2, Qt::ControlModifier);
        auto& misses = window_->panel<RunMissesPanel>();
        QTRY_VERIFY(rowWith(misses, "InverseRoot").isValid());
        const QModelIndex first = misses.model()->index(0, 0);
        VERIFY_CONTAINS(first.data().toString().toStdString(), "×2");
        VERIFY_CONTAINS(cell(first, 0, 1), "other is 0.0001; the rule wants 1e-0");
        click(misses, misses.model()->index(0, 0, first));
        VERIFY_CONTAINS(window_->selectedName(), "reciprocal");
        QTest::keyClick(&misses, Qt::Key_Return);
        VERIFY_CONTAINS(window_->panel<AttemptView>().explanation().toStdString(),
                        "takes 0.0001 where the rule wants 1e-0");
        VERIFY_CONTAINS(window_->selectedName(), "add");
        VERIFY_CONTAINS(runProgram("fxlens", {"misses", run_}).out, "The same at 1 more node.");
    }

    void theOddFiringComesFirstAndAClickShowsIt() {
        window_->command("run-firings").trigger();
        auto& firings = window_->panel<FiringsPanel>();
        QTRY_VERIFY(rowWith(firings, "InverseRoot(epsilon=1e-05)  ×3").isValid());
        const QModelIndex rule = firings.model()->index(0, 0);
        VERIFY_CONTAINS(cell(rule, 0, 1), "Unlike most, x: f64[4, 8]");
        COMPARE_TEXT(cell(rule, 1, 1), "x: f32[4, 8]");
        const auto& match = window_->panel<MatchPanel>();
        click(firings, firings.model()->index(0, 0, rule));
        QVERIFY2(match.toPlainText().trimmed().startsWith("Step ", Qt::CaseInsensitive),
                 qPrintable(match.toPlainText()));
        window_->press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(match.toPlainText().trimmed().startsWith("Next", Qt::CaseInsensitive));
        auto& timeline = window_->panel<TimelinePanel>();
        click(timeline, rowWith(timeline, "reciprocal_1 · InverseRoot"));
        VERIFY_CONTAINS(match.toPlainText().left(60).toStdString(), "at reciprocal_1");
        VERIFY_CONTAINS(runProgram("fxlens", {"steps", run_, "--rule", "InverseRoot"}).out,
                        "Unlike most, x: f64[4, 8]");
        QCOMPARE(runProgram("fxlens", {"steps", run_, "--rule", "Other"}).status, 2);
    }

    void runPythonPassOffersTheRecordedInterpreterAndRunsNothingYet() {
        const Scratch scratch;
        const std::string python = scratch.write("my python", "");
        const QString key = R"("interpreter":)" + QString('"');
        const QString text =
            toQt(readFile(run_, 1 << 20)).replace(key + "python" + '"', key + toQt(python) + '"');
        QVERIFY(window_->open(scratch.write("run.fxlens", text.toStdString())));
        auto& interpreter = window_->panel<QLineEdit>("python/interpreter");
        for (const QString before : {"python3", "ssh host python"}) {
            window_->panel<QLineEdit>("python/file").clear();
            interpreter.setText(before);
            window_->press(Qt::Key_F5, Qt::ControlModifier);
            QVERIFY(!window_->panel<PythonPanel>().isRunning());
            QCOMPARE(interpreter.text(), before.contains(' ') ? before : "'" + toQt(python) + "'");
        }
    }

    void edgeOperatorsAreTitledLikeAtens() {
        const auto title = [this](const char* target) {
            return operatorTitle(document().graph(), {.target = target});
        };
        COMPARE_TEXT(title("executorch.exir.dialects.edge._ops.aten.add.Tensor"), "add");
        COMPARE_TEXT(title("executorch_exir_dialects_edge__ops_aten_view_copy_default"),
                     "view_copy");
        COMPARE_TEXT(title("executorch.exir.dialects.edge._ops.lib.quantize.default"),
                     "lib.quantize");
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::FindingTest)
#include "FindingTest.moc"
