#include "app/window/FlatStyle.h"

#include <QApplication>
#include <QPainter>
#include <QPixmapCache>
#include <QStyleOption>
#include <QTabBar>
#include <algorithm>
#include <array>

#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr int kScrollBarWidth = 11, kMinSliderLength = 28;
constexpr double kRadius = 4;

/// The window's colour with that much of the text's.
QColor tone(float strength) {
    const QPalette colors = QApplication::palette();
    return mixed(colors.color(QPalette::WindowText), colors.color(QPalette::Window), strength);
}

QColor hairline() { return tone(0.13F); }
QColor accent() { return Theme::of(QApplication::palette()).selection; }

bool isHovered(const QStyleOption& option) {
    return option.state.testFlags(QStyle::State_MouseOver | QStyle::State_Enabled);
}

void underline(QPainter& painter, const QRect& rect, const QColor& color, int width = 1) {
    painter.fillRect(rect.x(), rect.bottom() + 1 - width, rect.width(), width, color);
}

void paintRounded(QPainter& painter, const QRectF& rect, const QBrush& fill, const QPen& edge,
                  double radius = kRadius) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(edge);
    painter.setBrush(fill);
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

void paintButton(QPainter& painter, const QStyleOption& option, bool framed) {
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(&option);
    if (button && (button->features & QStyleOptionButton::Flat)) framed = false;
    const bool focused =
        option.state.testFlags(QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange) ||
        (button && (button->features & QStyleOptionButton::DefaultButton));
    const QColor fill = (option.state & QStyle::State_Sunken) ? tone(0.16F)
                        : (option.state & QStyle::State_On)   ? mixed(accent(), tone(0), 0.2F)
                        : isHovered(option)                   ? tone(0.08F)
                        : framed                              ? option.palette.button().color()
                                                              : QColor(Qt::transparent);
    paintRounded(painter, option.rect, fill,
                 framed ? QPen(focused ? accent() : tone(0.22F)) : QPen(Qt::NoPen));
}

void paintCheckBox(QPainter& painter, const QStyleOption& option) {
    const bool on = option.state.testAnyFlags(QStyle::State_On | QStyle::State_NoChange);
    const QColor ink = (option.state & QStyle::State_Enabled) ? accent() : tone(0.3F);
    QRectF box(0, 0, 14, 14);
    box.moveTopLeft(option.rect.center() - QPoint(6, 6));
    paintRounded(painter, box, on ? ink : option.palette.base().color(), on ? ink : tone(0.42F), 3);
    if (!on) return;
    const std::array tick{box.topLeft() + QPointF(3.5, 7.5), box.topLeft() + QPointF(6, 10),
                          box.topLeft() + QPointF(10.5, 4.5)};
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(Qt::white, 1.6, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(tick.data(), tick.size());
    painter.restore();
}

/// Qt asks for a dock's icons at every layout, and would read an SVG anew each time.
QIcon rendered(const QString& name) {
    QPixmap pixmap;
    if (!QPixmapCache::find(name, &pixmap)) {
        pixmap = QIcon(":/icons/" + name + ".svg").pixmap(32);
        QPixmapCache::insert(name, pixmap);
    }
    return pixmap;
}

/// A pale selection, on which a row's own colours can still be read.
QStyleOptionViewItem softened(QStyleOptionViewItem item) {
    const QColor fill = mixed(accent(), item.palette.color(QPalette::Active, QPalette::Base), 0.2F);
    item.palette.setColor(QPalette::Highlight, fill);
    item.palette.setColor(QPalette::HighlightedText, item.palette.color(QPalette::Text));
    item.state &= ~QStyle::State_HasFocus;
    return item;
}

}  // namespace

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option,
                              QPainter* painter, const QWidget* widget) const {
    const QRect& rect = option->rect;
    switch (element) {
        case PE_PanelButtonCommand: return paintButton(*painter, *option, true);
        case PE_PanelButtonTool:
            return paintButton(*painter, *option, !(option->state & State_AutoRaise));
        case PE_IndicatorCheckBox: return paintCheckBox(*painter, *option);
        case PE_FrameLineEdit:
            return paintRounded(*painter, rect, Qt::NoBrush,
                                (option->state & State_HasFocus) ? accent() : tone(0.22F), 3);
        case PE_Frame:
        case PE_FrameDockWidget: return paintRounded(*painter, rect, Qt::NoBrush, tone(0.22F), 0);
        case PE_PanelMenu:
            painter->fillRect(rect, option->palette.base());
            return paintRounded(*painter, rect, Qt::NoBrush, tone(0.22F), 0);
        case PE_FrameMenu: return;
        case PE_PanelScrollAreaCorner: return painter->fillRect(rect, option->palette.base());
        case PE_FrameTabWidget:
            return painter->fillRect(rect.x(), rect.y() + 1, rect.width(), 1, hairline());
        case PE_FrameTabBarBase: return underline(*painter, rect, hairline());
        case PE_IndicatorDockWidgetResizeHandle: return painter->fillRect(rect, tone(0.16F));
        case PE_IndicatorToolBarSeparator:
            return painter->fillRect(rect.center().x(), rect.y() + 6, 1, rect.height() - 12,
                                     tone(0.18F));
        case PE_PanelStatusBar:
            return painter->fillRect(rect.x(), rect.y(), rect.width(), 1, tone(0.16F));
        case PE_PanelItemViewRow:
            if (const auto* item = qstyleoption_cast<const QStyleOptionViewItem*>(option)) {
                const QStyleOptionViewItem soft = softened(*item);
                return QProxyStyle::drawPrimitive(element, &soft, painter, widget);
            }
            break;
        case PE_FrameFocusRect:
            if (qobject_cast<const QTabBar*>(widget) &&
                !(option->state & State_KeyboardFocusChange))
                return;
            break;
        default: break;
    }
    QProxyStyle::drawPrimitive(element, option, painter, widget);
}

