#include "views/canvas/MarkPainter.h"

#include <fmt/format.h>

#include <QPainter>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Style = Lettering::Style;

constexpr double kTagHeight = 14;
/// Tags keep this far from a box's axis, where its wires are.
constexpr double kWireRoom = 10;
constexpr std::size_t kMaxFarTitles = 80, kMaxTagBytes = 40, kMaxNoteBytes = 34;
constexpr double kNoteGap = 14;

class MarkPainter {
public:
    MarkPainter(QPainter& painter, const Scene& scene)
        : painter_(painter),
          scene_(scene),
          theme_(scene.theme),
          marks_(scene.marks),
          letters_(painter) {}

    void markNode(const Box& box) {
        const NodeId node = box.node;
        const bool row = box.kind == Box::Kind::Inlined;
        const bool now = scene_.side != Scene::Side::Before;
        begin(box);
        if (box.removed && !row) {
            if (!now) outline(theme_.removed);
            tag(Corner::TopRight, "removed", theme_.removed);
        } else if (Marks::holds(marks_.change.added, node)) {
            outline(theme_.added);
            tag(Corner::TopRight, "added", theme_.added);
        } else if (Marks::holds(marks_.change.changed, node)) {
            outline(theme_.changed);
            tag(Corner::TopRight, "changed", theme_.changed);
        }
        if (now) {
            markMetadata(box);
            if (const auto blame = marks_.blamed.find(node); blame != marks_.blamed.end()) {
                outline(theme_.removed, Qt::DotLine);
                tag(Corner::BottomLeft, blame->second.toStdString(), theme_.removed);
            }
            if (const auto flag = marks_.flags.find(node); flag != marks_.flags.end())
                markFlag(box, flag->second);
            if (Marks::holds(marks_.kernel, node) && node != marks_.selection)
                outline(theme_.selection, Qt::DashLine);
            if (Marks::holds(marks_.region, node)) {
                if (node != marks_.selection) outline(theme_.selection, Qt::DashDotLine);
                tag(Corner::TopRight, "region", theme_.selection);
            }
            if (Marks::holds(marks_.pending, node)) outline(theme_.pending);
            if (node == marks_.pendingAnchor)
                tag(Corner::BottomLeft, "next", theme_.pending);
            else if (!box.removed && Marks::holds(marks_.matches, node))
                tag(Corner::BottomLeft, "match", theme_.pending);
        }
        if (node == marks_.selection) outline(theme_.selection);
    }

    void markFolded(const Box& box, const Marks::Tally& tally) {
        begin(box);
        const auto count = [&](std::size_t number, const char* one, const char* many,
                               const QColor& color) {
            if (number > 0)
                tag(Corner::TopRight, fmt::format("{} {}", number, number == 1 ? one : many),
                    color);
        };
        if (!tally.flag.empty()) {
            outline(theme_.removed);
            tag(Corner::BottomLeft, tally.flag + " inside", theme_.removed);
        }
        count(tally.errors, "error", "errors", theme_.removed);
        count(tally.blamed, "to blame", "to blame", theme_.removed);
        count(tally.changes, "change", "changes", theme_.changed);
        count(tally.matches, "match", "matches", theme_.pending);
        count(tally.region, "in region", "in region", theme_.selection);
        count(tally.found, "found", "found", theme_.faint);
        if (tally.hottest && tally.hottest->shade < marks_.coloring->legend.size())
            tag(Corner::TopLeft, marks_.coloring->legend[tally.hottest->shade], theme_.faint);
        if (tally.pending) {
            outline(theme_.pending);
            tag(Corner::BottomLeft, "next match", theme_.pending);
        }
        if (tally.selection) outline(theme_.selection);
    }

    void paintTags() {
        for (const auto& [rect, lines] : notes_) {
            painter_.setPen(QPen(theme_.removed, 1));
            painter_.drawLine(QPointF(rect.left() - kNoteGap, rect.center().y()),
                              QPointF(rect.left(), rect.center().y()));
            painter_.setBrush(theme_.card);
            painter_.drawRoundedRect(rect, 4, 4);
            QPointF start = rect.topLeft() + QPointF(5, 2 + kTagHeight / 2);
            for (const std::string& line : lines) {
                letters_.write(start, line, Style::Detail, theme_.text);
                start.ry() += kTagHeight;
            }
        }
        for (const auto& [rect, text, color] : tags_) {
            painter_.setPen(QPen(theme_.background, 1));
            painter_.setBrush(color);
            painter_.drawRoundedRect(rect, 4, 4);
            letters_.center(rect.center(), text, Style::Tag, theme_.background);
        }
    }

private:
    enum class Corner : std::uint8_t { TopLeft, TopRight, BottomLeft };
    struct Tag {
        QRectF rect;
        std::string text;
        QColor color;
    };

    struct Note {
        QRectF rect;
        std::vector<std::string> lines;
    };

    void markFlag(const Box& box, const NodeFlag& flag) {
        outline(theme_.removed);
        tag(Corner::BottomLeft, flag.label, theme_.removed);
        // It may cover a neighbour, so it goes with the selection.
        if (box.node != marks_.selection || flag.beside.empty() || scene_.zoom < kTextZoom) return;
        Note& note = notes_.emplace_back();
        double width = 0;
        for (const std::string& line : flag.beside) {
            // A long line goes on once, after a blank, a comma or a bracket.
            const std::size_t cut =
                line.size() > kMaxNoteBytes ? line.find_last_of(" ,(", kMaxNoteBytes - 1) + 1 : 0;
            if (cut > 0) note.lines.push_back(line.substr(0, cut));
            note.lines.push_back(abbreviated(line.substr(cut), kMaxNoteBytes));
        }
        for (const std::string& line : note.lines)
            width = std::max(width, Lettering::widthOf(line, Style::Detail));
        const QRectF rect = scene_.rectOf(box);
        const double height = static_cast<double>(note.lines.size()) * kTagHeight + 4;
        note.rect = {rect.right() + kNoteGap, rect.center().y() - height / 2, width + 10, height};
    }

