#include <QAbstractButton>
#include <QClipboard>
#include <QDesktopServices>
#include <QFileDialog>
#include <QInputDialog>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QWheelEvent>
#include <cstdio>
#include <random>

#include "app/window/Recovery.h"
#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/files/PatternFile.h"
#include "tests/app/window/DrivenWindow.h"
#include "tests/support/Graphs.h"
#include "tests/support/Programs.h"
#include "tests/support/Sanitizers.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/RuleEditor.h"

namespace fxlens::test {
namespace {

constexpr std::size_t kMaxOpenFiles = 3;

int settingOr(const char* variable, int usual) {
    return qEnvironmentVariableIsSet(variable) ? qEnvironmentVariableIntValue(variable) : usual;
}

/// Each action below `menu`, by its path.
void collectActions(QWidget& menu, const QString& path, QMap<QString, QAction*>& into) {
    for (QAction* action : menu.actions()) {
        if (QMenu* inner = action->menu()) {
            emit inner->aboutToShow();
            collectActions(*inner, path + action->text() + " > ", into);
        } else if (!action->isSeparator() && action->isEnabled()) {
            into[path + action->text()] = action;
        }
    }
}

}  // namespace

/// Uses the window at random, without waiting for it. FXLENS_ACTIONS and FXLENS_SEED choose another
/// run, and FXLENS_TELL=1 prints each action. The seed fixes the choices, but not the timing.
class RandomActionsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::unique_ptr<DrivenWindow> window_;
    std::mt19937 random_{static_cast<unsigned>(settingOr("FXLENS_SEED", 1))};
    QStringList files_;
    QSet<QString> triggered_;
    int saves_ = 0;

    int below(qsizetype count) {
        return static_cast<int>(random_() % static_cast<std::size_t>(count));
    }
    template <class Items>
    auto oneOf(const Items& items) {
        return *(items.begin() + below(std::ssize(items)));
    }
    static void tell(const QString& what) {
        if (qEnvironmentVariableIsSet("FXLENS_TELL")) fprintf(stderr, "%s\n", qPrintable(what));
    }

    void prepareFiles() {
        for (const char* file :
             {"resources/samples/block_joint.txt", "resources/samples/router_dynamo.txt",
              "resources/samples/mlp_flex_gemm.txt", "resources/samples/fusion_run.fxlens",
              "tests/fixtures/meta/control_flow.txt", "tests/fixtures/formats/cold_logs.log.gz",
              "tests/fixtures/formats/gate.pt2", "tests/fixtures/recordings/broken.fxlens",
              "tests/fixtures/recordings/branches.fxlens",
              "tests/fixtures/recordings/checked.fxlens",
              "tests/fixtures/formats/kernels_debug.zip",
              "tests/fixtures/workspaces/version1.fxlens"})
            files_ << shown(
                scratch_.write(std::filesystem::path(file).filename(), projectText(file)));
        files_ << shown(scratch_.write("long.txt", layeredGraphText(kSanitized ? 50 : 300)))
               << shown(scratch_.write("cut.txt", layeredGraphText(3).substr(0, 400)))
               << shown(scratch_.write("unsorted.txt",
                                       forwardText("x", {"a = aten.neg.default(b)",
                                                         "b = aten.neg.default(x)", "return a"})));
    }

    /// Nothing but a mock is ever started, and nothing is written outside the scratch folder.
    void confine() {
        const QString mock = shown("sh " + scratch_.write("mock", "echo a mock; exit 1"));
        const QMap<QString, QString> fields{{"profileWorker", mock},
                                            {"profilePython", mock},
                                            {"measure/launcher", mock},
                                            {"measure/command", mock},
                                            {"python/interpreter", mock},
                                            {"record/launcher", mock},
                                            {"record/command", mock},
                                            {"python/file", shown(scratch_.write("pass.py", ""))},
                                            {"python/function", "mine"},
                                            {"record/folder", shown(scratch_.path(""))},
                                            {"record/output", "recorded.fxlens"}};
        for (const auto& [name, text] : fields.asKeyValueRange()) {
            auto* field = window_->findChild<QLineEdit*>(name);
            QVERIFY2(field, qPrintable(name));
            field->setText(text);
            field->setReadOnly(true);
        }
        for (const char* scheme : {"file", "http", "https", "mailto"})
            QDesktopServices::setUrlHandler(scheme, this, "ignoreUrl");
    }