void FlatStyle::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                            const QWidget* widget) const {
    const QRect& rect = option->rect;
    const QColor faint = option->palette.placeholderText().color();
    const bool selected = option->state.testFlag(State_Selected);
    switch (element) {
        case CE_ToolBar:
        case CE_MenuBarEmptyArea:
            painter->fillRect(rect, option->palette.window());
            if (element == CE_ToolBar && widget && widget->parentWidget() == widget->window())
                underline(*painter, rect, tone(0.16F));
            return;
        case CE_MenuBarItem:
            if (const auto* item = qstyleoption_cast<const QStyleOptionMenuItem*>(option)) {
                painter->fillRect(rect, option->palette.window());
                if (selected) paintRounded(*painter, rect, tone(0.12F), Qt::NoPen);
                return drawItemText(painter, rect, Qt::AlignCenter | Qt::TextShowMnemonic,
                                    item->palette, true, item->text, QPalette::WindowText);
            }
            break;
        case CE_MenuItem:
            if (const auto* item = qstyleoption_cast<const QStyleOptionMenuItem*>(option);
                item && item->menuItemType == QStyleOptionMenuItem::Separator &&
                item->text.isEmpty())
                return painter->fillRect(rect.x() + 6, rect.center().y(), rect.width() - 12, 1,
                                         hairline());
            break;
        case CE_PushButtonBevel:
            if (const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
                button && (button->features & QStyleOptionButton::CommandLinkButton)) {
                const bool lit =
                    isHovered(*button) ||
                    button->state.testFlags(State_HasFocus | State_KeyboardFocusChange);
                return paintRounded(*painter, rect, button->palette.base(),
                                    lit ? accent() : hairline(), 2 * kRadius);
            }
            break;
        case CE_TabBarTabShape:
            if (isHovered(*option)) painter->fillRect(rect, tone(0.05F));
            return selected ? underline(*painter, rect, accent(), 2)
                            : underline(*painter, rect, hairline());
        case CE_TabBarTabLabel:
            if (const auto* tab = qstyleoption_cast<const QStyleOptionTab*>(option)) {
                QStyleOptionTab label = *tab;
                if (!selected) label.palette.setColor(QPalette::WindowText, faint);
                return QProxyStyle::drawControl(element, &label, painter, widget);
            }
            break;
        case CE_HeaderSection:
        case CE_HeaderEmptyArea:
            painter->fillRect(rect, option->palette.base());
            return underline(*painter, rect, tone(0.08F));
        case CE_HeaderLabel:
            if (const auto* header = qstyleoption_cast<const QStyleOptionHeader*>(option)) {
                QStyleOptionHeader label = *header;
                label.palette.setColor(QPalette::ButtonText, faint);
                return QProxyStyle::drawControl(element, &label, painter, widget);
            }
            break;
        case CE_ItemViewItem:
            if (const auto* item = qstyleoption_cast<const QStyleOptionViewItem*>(option)) {
                const QStyleOptionViewItem soft = softened(*item);
                return QProxyStyle::drawControl(element, &soft, painter, widget);
            }
            break;
        case CE_DockWidgetTitle:
            if (const auto* dock = qstyleoption_cast<const QStyleOptionDockWidget*>(option)) {
                underline(*painter, rect, hairline());
                return drawItemText(painter, rect.adjusted(9, 0, 0, 0), Qt::AlignVCenter,
                                    dock->palette, true, dock->title, QPalette::WindowText);
            }
            break;
        case CE_Splitter: return painter->fillRect(rect, hairline());
        default: break;
    }
    QProxyStyle::drawControl(element, option, painter, widget);
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                                   QPainter* painter, const QWidget* widget) const {
    const auto* bar = qstyleoption_cast<const QStyleOptionSlider*>(option);
    if (control != CC_ScrollBar || !bar)
        return QProxyStyle::drawComplexControl(control, option, painter, widget);
    painter->fillRect(bar->rect, bar->palette.base());
    if (bar->minimum == bar->maximum) return;
    const QRect slider = subControlRect(control, option, SC_ScrollBarSlider, widget);
    paintRounded(*painter, slider.adjusted(2, 2, -2, -2), tone(isHovered(*bar) ? 0.4F : 0.2F),
                 Qt::NoPen, 3);
}

