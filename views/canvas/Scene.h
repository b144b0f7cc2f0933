#pragma once

#include "views/canvas/Marks.h"
#include "views/canvas/Motion.h"
#include "views/common/Theme.h"

class QPainter;

namespace fxlens {

/// Below these, text and then outlines are too small to see, and are left out.
constexpr double kTextZoom = 0.42, kShapeZoom = 0.16;

/// All that decides how a drawing looks.
struct Scene {
    /// Of the last step.
    enum class Side : std::uint8_t { Both, Before, After };

    const DrawingIndex& index;
    const Theme& theme;
    const Marks& marks;
    double zoom = 1;
    Side side = Side::Both;
    Motion motion;

    QRectF rectOf(const Drawing::Box& box) const { return motion.rectOf(index, box); }
    bool hides(bool added, bool removed) const {
        return side == Side::Before ? added : side == Side::After && removed;
    }
    bool hides(const Drawing::Box& box) const;
    /// The colour that stands for a box.
    QColor inkOf(const Drawing::Box& box) const;
};

QColor colorOfShade(const Theme& theme, const Coloring& coloring, std::size_t shade);

/// Writes in the monospaced fonts that boxes are sized for.
class Lettering {
public:
    enum class Style : std::uint8_t { Title, Inferred, Number, Detail, Tag };

    explicit Lettering(QPainter& painter);
    static double widthOf(std::string_view text, Style style);
    /// From `start`, which is at half the text's height. Returns the x at which it ends.
    double write(QPointF start, std::string_view text, Style style, const QColor& color);
    void center(QPointF middle, std::string_view text, Style style, const QColor& color);

private:
    QPainter& painter_;
    std::array<QFont, 5> fonts_;
};

}  // namespace fxlens