    void answerDialog() {
        if (QWidget* popup = QApplication::activePopupWidget()) {
            tell("in a popup");
            // Posted, since it may open a dialog, and this must be free to answer that.
            const Qt::Key key =
                oneOf(std::array{Qt::Key_Down, Qt::Key_Down, Qt::Key_Return, Qt::Key_Escape});
            return QApplication::postEvent(popup, new QKeyEvent(QEvent::KeyPress, key, {}));
        }
        auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
        if (!dialog) return;
        tell("answer " + dialog->windowTitle());
        if (auto* box = qobject_cast<QMessageBox*>(dialog)) return oneOf(box->buttons())->click();
        if (below(3) == 0) return dialog->reject();
        if (auto* input = qobject_cast<QInputDialog*>(dialog)) {
            if (below(3) > 0)
                input->setTextValue(oneOf(
                    QStringList{"", "(", "x", "mm", "s0=3", "torch.ops.aten.sin.default(mm)"}));
        } else if (auto* chooser = qobject_cast<QFileDialog*>(dialog)) {
            const bool saving = chooser->acceptMode() == QFileDialog::AcceptSave;
            if (chooser->fileMode() == QFileDialog::Directory) return dialog->reject();
            chooser->findChild<QLineEdit*>("fileNameEdit")
                ->setText(saving ? shown(scratch_.path("saved" + std::to_string(++saves_)))
                                 : oneOf(files_));
        }
        dialog->accept();
    }

    /// One that has not had its turn, if there is one.
    void triggerMenuAction() {
        QMap<QString, QAction*> actions;
        collectActions(*window_->menuBar(), {}, actions);
        QStringList paths = actions.keys();
        paths.removeIf([this](const QString& path) { return triggered_.contains(path); });
        const QString path = oneOf(paths.isEmpty() ? actions.keys() : paths);
        tell(path);
        triggered_ << path;
        actions[path]->trigger();
    }

    void pressKey() {
        using namespace Qt;
        static const std::array keys{Key_F10,      Key_F10,       Key_F10,    Key_F8,    Key_F5,
                                     Key_F6,       Key_F9,        Key_Up,     Key_Down,  Key_Down,
                                     Key_Left,     Key_Right,     Key_Return, Key_Space, Key_Escape,
                                     Key_Tab,      Key_Backspace, Key_Delete, Key_Home,  Key_End,
                                     Key_PageDown, Key_Plus,      Key_Minus};
        const Key key = below(3) == 0 ? static_cast<Key>(Key_A + below(26)) : oneOf(keys);
        const KeyboardModifier modifier = oneOf(std::array{
            NoModifier, NoModifier, NoModifier, NoModifier, ShiftModifier, ControlModifier});
        tell("press " + QKeySequence(modifier | key).toString());
        const QWidget* top = QApplication::activeWindow();
        QTest::keyClick((top && top->isVisible() ? top : window_.get())->windowHandle(), key,
                        modifier);
    }

    void useMouse() {
        QWidgetList widgets = window_->findChildren<QWidget*>();
        widgets.removeIf([](const QWidget* widget) { return widget->visibleRegion().isEmpty(); });
        const bool onCanvas = window_->canvas().isVisible() && below(3) == 0;
        if (widgets.isEmpty()) return;
        QWidget* widget = onCanvas ? window_->canvas().viewport() : oneOf(widgets);
        const auto somewhere = [&] {
            return widget->mapTo(widget->window(),
                                 QPoint(below(widget->width()), below(widget->height())));
        };
        const QPoint place = somewhere(), other = somewhere();
        QWindow* top = widget->window()->windowHandle();
        const int gesture = below(8);
        tell(QString("mouse %1 on %2").arg(gesture).arg(widget->metaObject()->className()));
        if (gesture == 0) return QTest::mouseDClick(top, Qt::LeftButton, {}, place);
        if (gesture == 1) return QTest::mouseClick(top, Qt::RightButton, {}, place);
        if (gesture == 2) {
            QWheelEvent wheel(place, top->mapToGlobal(place), {}, {0, below(961) - 480}, {},
                              below(2) == 0 ? Qt::NoModifier : Qt::ControlModifier,
                              Qt::NoScrollPhase, false);
            QApplication::sendEvent(top, &wheel);
        } else if (gesture == 3 && onCanvas) {
            QTest::mousePress(top, Qt::LeftButton, {}, place);
            QTest::mouseMove(top, other);
            QTest::mouseRelease(top, Qt::LeftButton, {}, other);
        } else {
            QTest::mouseClick(top, Qt::LeftButton, {}, place);
        }
    }

