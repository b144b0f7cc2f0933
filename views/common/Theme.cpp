#include "views/common/Theme.h"

#include <QPalette>
#include <array>

namespace fxlens {

Theme Theme::light() {
    return {.background = 0xfbfbfc,
            .text = 0x1c2128,
            .faint = 0x5c6670,
            .wire = 0x98a1ab,
            .selection = 0x1668dc,
            .pending = 0xc26a00,
            .added = 0x1a7f37,
            .removed = 0xcf222e,
            .changed = 0x8250df,
            .found = 0xffd84d};
}

Theme Theme::of(const QPalette& palette) {
    if (palette.color(QPalette::Base).lightness() >= 128) return light();
    return {.dark = true,
            .background = 0x1b1e23,
            .text = 0xe6e9ee,
            .faint = 0xa0a9b4,
            .wire = 0x6a7480,
            .selection = 0x58a6ff,
            .pending = 0xf0a030,
            .added = 0x46c263,
            .removed = 0xff7069,
            .changed = 0xbc8cff,
            .found = 0x8f7400};
}

QColor Theme::colorOf(Family family) const {
    // Okabe and Ito's palette, which stays distinct under colour blindness.
    switch (family) {
        case Family::Pointwise: return 0x009e73;
        case Family::Reduction: return 0xcc79a7;
        case Family::View: return 0x56b4e9;
        case Family::Matmul: return dark ? 0x3d8fe0 : 0x0059a8;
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
    const auto mix = [&](float ink, float paper) {
        return ink * strength + paper * (1 - strength);
    };
    return QColor::fromRgbF(mix(color.redF(), background.redF()),
                            mix(color.greenF(), background.greenF()),
                            mix(color.blueF(), background.blueF()));
}

QFont monospaceFont(int pixels) {
    QFont font("DejaVu Sans Mono");
    font.setStyleHint(QFont::Monospace);
    if (pixels > 0) font.setPixelSize(pixels);
    return font;
}

}  // namespace fxlens
