// Drives the real window against the real worker, on a machine with a GPU, times it and saves
// pictures of it:
//
//     QT_QPA_PLATFORM=offscreen build/bin/fxlens-panel-on-gpu OUT_FOLDER

#include <QCheckBox>
#include <QElapsedTimer>
#include <QPlainTextEdit>
#include <QTabWidget>
#include <iostream>

#include "app/window/Appearance.h"
#include "tests/app/window/DrivenWindow.h"
#include "views/profile/ProfilePanel.h"

int main(int argc, char** argv) {
    using namespace fxlens;
    const QApplication application(argc, argv);
    const QString folder = QApplication::arguments().value(1, ".");
    applyTheme(ThemeChoice::Light);
    std::cout << std::unitbuf;
    test::DrivenWindow window(Workers::besideThisProgram());
    window.files().openSample("mlp_flex_gemm.txt");
    if (!window.settle()) return 1;
    window.document().reveal(window.document().graph().find("flex_gemm"));
    window.press(Qt::Key_Space);

    auto& panel = window.panel<ProfilePanel>();
    auto& tabs = *panel.findChild<QTabWidget*>();
    bool failed = false;
    const auto run = [&](const std::string& name, const std::function<void()>& start) {
        QElapsedTimer timer;
        timer.start();
        start();
        const bool ended = QTest::qWaitFor([&] { return !panel.isBusy(); }, 120'000);
        const ProfileState state = panel.state();
        failed = failed || !ended || state.failure || !state.report;
        std::cout << name << ": " << timer.elapsed() << " ms "
                  << (state.failure ? state.failure->message : "") << '\n';
        if (state.report) std::cout << state.report->details() << '\n';
        QTest::qWait(200);  // for the panel to lay itself out
        window.grab().save(folder + "/" + test::shown(name) + ".png");
    };
    auto& withPyTorch = window.panel<QCheckBox>("profileCompare");
    withPyTorch.setChecked(false);
    run("first", [&] { window.press(Qt::Key_F7); });
    withPyTorch.setChecked(true);
    run("profile", [&] { window.press(Qt::Key_F7); });
    withPyTorch.setChecked(false);
    run("all", [&] { window.press(Qt::Key_F7, Qt::ShiftModifier); });
    run("sweep", [&] { panel.sweep(); });
    tabs.setCurrentIndex(1);
    window.panel<QPlainTextEdit>("profileEpilogue")
        .setPlainText("lambda acc, gate=torch.randn(M, N, dtype=dtype): F.silu(acc) * gate");
    run("edited", [&] { window.press(Qt::Key_F7); });
    window.panel<QPlainTextEdit>("profileEpilogue")
        .setPlainText("lambda acc, bias=torch.randn(N, dtype=dtype): torch.tanh(acc + bias) * 30");
    run("edited_again", [&] { window.press(Qt::Key_F7); });
    return failed ? 1 : 0;
}
