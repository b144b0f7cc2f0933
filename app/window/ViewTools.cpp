#include <QActionGroup>
#include <QMenu>
#include <QSettings>
#include <QTimer>
#include <QToolBar>

#include "app/window/Appearance.h"
#include "app/window/Tools.h"
#include "core/document/NavigationHistory.h"
#include "views/canvas/GraphCanvas.h"
#include "views/canvas/Minimap.h"

// The keys after a tab belong to the canvas, so that they stay free for typing elsewhere.
namespace fxlens {
namespace {

void showInBar(Workbench& bench, QAction* action, const QString& icon) {
    action->setIcon(QIcon(":/icons/" + icon + ".svg"));
    action->setIconVisibleInMenu(false);
    const QString text = action->text().remove('&');
    const QString key = text.contains('\t') ? text.section('\t', 1) : action->shortcut().toString();
    action->setToolTip(QString("%1 (%2)").arg(text.section('\t', 0, 0), key));
    bench.canvasBar().addAction(action);
}

void addTravel(Workbench& bench, QMenu& menu) {
    const auto navigation = std::make_shared<NavigationHistory>(bench.document());
    QAction* back = menu.addAction("Go Bac&k", Qt::ALT | Qt::Key_Left);
    QAction* forward = menu.addAction("Go For&ward", Qt::ALT | Qt::Key_Right);
    const auto note = [=] {
        navigation->note();
        back->setEnabled(navigation->canGo(false));
        forward->setEnabled(navigation->canGo(true));
    };
    const auto go = [=](bool onward) {
        note();
        navigation->go(onward);
        note();
    };
    // Later, since one move of the user is several events.
    auto* later = new QTimer(back);
    later->setSingleShot(true);
    QObject::connect(later, &QTimer::timeout, back, note);
    bench.document().watch(later, {Document::Event::Subgraph, Document::Event::Selection},
                           [later] { later->start(); });
    QObject::connect(&bench.canvas(), &GraphCanvas::leavingPlace, back, note);
    QObject::connect(&bench.canvas(), &GraphCanvas::travelRequested, back, go);
    QObject::connect(back, &QAction::triggered, [go] { go(false); });
    QObject::connect(forward, &QAction::triggered, [go] { go(true); });
    showInBar(bench, back, "go_back");
    showInBar(bench, forward, "go_forward");
    bench.canvasBar().addSeparator();
    note();
}

void addFolding(Workbench& bench, QMenu& menu, QMenu& context) {
    using enum Folding::Start;
    GraphCanvas& canvas = bench.canvas();
    const auto add = [&](const QString& text, auto act) {
        return bench.needingGraph(menu.addAction(text, act));
    };
    context.addAction(add("&Fold This Group\tF", [&] { canvas.foldHere(); }));
    add("&Unfold This Group\tU", [&] { canvas.unfoldHere(); });
    showInBar(bench, add("Fold &All\tShift+F", [&] { canvas.setFolding(Folded); }), "fold");
    showInBar(bench, add("&Overview\tO", [&] { canvas.setFolding(Overview); }), "overview");
    showInBar(bench, add("Unfold A&ll\tShift+U", [&] { canvas.setFolding(Unfolded); }), "unfold");
    context.addAction(add("&Tidy Up", [&] { canvas.tidyUp(); }));
}

void addFilters(Workbench& bench, QMenu& menu, QMenu& context) {
    using enum Filter::Kind;
    for (const auto& [text, kind] : {std::pair{"Show Only the &Neighbourhood\tN", Neighbours},
                                     {"Show Only &Ancestors\tA", Ancestors},
                                     {"Show Only &Descendants\tD", Descendants},
                                     {"Show Only &Paths from the Node Selected Before\tP", Paths},
                                     {"Show &Everything\tX", None}})
        context.addAction(bench.needingGraph(menu.addAction(text, [&bench, chosen = kind] {
            if (bench.canvas().filter(chosen)) return;
            bench.announce(chosen == Paths ? "Select one node and then another first."
                                           : "Select a node first.");
        })));
    context.addSeparator();
}

void addColors(QMenu& menu, GraphCanvas& canvas) {
    auto* group = new QActionGroup(&menu);
    for (const auto& [text, by] : {std::pair{"&Operator Family", ColorBy::Family},
                                   {"&FLOPs", ColorBy::Flops},
                                   {"&Bytes", ColorBy::Bytes},
                                   {"&Dtype", ColorBy::DType},
                                   {"&Storage", ColorBy::Storage},
                                   {"&Time Saved by Fusing", ColorBy::Saving}}) {
        const QKeySequence key(QString("Ctrl+%1").arg(indexOf(by) + 1));
        QAction* action = group->addAction(
            menu.addAction(text, key, [&canvas, chosen = by] { canvas.colorBy(chosen); }));
        action->setCheckable(true);
        if (by == ColorBy::Saving) action->setObjectName("colorBySaving");
        action->setChecked(by == ColorBy::Family);
    }
}

void addThemes(QMenu& menu, LiveDocument& document) {
    auto* group = new QActionGroup(&menu);
    for (const auto& [text, choice] : {std::pair{"Like the &System", ThemeChoice::System},
                                       {"&Light", ThemeChoice::Light},
                                       {"&Dark", ThemeChoice::Dark}}) {
        QAction* action = group->addAction(menu.addAction(text, [&document, chosen = choice] {
            chooseTheme(chosen);
            // The pages have their colours in their text.
            QTimer::singleShot(0, &document, [&document] {
                if (!document.isEmpty()) emit document.changed(Document::Event::Selection);
            });
        }));
        action->setCheckable(true);
        action->setChecked(choice == chosenTheme());
    }
}

/// A switch that is remembered.
void addOption(QMenu& menu, const QString& text, const char* setting, bool atFirst,
               const std::function<void(bool)>& apply) {
    QAction* action = menu.addAction(text);
    action->setCheckable(true);
    action->setChecked(QSettings().value(setting, atFirst).toBool());
    apply(action->isChecked());
    QObject::connect(action, &QAction::toggled, [setting, apply](bool on) {
        QSettings().setValue(setting, on);
        apply(on);
    });
}

}  // namespace

void addViewTools(Workbench& bench) {
    GraphCanvas& canvas = bench.canvas();
    LiveDocument& document = bench.document();
    QMenu& menu = bench.menu(Workbench::Menu::View);
    auto* context = new QMenu(&canvas);
    QObject::connect(&canvas, &GraphCanvas::menuRequested, context,
                     [context](QPoint place) { context->popup(place); });
    const auto add = [&](QMenu& to, const QString& text, auto act) {
        return bench.needingGraph(to.addAction(text, act));
    };

    addTravel(bench, menu);
    add(menu, "&Enter Subgraph\tReturn", [&] { document.enter(document.selection()); });
    add(menu, "&Leave Subgraph\tBackspace", [&] { document.leaveSubgraph(); });
    menu.addSeparator();
    addFilters(bench, *menu.addMenu("F&ilter"), *context);
    addFolding(bench, *menu.addMenu("&Groups"), *context);
    bench.canvasBar().addSeparator();
    QMenu& zoom = *menu.addMenu("&Zoom");
    add(zoom, "Zoom &In\t+", [&] { canvas.zoomBy(1.25); });
    add(zoom, "Zoom &Out\t-", [&] { canvas.zoomBy(0.8); });
    add(zoom, "&Actual Size\t0", [&] { canvas.zoomBy(1 / canvas.zoom()); });
    showInBar(bench, add(zoom, "Fi&t\tSpace", [&] { canvas.fit(); }), "fit");
    addColors(*menu.addMenu("&Colour By"), canvas);
    addThemes(*menu.addMenu("&Theme"), document);
    menu.addSeparator();

    QAction* sides = add(menu, "&Before and After\tB", [&](bool on) { canvas.setSideBySide(on); });
    sides->setCheckable(true);
    QObject::connect(&canvas, &GraphCanvas::sideBySideChanged, sides, &QAction::setChecked);
    showInBar(bench, sides, "side_by_side");
    addOption(menu, "Paramete&rs Inside Their Users", "view/inlineParameters", true,
              [&](bool on) { canvas.setParametersInlined(on); });
    addOption(menu, "&Hide getitem, Sizes and Assertions", "view/hideBookkeeping", false,
              [&](bool on) { canvas.setBookkeepingHidden(on); });
    addOption(menu, "&Minimap", "view/minimap", true,
              [&](bool on) { canvas.minimap().setWanted(on); });
    addOption(menu, "&Animate", "view/animate", true, [&](bool on) { canvas.setAnimated(on); });
}

}  // namespace fxlens
