#include <QActionGroup>
#include <QMenu>
#include <QSettings>
#include <QTimer>
#include <QToolBar>

#include <tuple>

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
    const auto note = [=, &bench] {
        navigation->note();
        bench.command("go-back").setEnabled(navigation->canGo(false));
        bench.command("go-forward").setEnabled(navigation->canGo(true));
    };
    const auto go = [=](bool onward) {
        note();
        navigation->go(onward);
        note();
    };
    QAction* back =
        bench.addCommand(menu, "go-back", "Go Bac&k", Qt::ALT | Qt::Key_Left, [go] { go(false); });
    QAction* forward = bench.addCommand(menu, "go-forward", "Go For&ward", Qt::ALT | Qt::Key_Right,
                                        [go] { go(true); });
    // Later, since one move of the user is several events.
    auto* later = new QTimer(back);
    later->setSingleShot(true);
    QObject::connect(later, &QTimer::timeout, back, note);
    bench.document().watch(later, {Document::Event::Subgraph, Document::Event::Selection},
                           [later] { later->start(); });
    QObject::connect(&bench.canvas(), &GraphCanvas::leavingPlace, back, note);
    QObject::connect(&bench.canvas(), &GraphCanvas::travelRequested, back, go);
    showInBar(bench, back, "go_back");
    showInBar(bench, forward, "go_forward");
    bench.canvasBar().addSeparator();
    note();
}

void addFolding(Workbench& bench, QMenu& menu, QMenu& context) {
    using enum Folding::Start;
    GraphCanvas& canvas = bench.canvas();
    const auto add = [&](const char* name, const QString& text, auto act) {
        return bench.addGraphCommand(menu, name, text, {}, act);
    };
    context.addAction(add("fold", "&Fold This Group\tF", [&] { canvas.foldHere(); }));
    add("unfold", "&Unfold This Group\tU", [&] { canvas.unfoldHere(); });
    showInBar(bench, add("fold-all", "Fold &All\tShift+F", [&] { canvas.setFolding(Folded); }),
              "fold");
    showInBar(bench, add("overview", "&Overview\tO", [&] { canvas.setFolding(Overview); }),
              "overview");
    showInBar(bench,
              add("unfold-all", "Unfold A&ll\tShift+U", [&] { canvas.setFolding(Unfolded); }),
              "unfold");
    context.addAction(add("tidy-up", "&Tidy Up", [&] { canvas.tidyUp(); }));
}

void addFilters(Workbench& bench, QMenu& menu, QMenu& context) {
    using enum Filter::Kind;
    for (const auto& [name, text, kind] :
         {std::tuple{"show-neighbours", "Show Only the &Neighbourhood\tN", Neighbours},
          {"show-ancestors", "Show Only &Ancestors\tA", Ancestors},
          {"show-descendants", "Show Only &Descendants\tD", Descendants},
          {"show-paths", "Show Only &Paths from the Node Selected Before\tP", Paths},
          {"show-everything", "Show &Everything\tX", None}})
        context.addAction(bench.addGraphCommand(menu, name, text, {}, [&bench, chosen = kind] {
            if (bench.canvas().filter(chosen)) return;
            bench.announce(chosen == Paths ? "Select one node and then another first."
                                           : "Select a node first.");
        }));
    context.addSeparator();
}

void addColors(Workbench& bench, QMenu& menu) {
    auto* group = new QActionGroup(&menu);
    for (const auto& [name, text, by] :
         {std::tuple{"color-family", "&Operator Family", ColorBy::Family},
          {"color-flops", "&FLOPs", ColorBy::Flops},
          {"color-bytes", "&Bytes", ColorBy::Bytes},
          {"color-dtype", "&Dtype", ColorBy::DType},
          {"color-storage", "&Storage", ColorBy::Storage},
          {"color-saving", "&Time Saved by Fusing", ColorBy::Saving},
          {"color-error", "&Error in the Run", ColorBy::Error}}) {
        const QKeySequence key(QString("Ctrl+%1").arg(indexOf(by) + 1));
        QAction* action = group->addAction(bench.addCommand(
            menu, name, text, key, [&bench, chosen = by] { bench.canvas().colorBy(chosen); }));
        action->setCheckable(true);
        action->setChecked(by == ColorBy::Family);
    }
}

void addThemes(QMenu& menu) {
    auto* group = new QActionGroup(&menu);
    for (const auto& [text, choice] : {std::pair{"Like the &System", ThemeChoice::System},
                                       {"&Light", ThemeChoice::Light},
                                       {"&Dark", ThemeChoice::Dark}}) {
        QAction* action =
            group->addAction(menu.addAction(text, [chosen = choice] { chooseTheme(chosen); }));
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
    const auto add = [&](QMenu& to, const char* name, const QString& text, auto act) {
        return bench.addGraphCommand(to, name, text, {}, act);
    };

    addTravel(bench, menu);
    add(menu, "enter", "&Enter Subgraph\tReturn", [&] { document.enter(document.selection()); });
    add(menu, "leave", "&Leave Subgraph\tBackspace", [&] { document.leaveSubgraph(); });
    menu.addSeparator();
    addFilters(bench, *menu.addMenu("F&ilter"), *context);
    addFolding(bench, *menu.addMenu("&Groups"), *context);
    bench.canvasBar().addSeparator();
    QMenu& zoom = *menu.addMenu("&Zoom");
    add(zoom, "zoom-in", "Zoom &In\t+", [&] { canvas.zoomBy(1.25); });
    add(zoom, "zoom-out", "Zoom &Out\t-", [&] { canvas.zoomBy(0.8); });
    add(zoom, "actual-size", "&Actual Size\t0", [&] { canvas.zoomBy(1 / canvas.zoom()); });
    showInBar(bench, add(zoom, "fit", "Fi&t\tSpace", [&] { canvas.fit(); }), "fit");
    addColors(bench, *menu.addMenu("&Colour By"));
    addThemes(*menu.addMenu("&Theme"));
    menu.addSeparator();

    QAction* sides = add(menu, "side-by-side", "&Before and After\tB",
                         [&] { canvas.setSideBySide(bench.command("side-by-side").isChecked()); });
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