    void useDocument() {
        LiveDocument& document = window_->document();
        const int kind = document.isEmpty() ? 0 : below(10);
        tell(QString("document %1").arg(kind));
        if (kind < 2) return window_->files().openPath(oneOf(files_));
        if (kind > 3) return document.reveal(oneOf(document.graph().nodes(document.subgraph())));
        if (kind == 2) return QApplication::clipboard()->setText(shown(layeredGraphText(below(4))));
        const std::string_view rules = embedded::exampleRules();
        window_->panel<RuleEditor>().edit().setPlainText(
            shown(rules.substr(0, static_cast<std::size_t>(below(2 * std::ssize(rules))))));
    }

    void act() {
        if (QApplication::activePopupWidget() || QApplication::activeModalWidget())
            return answerDialog();
        if (window_->document().files().size() > kMaxOpenFiles)
            window_->document().closeShownFile();
        if (below(20) == 0)
            for (QDialog* dialog : window_->findChildren<QDialog*>()) dialog->hide();
        if (!window_->isVisible() || !QApplication::activeWindow()) {
            window_->show();
            window_->activateWindow();
        }
        const int kind = below(10);
        kind < 2   ? triggerMenuAction()
        : kind < 5 ? pressKey()
        : kind < 8 ? useMouse()
                   : useDocument();
    }

public slots:
    void ignoreUrl(const QUrl& /*url*/) {}

private slots:
    void theWindowSurvivesAndItsWorkCanBeSaved() {
        QSettings().clear();
        QVERIFY(QDir::setCurrent(shown(scratch_.path(""))));
        for (const char* variable : {"XDG_CACHE_HOME", "XDG_DATA_HOME"})
            qputenv(variable, scratch_.path("home").c_str());
        prepareFiles();
        window_ =
            std::make_unique<DrivenWindow>(Workers{Workers::in(binFolder()).layout, {"false"}});
        confine();
        if (QTest::currentTestFailed()) return;
        const Recovery recovery(*window_, shown(scratch_.path("recovery")));
        QTimer dialogs;
        connect(&dialogs, &QTimer::timeout, this, &RandomActionsTest::answerDialog);
        dialogs.start(5);

        LiveDocument& document = window_->document();
        const int count = settingOr("FXLENS_ACTIONS", kSanitized ? 600 : 2000);
        int whileLoading = 0, whileLayingOut = 0;
        for (int i = 0; i < count && !QTest::currentTestFailed(); ++i) {
            whileLoading += window_->files().isBusy();
            whileLayingOut += window_->canvas().isLayingOut();
            act();
            QTest::qWait(below(30) == 0 ? 50 : 0);
            if (document.isEmpty()) continue;
            QVERIFY(document.graph().contains(document.subgraph()));
            QVERIFY(document.selection() == NodeId::None ||
                    indexOf(document.selection()) < document.graph().idLimit());
        }
        qInfo("%d actions: %d while loading, %d during a layout; %lld different ones of the menus",
              count, whileLoading, whileLayingOut, triggered_.size());
        QVERIFY(whileLoading > 0 && whileLayingOut > 0);

        QVERIFY(window_->open(files_[0].toStdString()));
        const OpenFile saved(openAnyBytes("saved", WorkspaceCopy(document).text()));
        QVERIFY(saved.problems.empty());
        COMPARE_TEXT(printReadable(saved.graphs[saved.first]->stepper().graph()),
                     printReadable(document.graph()));
    }

    void cleanup() {
        window_.reset();
        for (const char* scheme : {"file", "http", "https", "mailto"})
            QDesktopServices::unsetUrlHandler(scheme);
    }
};

}  // namespace fxlens::test

QTEST_MAIN(fxlens::test::RandomActionsTest)
#include "RandomActionsTest.moc"
