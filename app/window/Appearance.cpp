#include "app/window/Appearance.h"

#include <QApplication>
#include <QSettings>

#include "app/window/FlatStyle.h"
#include "app/window/Workbench.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr const char *kThemeSetting = "view/theme", *kGeometrySetting = "window/geometry",
                     *kPanelsSetting = "window/panels";

class LayoutKeeper : public QObject {
public:
    explicit LayoutKeeper(Workbench& bench) : QObject(&bench), bench_(bench) {
        bench.installEventFilter(this);
    }

    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->type() != QEvent::Close) return false;
        QSettings settings;
        settings.setValue(kGeometrySetting, bench_.saveGeometry());
        settings.setValue(kPanelsSetting, bench_.panelLayout());
        return false;
    }

private:
    Workbench& bench_;
};

}  // namespace

ThemeChoice chosenTheme() {
    const QString name = QSettings().value(kThemeSetting).toString();
    return name == "light"  ? ThemeChoice::Light
           : name == "dark" ? ThemeChoice::Dark
                            : ThemeChoice::System;
}

void chooseTheme(ThemeChoice choice) {
    QSettings().setValue(kThemeSetting, choice == ThemeChoice::Light  ? "light"
                                        : choice == ThemeChoice::Dark ? "dark"
                                                                      : "system");
    applyTheme(choice);
}

void applyTheme(ThemeChoice choice) {
    static const bool systemIsDark = [] {
        const bool dark = Theme::of(QApplication::palette()).dark;
        QApplication::setStyle(new FlatStyle);
        return dark;
    }();
    const bool dark = choice == ThemeChoice::System ? systemIsDark : choice == ThemeChoice::Dark;
    QApplication::setPalette((dark ? Theme::night() : Theme::light()).palette());
}

void keepLayoutOf(Workbench& bench) {
    const QSettings settings;
    bench.restoreGeometry(settings.value(kGeometrySetting).toByteArray());
    if (const QByteArray panels = settings.value(kPanelsSetting).toByteArray(); !panels.isEmpty())
        bench.setPanelLayout(panels);
    new LayoutKeeper(bench);
}

}  // namespace fxlens
