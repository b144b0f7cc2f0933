#include "views/common/Theme.h"

#include <QPalette>
#include <array>

namespace fxlens {

Theme Theme::light() {
    return {.background = 0xfafbfd,
            .text = 0x1c2128,
            .faint = 0x5c6670,
            .wire = 0x8b95a1,
            .selection = 0x1668dc,
            .pending = 0xc26a00,
            .added = 0x1a7f37,
            .removed = 0xcf222e,
            .changed = 0x8250df,
            .found = 0xffd84d,
            .card = 0xffffff};
}

Theme Theme::night() {
    return {.dark = true,
            .background = 0x14171c,
            .text = 0xe6e9ee,
            .faint = 0xa0a9b4,
            .wire = 0x727d8b,
            .selection = 0x58a6ff,
            .pending = 0xf0a030,
            .added = 0x46c263,
            .removed = 0xff7069,
            .changed = 0xbc8cff,
            .found = 0x8f7400,
            .card = 0x232830};
}

Theme Theme::of(const QPalette& palette) {
    return palette.color(QPalette::Base).lightness() >= 128 ? light() : night();
}

QPalette Theme::palette() const {
    const QColor window = dark ? 0x22262e : 0xf0f2f5, base = dark ? 0x191c22 : 0xffffff;
    QPalette colors(dark ? 0x2e343e : 0xf6f7f9, window);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        colors.setColor(role, text);
        colors.setColor(QPalette::Disabled, role, mixed(text, window, 0.38F));
    }
    colors.setColor(QPalette::Base, base);
    colors.setColor(QPalette::AlternateBase, mixed(text, base, 0.04F));
    colors.setColor(QPalette::ToolTipBase, card);
    colors.setColor(QPalette::PlaceholderText, faint);
    colors.setColor(QPalette::Highlight, dark ? QColor(0x2b62ad) : selection);
    colors.setColor(QPalette::HighlightedText, Qt::white);
    colors.setColor(QPalette::Link, selection);
    colors.setColor(QPalette::LinkVisited, selection);
    return colors;
}

QColor Theme::colorOf(Family family) const {
    // Okabe and Ito's palette, which stays distinct under colour blindness.
    switch (family) {
        case Family::Pointwise: return 0x009e73;
        case Family::Reduction: return 0xcc79a7;
        case Family::View: return 0x56b4e9;
        case Family::Matmul: return dark ? 0x3d8fe0 : 0x0b62b0;
        case Family::Factory: return 0xb8a800;
        case Family::HigherOrder: return 0xd55e00;
        case Family::Other: break;
    }
    return 0x8a929c;
}

QColor Theme::distinct(std::size_t index) const {
    const std::array<QColor, 8> colors{colorOf(Family::Matmul),
                                       0xe69f00,
                                       colorOf(Family::Pointwise),
                                       colorOf(Family::Reduction),
                                       colorOf(Family::HigherOrder),
                                       colorOf(Family::View),
                                       changed,
                                       colorOf(Family::Factory)};
    return colors.at(index % colors.size());
}

QColor Theme::heat(double fraction) {
    const auto part = static_cast<float>(fraction);
    return QColor::fromHsvF(0.14F * (1 - part), 0.35F + 0.6F * part, 0.9F - 0.12F * part);
}

QColor Theme::wash(const QColor& color, float strength) const {
    return mixed(color, background, strength);
}

QColor mixed(const QColor& ink, const QColor& paper, float strength) {
    const auto mix = [&](float over, float under) {
        return over * strength + under * (1 - strength);
    };
    return QColor::fromRgbF(mix(ink.redF(), paper.redF()), mix(ink.greenF(), paper.greenF()),
                            mix(ink.blueF(), paper.blueF()));
}

QFont monospaceFont(int pixels) {
    QFont font("DejaVu Sans Mono");
    font.setStyleHint(QFont::Monospace);
    if (pixels > 0) font.setPixelSize(pixels);
    return font;
}

}  // namespace fxlens
