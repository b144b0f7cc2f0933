#pragma once

#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QApplication>
#include <list>

#include "app/window/MainWindow.h"
#include "core/document/services/Workers.h"
#include "tests/support/Checks.h"
#include "tests/support/Paths.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/MessageBar.h"

namespace fxlens::test {

/// The real window, shown and active, with every item model under Qt's model tester.
class DrivenWindow : public MainWindow {
public:
    explicit DrivenWindow(const Workers& workers = Workers::in(binFolder())) : MainWindow(workers) {
        for (const auto* view : findChildren<QAbstractItemView*>())
            testers_.emplace_back(view->model());
        resize(1500, 920);
        show();
        activateWindow();
        (void)QTest::qWaitForWindowActive(this);
    }

    /// Waits until no file is being read and the canvas shows the current state.
    [[nodiscard]] bool settle() {
        return QTest::qWaitFor([this] { return !files().isBusy() && !canvas().isLayingOut(); },
                               60'000);
    }

    [[nodiscard]] bool open(const std::string& path) {
        files().openPath(QString::fromStdString(path));
        return settle() && !document().isEmpty();
    }

    /// Goes to whichever widget has the focus, as a real key does.
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(windowHandle(), key, modifiers);
    }

    /// Where a node of the shown subgraph is in the canvas's viewport.
    QPoint placeOf(const std::string& name) {
        const NodeId node = document().graph().find(name, document().subgraph());
        return canvas().toView(toQt(canvas().drawing()->boxOf(node)->rect).center()).toPoint();
    }

    void clickNode(const std::string& name) {
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {}, placeOf(name));
    }

    std::string selectedName() {
        const NodeId node = document().selection();
        return node == NodeId::None ? "" : document().graph()[node].name;
    }

    template <class Panel>
    Panel& panel(const QString& name = {}) {
        return *findChild<Panel*>(name);
    }

private:
    /// These go before the widgets, as a QTreeWidget resets its model when it is half destroyed.
    std::list<QAbstractItemModelTester> testers_;
};

}  // namespace fxlens::test
