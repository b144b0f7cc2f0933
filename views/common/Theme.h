#pragma once

#include <QColor>
#include <QFont>

#include "core/ops/Operator.h"

class QPalette;

namespace fxlens {

/// The colours that a Qt palette has no role for. Wherever one carries a meaning, a word or a shape
/// carries it too.
struct Theme {
    bool dark = false;
    QColor background, text, faint, wire, selection, pending, added, removed, changed, found;

    QColor card;  ///< What lies on the background.

    static Theme light();
    static Theme night();
    /// Dark if the palette is.
    static Theme of(const QPalette& palette);

    /// For all widgets.
    QPalette palette() const;
    QColor colorOf(Family family) const;
    /// Colours that are easy to tell apart, and then the same again.
    QColor distinct(std::size_t index) const;
    /// From 0, for little, to 1.
    static QColor heat(double fraction);
    /// `color`, thinned with the background to serve as a fill behind text.
    QColor wash(const QColor& color, float strength = 0.16F) const;
};

/// `strength` of `ink`, and the rest of `paper`.
QColor mixed(const QColor& ink, const QColor& paper, float strength);

/// With a size in pixels, or else in the application's size.
QFont monospaceFont(int pixels = 0);

}  // namespace fxlens
