#include <QLabel>
#include <QLineEdit>
#include <csignal>

#include "app/window/WorkspaceController.h"
#include "core/document/AnyFile.h"
#include "core/document/edit/HandEdits.h"
#include "core/document/stepping/LiveCompile.h"
#include "core/recording/RunVerdicts.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Programs.h"
#include "views/recording/OutputLog.h"
#include "views/recording/RecordDialog.h"
#include "views/timeline/MatchPanel.h"

namespace fxlens::test {
namespace {

constexpr int kPythonMs = 200'000;

/// The fusion holds only where `scale` is not negative, which is so at two of its three sites.
constexpr auto kWrongFusion = R"(
import torch
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.pattern_matcher import PatternMatcherPass, fwd_only, register_replacement

def scaled_abs(x, scale):
    return x.abs() * scale

def fused(x, scale):
    return (x * scale).abs()

rules = PatternMatcherPass(pass_name="fusions")
register_replacement(scaled_abs, fused, [torch.empty(4), torch.empty(4)], fwd_only, rules)

def compiler(module, inputs):
    rules.apply(module)
    module.recompile()
    return module

def model(x):
    return scaled_abs(x, x.exp()) + scaled_abs(x + 1, x.sin()) + scaled_abs(x - 1, x.sigmoid())

x = torch.linspace(-3, 3, 16)
result = torch.compile(model, backend=aot_autograd(fw_compiler=compiler))(x)
print("the result is " + ("right" if torch.allclose(result, model(x), atol=1e-5) else "wrong"))
)";

/// Two graphs, with no import of the compiler.
constexpr auto kTwoGraphs = R"(
import os, torch
from torch.fx.passes.infra.pass_base import PassResult
from torch.fx.passes.infra.pass_manager import PassManager

def retarget(module, old, new):
    for node in module.graph.find_nodes(op="call_function", target=old):
        node.target = new
    return PassResult(module, True)

def to_abs(module):
    return retarget(module, torch.neg, torch.abs)

def to_sin(module):
    return retarget(module, torch.cos, torch.sin)

def to_exp(module):
    return retarget(module, torch.tanh, torch.exp)

print(f"server {os.getppid()}")
for _ in range(2):
    module = torch.fx.symbolic_trace(lambda x: torch.tanh(torch.cos(torch.neg(x))))
    PassManager([to_abs, to_sin, to_exp])(module)
    print(" ".join(node.target.__name__ for node in module.graph.nodes if callable(node.target)))
)";

}  // namespace

/// Debugs real compiles through keys.
class LiveCompileTest : public QObject {
    Q_OBJECT

    std::unique_ptr<DrivenWindow> window_;
    Scratch scratch_;
    const QString python_ = qEnvironmentVariable("FXLENS_PYTHON", "python3");
    int runs_ = 0;
    std::string lastStop_;

    LiveDocument& document() { return window_->document(); }
    RecordDialog& dialog() { return window_->panel<RecordDialog>(); }
    QLineEdit& field(const QString& name) { return window_->panel<QLineEdit>("record/" + name); }
    std::string output() { return dialog().findChild<OutputLog*>()->toPlainText().toStdString(); }
    std::size_t state() { return indexOf(document().history().current()); }
    std::string barText() {
        return window_->panel<QFrame>("Live compile").findChild<QLabel*>()->text().toStdString();
    }

    void prepare(const char* script) {
        scratch_.write("script.py", script);
        field("command").setText(python_ + " script.py");
        field("folder").setText(shown(scratch_.path("")));
        field("launcher").setText("env A=1");
    }

    void confirm() {
        lastStop_.clear();
        field("output").setText(QString("run%1.fxlens").arg(++runs_));
        QTest::keyClick(&field("command"), Qt::Key_Return);
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        window_->activateWindow();
        QTRY_COMPARE(QApplication::activeWindow(), window_.get());
        window_->press(key, modifiers);
    }

    /// What the bar says of it; or the command's output, if that ends first.
    std::string nextStop() {
        const auto isNew = [this] {
            return contains(barText(), "waits") && barText() != lastStop_;
        };
        (void)QTest::qWaitFor([&] { return isNew() || !dialog().isRecording(); }, kPythonMs);
        return isNew() ? lastStop_ = barText() : output();
    }

    [[nodiscard]] bool ends() {
        return QTest::qWaitFor([this] { return !dialog().isRecording(); }, kPythonMs) &&
               window_->settle();
    }

    [[nodiscard]] bool debug(const char* script) {
        prepare(script);
        press(Qt::Key_D, Qt::ControlModifier | Qt::ShiftModifier);
        confirm();
        return contains(nextStop(), "before the pass to_abs");
    }

private slots:
    void initTestCase() {
        if (QProcess::execute(
                python_, {"-c", "import importlib.util as u; exit(not u.find_spec('torch'))"}) != 0)
            QSKIP("FXLENS_PYTHON has no PyTorch");
    }
    void init() { window_ = std::make_unique<DrivenWindow>(); }
    void cleanup() { window_.reset(); }

