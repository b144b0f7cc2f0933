#include "views/canvas/Scene.h"

#include <QPainter>

#include "core/layout/BoxText.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

bool isLarge(Lettering::Style style) {
    return style != Lettering::Style::Detail && style != Lettering::Style::Tag;
}

}  // namespace

bool Scene::hides(const Drawing::Box& box) const {
    if (side == Side::Both) return false;
    const Drawing::Box* owner = index.parentOf(box);
    return hides(box.added, box.removed) || (owner && hides(owner->added, owner->removed));
}

QColor Scene::inkOf(const Drawing::Box& box) const {
    if (box.removed && side == Side::Both) return theme.removed;
    if (const Coloring::Mark* mark = marks.colorMarkOf(box))
        return colorOfShade(theme, *marks.coloring, mark->shade);
    if (marks.isColored()) return theme.wash(theme.wire, 0.6F);
    return box.kind == Drawing::Box::Kind::Operation ? theme.colorOf(box.family) : theme.wire;
}

QColor colorOfShade(const Theme& theme, const Coloring& coloring, std::size_t shade) {
    return coloring.isScale() ? Theme::heat(static_cast<double>(shade) / (kScaleSteps - 1))
                              : theme.distinct(shade);
}

Lettering::Lettering(QPainter& painter) : painter_(painter) {
    for (const Style style :
         {Style::Title, Style::Inferred, Style::Number, Style::Detail, Style::Tag}) {
        QFont& font = fonts_.at(indexOf(style)) = monospaceFont(isLarge(style) ? 12 : 10);
        font.setBold(style != Style::Number && style != Style::Detail);
        font.setItalic(style == Style::Inferred);
        font.setHintingPreference(QFont::PreferVerticalHinting);
        font.setStyleStrategy(
            static_cast<QFont::StyleStrategy>(QFont::NoSubpixelAntialias | QFont::PreferNoShaping));
    }
}

double Lettering::widthOf(std::string_view text, Style style) {
    return Ruler::width(text, isLarge(style) ? kTitleCharWidth : kDetailCharWidth);
}

double Lettering::write(QPointF start, std::string_view text, Style style, const QColor& color) {
    if (text.empty()) return start.x();
    painter_.setFont(fonts_.at(indexOf(style)));
    painter_.setPen(color);
    painter_.drawText(start + QPointF(0, isLarge(style) ? 4 : 3.5), toQt(text));
    return start.x() + widthOf(text, style);
}

void Lettering::center(QPointF middle, std::string_view text, Style style, const QColor& color) {
    write(middle - QPointF(widthOf(text, style) / 2, 0), text, style, color);
}

}  // namespace fxlens