/// A scroll bar has no arrows.
QRect FlatStyle::subControlRect(ComplexControl control, const QStyleOptionComplex* option,
                                SubControl part, const QWidget* widget) const {
    const auto* bar = qstyleoption_cast<const QStyleOptionSlider*>(option);
    if (control != CC_ScrollBar || !bar)
        return QProxyStyle::subControlRect(control, option, part, widget);
    const bool upright = bar->orientation == Qt::Vertical;
    const int length = upright ? bar->rect.height() : bar->rect.width();
    const double whole = std::max(1.0, 1.0 * bar->maximum - bar->minimum + bar->pageStep);
    const int size =
        std::min(length, std::max(kMinSliderLength, qRound(bar->pageStep / whole * length)));
    const int start = sliderPositionFromValue(bar->minimum, bar->maximum, bar->sliderPosition,
                                              length - size, bar->upsideDown);
    const auto span = [&](int from, int to) {
        return upright ? QRect(0, from, bar->rect.width(), to - from)
                       : QRect(from, 0, to - from, bar->rect.height());
    };
    switch (part) {
        case SC_ScrollBarGroove: return span(0, length);
        case SC_ScrollBarSubPage: return span(0, start);
        case SC_ScrollBarSlider: return span(start, start + size);
        case SC_ScrollBarAddPage: return span(start + size, length);
        default: return {};
    }
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option,
                                  const QSize& contents, const QWidget* widget) const {
    const QSize size = QProxyStyle::sizeFromContents(type, option, contents, widget);
    switch (type) {
        case CT_ItemViewItem: return size + QSize(0, 5);
        case CT_HeaderSection:
        case CT_LineEdit:
        case CT_ComboBox: return size + QSize(0, 2);
        case CT_MenuItem:
        case CT_ToolButton: return size + QSize(2, 2);
        default: return size;
    }
}

int FlatStyle::pixelMetric(PixelMetric metric, const QStyleOption* option,
                           const QWidget* widget) const {
    switch (metric) {
        case PM_ScrollBarExtent: return kScrollBarWidth;
        case PM_DockWidgetSeparatorExtent:  // Qt then widens where it can be grabbed
        case PM_SplitterWidth: return 1;
        case PM_DockWidgetTitleMargin: return 5;
        case PM_HeaderMargin: return 3;
        case PM_MenuPanelWidth: return 1;
        case PM_MenuVMargin: return 3;
        case PM_TabBarTabHSpace: return 20;
        case PM_TabBarTabOverlap:
        case PM_TabBarTabShiftVertical: return 0;
        case PM_ToolBarSeparatorExtent: return 11;
        default: return QProxyStyle::pixelMetric(metric, option, widget);
    }
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* result) const {
    switch (hint) {
        case SH_EtchDisabledText:
        case SH_DockWidget_ButtonsHaveFrame:
        case SH_DialogButtonBox_ButtonsHaveIcons: return 0;
        default: return QProxyStyle::styleHint(hint, option, widget, result);
    }
}

QIcon FlatStyle::standardIcon(StandardPixmap icon, const QStyleOption* option,
                              const QWidget* widget) const {
    switch (icon) {
        case SP_TitleBarCloseButton:
        case SP_DockWidgetCloseButton: return rendered("close");
        case SP_CommandLink: return {};  // ours have their own, and looking for it is slow
        case SP_TitleBarNormalButton: return rendered("float");
        case SP_ToolBarHorizontalExtensionButton: return rendered("more");
        default: return QProxyStyle::standardIcon(icon, option, widget);
    }
}

/// Fusion pales a disabled icon, which on a dark ground makes it stand out.
QPixmap FlatStyle::generatedIconPixmap(QIcon::Mode mode, const QPixmap& icon,
                                       const QStyleOption* option) const {
    if (mode != QIcon::Disabled) return QProxyStyle::generatedIconPixmap(mode, icon, option);
    QPixmap faded = icon;
    QPainter painter(&faded);
    painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
    painter.fillRect(faded.rect(), QColor(128, 136, 148, 90));
    painter.end();
    return faded;
}

}  // namespace fxlens