    void aWrongFusionIsFoundAndSkipped() {
        prepare(kWrongFusion);
        press(Qt::Key_R, Qt::ControlModifier | Qt::ShiftModifier);
        confirm();
        QVERIFY(ends());
        VERIFY_CONTAINS(output(), "the result is wrong");
        press(Qt::Key_F12);
        QTRY_VERIFY(window_->command("debug-to-step").isEnabled());
        const std::shared_ptr<OpenGraph> checked = document().shownGraph();

        press(Qt::Key_F10, Qt::ControlModifier);
        QCOMPARE(field("stopAt").text(), "scaled_abs:2");
        confirm();
        VERIFY_CONTAINS(nextStop(), "before firing 2 of scaled_abs, at mul_1");
        QCOMPARE(document().pending()->cause.matched.size(), 2U);
        VERIFY_CONTAINS(window_->panel<MatchPanel>().toPlainText().toStdString(), "F8 skips it");
        const std::size_t present = state();
        press(Qt::Key_F10, Qt::ShiftModifier);
        QCOMPARE(state(), present - 1);
        QVERIFY(!window_->command("skip").isEnabled());
        press(Qt::Key_F5);
        QTRY_COMPARE(state(), present);
        QVERIFY(document().stepper().source().awaitsChoice());
        press(Qt::Key_F8);
        VERIFY_CONTAINS(nextStop(), "before firing 3");
        QVERIFY(document().history().step(document().history().current()).cause.skipped);
        press(Qt::Key_F6);
        VERIFY_CONTAINS(nextStop(), "at the end of the pass fusions");
        press(Qt::Key_F5);
        QVERIFY(ends());
        VERIFY_CONTAINS(output(), "the result is right");
        QVERIFY(dialog().isVisible());
        COMPARE_TEXT(document().shownEntry().name, "forward");
        QVERIFY(!document().shownFile().live && wasChecked(*document().stepper().recorded()));
        QVERIFY(!window_->panel<WorkspaceController>().unsaved().isIn(document()));

        document().show(checked);
        press(Qt::Key_F8, Qt::ControlModifier);
        QCOMPARE(field("skip").text(), "scaled_abs:2");
        confirm();
        QVERIFY(ends());
        VERIFY_CONTAINS(output(), "the result is right");
    }

    void breakpointsHoldInAllGraphsAndOwnStepsAreKept() {
        QVERIFY(debug(kTwoGraphs));
        document().toggle({Breakpoint::Kind::Pass, "to_sin"});
        press(Qt::Key_F5);
        VERIFY_CONTAINS(nextStop(), "before the pass to_sin");
        const GraphFile saved = openAnyBytes("saved", WorkspaceCopy(document()).text());
        QCOMPARE(saved.graphs.at(0).recorded->history.size(), 2U);

        const std::shared_ptr<OpenGraph> edited = document().shownGraph();
        document().commit(
            replaceUsesByHand(document().stepper(), document().graph().find("cos"), "x"));
        QVERIFY(!document().pending());
        press(Qt::Key_F4, Qt::ShiftModifier);
        press(Qt::Key_F8);
        VERIFY_CONTAINS(nextStop(), "at the end of the pass to_sin");
        QVERIFY(document().shownGraph() != edited && document().isOpen(edited));

        press(Qt::Key_F5);
        VERIFY_CONTAINS(nextStop(), "before the pass to_sin");
        QCOMPARE(document().stepper().recorded()->id, 1U);
        QVERIFY(document().stepper().breakpointHit());
        document().reveal(document().graph().find("tanh"));
        press(Qt::Key_F9);
        press(Qt::Key_F5);
        VERIFY_CONTAINS(nextStop(),
                        "at the end of the pass to_exp. It has hit the breakpoint on a node");
        press(Qt::Key_F5);
        QVERIFY(ends());
        VERIFY_CONTAINS(output(), "abs cos exp");
        VERIFY_CONTAINS(output(), "abs sin exp");
        QVERIFY(document().isOpen(edited));
    }

    void aPauseStopsARunningCompile() {
        prepare(R"(
import time, torch
from torch.fx.passes.pass_manager import PassManager

def idle(module):
    return module

module = torch.fx.symbolic_trace(lambda x: -x)
while True:
    PassManager([idle])(module)
    time.sleep(0.05)
)");
        press(Qt::Key_D, Qt::ControlModifier | Qt::ShiftModifier);
        field("stopAt").setText("absent");
        confirm();
        QTRY_VERIFY_WITH_TIMEOUT(!document().isEmpty(), kPythonMs);
        COMPARE_TEXT(barText(), "The command is running.");
        press(Qt::Key_F6, Qt::ShiftModifier);
        VERIFY_CONTAINS(nextStop(), "the pass idle");
        press(Qt::Key_F5, Qt::ShiftModifier);
        QVERIFY(ends());
        QVERIFY(!document().shownFile().live);
    }

    void closingItsFileEndsTheCommand() {
        QVERIFY(debug(kTwoGraphs));
        press(Qt::Key_W, Qt::ControlModifier);
        QVERIFY(ends());
        VERIFY_CONTAINS(output(), "KeyboardInterrupt");
    }

    void aDeadLinkLeavesWhatHasCome() {
        QVERIFY(debug(kTwoGraphs));
        press(Qt::Key_F10);
        VERIFY_CONTAINS(nextStop(), "at the end of the pass to_abs");
        QTRY_VERIFY(contains(output(), "server "));
        kill(std::stoi(output().substr(output().find("server ") + 7)), SIGKILL);
        QVERIFY(ends());
        VERIFY_CONTAINS(output(), "Python was ended by signal 9");
        QVERIFY(!document().pending() && !window_->command("stop-command").isEnabled());
        QCOMPARE(state(), 1U);
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::LiveCompileTest)
#include "LiveCompileTest.moc"