    void begin(const Box& box) {
        box_ = &box;
        outlines_ = 0;
        taken_ = {};
    }

    void markMetadata(const Box& box) {
        if (Marks::holds(marks_.failing, box.node)) {
            outline(theme_.removed);
            tag(Corner::TopLeft, "error", theme_.removed);
        } else if (Marks::holds(marks_.aliases, box.node)) {
            if (box.node != marks_.selection) outline(theme_.selection, Qt::DotLine);
            tag(Corner::TopLeft, "alias", theme_.selection);
        } else if (const Coloring::Mark* mark = marks_.colorMarkOf(box)) {
            if (box.kind != Box::Kind::Inlined) tag(Corner::TopLeft, mark->label, theme_.faint);
        } else if (Marks::holds(marks_.stale, box.node)) {
            tag(Corner::TopLeft, "stale", theme_.pending);
        }
    }

    /// Each goes around those before it.
    void outline(const QColor& color, Qt::PenStyle style = Qt::SolidLine) {
        const double gap = 3.0 * outlines_++;
        const bool pill = box_->kind == Box::Kind::Input || box_->kind == Box::Kind::Output;
        const double radius = gap + (pill ? kTitleHeight / 2 : box_->isGroup() ? 8 : 6);
        painter_.setPen(QPen(color, std::max(2.0, 2 / scene_.zoom), style));
        painter_.setBrush(Qt::NoBrush);
        painter_.drawRoundedRect(scene_.rectOf(*box_).adjusted(-gap, -gap, gap, gap), radius,
                                 radius);
    }

    /// Further tags on a corner line up away from the box's axis.
    void tag(Corner corner, const std::string& whole, const QColor& color) {
        if (scene_.zoom < kTextZoom) return;
        const std::string text = abbreviated(whole, kMaxTagBytes);
        const QRectF box = scene_.rectOf(*box_);
        const double width = Lettering::widthOf(text, Style::Tag) + 10;
        double& taken = taken_.at(indexOf(corner));
        double top = corner == Corner::BottomLeft ? box.bottom() - 2 : box.top() - kTagHeight + 3;
        // Wires arrive all along the top of a node.
        const bool arrivals = corner != Corner::BottomLeft && !box_->isGroup();
        if (taken == 0) taken = std::max(kWireRoom, box.width() / 2 - (arrivals ? 10 : width - 6));
        if (box_->kind == Box::Kind::Inlined) {
            top = box.top() + 1;
            taken = std::max(taken, box.width() / 2 + 2);
        }
        const double left =
            box.center().x() + (corner == Corner::TopRight ? taken : -taken - width);
        taken += width + 2;
        tags_.push_back({{left, top, width, kTagHeight}, text, color});
    }

    QPainter& painter_;
    const Scene& scene_;
    const Theme& theme_;
    const Marks& marks_;
    Lettering letters_;
    std::vector<Tag> tags_;
    std::vector<Note> notes_;
    const Box* box_ = nullptr;
    int outlines_ = 0;
    std::array<double, 3> taken_{};
};

}  // namespace

void paintMarks(QPainter& painter, const Scene& scene, const std::vector<const Box*>& boxes) {
    MarkPainter marker(painter, scene);
    for (const Box* box : boxes) {
        if (!box->isGroup() && !box->isStub())
            marker.markNode(*box);
        else if (const auto tally = scene.marks.tallies.find(box);
                 tally != scene.marks.tallies.end())
            marker.markFolded(*box, tally->second);
    }
    marker.paintTags();
}

void paintFarTitles(QPainter& painter, const Scene& scene, const QRectF& area,
                    const std::vector<const Box*>& frames, const std::vector<const Box*>& boxes) {
    std::vector<const Box*> groups = frames;
    std::ranges::copy_if(boxes, std::back_inserter(groups), &Box::isGroup);
    painter.save();
    painter.scale(1 / scene.zoom, 1 / scene.zoom);
    painter.setRenderHint(QPainter::Antialiasing);
    Lettering letters(painter);
    std::vector<QRectF> taken;
    for (const Box* box : groups) {
        const QRectF rect = scene.rectOf(*box);
        if (rect.height() * scene.zoom < kTagHeight || rect.top() < area.top()) continue;
        const std::size_t repeats = scene.index.drawing().groups[box->group].repeats;
        const std::string title =
            repeats == 0 ? box->title : fmt::format("{} ×{}", box->title, repeats);
        QRectF label(rect.topLeft() * scene.zoom,
                     QSizeF(Lettering::widthOf(title, Style::Tag) + 10, kTagHeight + 2));
        // Beside a frame that it would hide.
        if (label.width() > rect.width() * scene.zoom) label.moveRight(label.left() - 3);
        const auto collides = [&](const QRectF& other) { return other.intersects(label); };
        if (std::ranges::any_of(taken, collides)) label.moveLeft(rect.right() * scene.zoom + 3);
        if (std::ranges::any_of(taken, collides)) continue;
        taken.push_back(label);
        painter.setPen(scene.theme.wash(scene.theme.wire, 0.5F));
        painter.setBrush(scene.theme.card);
        painter.drawRoundedRect(label, 4, 4);
        letters.center(label.center(), title, Style::Tag, scene.theme.text);
        if (taken.size() == kMaxFarTitles) break;
    }
    painter.restore();
}

}  // namespace fxlens
