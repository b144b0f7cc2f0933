#include "core/layout/DrawingText.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/Json.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Kind = Box::Kind;

double tidy(double value) { return std::round(value * 10) / 10; }

Json polyline(const Curve& curve) {
    constexpr int kPieces = 4;
    Json points = Json::array({{tidy(curve[0].x), tidy(curve[0].y)}});
    for (std::size_t i = 1; i < curve.size(); ++i) {
        for (int piece = curve[i - 1].x == curve[i].x ? kPieces : 1; piece <= kPieces; ++piece) {
            const Point point =
                pointBetween(curve[i - 1], curve[i], static_cast<double>(piece) / kPieces);
            points.push_back({tidy(point.x), tidy(point.y)});
        }
    }
    return points;
}

/// Text, since a tree of a whole model's geometry would take several times the memory.
void append(std::string& list, const Json& item) {
    list.append(list.empty() ? "" : ",").append(jsonLine(item));
}

Json placed(Json json, const Rect& rect) {
    json.update({{"x", tidy(rect.x)}, {"y", tidy(rect.y)}, {"w", rect.width}, {"h", rect.height}});
    return json;
}

std::string escaped(std::string_view text) {
    std::string out;
    for (const char c : text) {
        if (c == '"' || c == '\\') out += '\\';
        if (c == '&')
            out += "&amp;";  // Graphviz expands entities in plain labels too
        else
            out += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
    return out;
}

std::string labelOf(const Drawing& drawing, const Box& box) {
    std::string label = escaped(box.title);
    if (box.isGroup() && drawing.groups[box.group].repeats > 0)
        label += fmt::format(" ×{}", drawing.groups[box.group].repeats);
    if (!box.detail.empty()) label.append("\\n").append(escaped(box.detail));
    if (box.kind == Kind::Folded)
        label.append("\\n").append(escaped(drawing.groups[box.group].totals));
    return label;
}

}  // namespace

std::string drawingJson(const Drawing& drawing, const Graph& graph) {
    std::string nodes, edges, groups, inlined, stubs;
    for (const Box& box : drawing.boxes) {
        if (box.isStub()) {
            Json ends = Json::array();
            for (const NodeId end : box.farEnds) ends.push_back(graph[end].name);
            append(stubs, placed({{"node", box.name},
                                  {box.kind == Kind::InStub ? "from" : "to", std::move(ends)}},
                                 box.rect));
        } else if (box.kind == Kind::Inlined) {
            append(inlined, placed({{"name", box.name}, {"node", drawing.boxes[box.parent].name}},
                                   box.rect));
        } else if (box.kind != Kind::Frame) {
            append(nodes, placed({{"name", box.name}}, box.rect));
        }
        if (box.isGroup())
            append(groups, placed({{"name", box.name},
                                   {"folded", box.kind == Kind::Folded},
                                   {"repeats", drawing.groups[box.group].repeats}},
                                  box.rect));
    }
    for (const Drawing::Wire& wire : drawing.wires)
        append(edges, {{"from", drawing.boxes[wire.from].name},
                       {"to", drawing.boxes[wire.to].name},
                       {"points", polyline(wire.curve)}});
    return fmt::format(R"({{"nodes":[{}],"edges":[{}],"groups":[{}],"inlined":[{}],"stubs":[{}]}})",
                       nodes, edges, groups, inlined, stubs);
}

std::string drawingDot(const Drawing& drawing) {
    std::vector<std::string> labels;
    labels.reserve(drawing.boxes.size());
    for (const Box& box : drawing.boxes) {
        labels.push_back(labelOf(drawing, box));
        if (box.kind == Kind::Inlined)
            labels[box.parent] += fmt::format("\\n{} {}", escaped(box.title), escaped(box.shape));
    }
    std::string text =
        "digraph fx {\n  node [shape=box, style=rounded, fontname=monospace, fontsize=9];\n"
        "  edge [fontname=monospace, fontsize=9];\n";
    for (std::size_t i = 0; i < drawing.boxes.size(); ++i) {
        const Box& box = drawing.boxes[i];
        if (box.kind == Kind::Frame || box.kind == Kind::Inlined) continue;
        text += fmt::format(
            "  n{} [label=\"{}\", pos=\"{:.1f},{:.1f}\", width={:.3f}, height={:.3f}{}];\n", i,
            labels[i], box.rect.center().x, drawing.bounds.height - box.rect.center().y,
            box.rect.width / 72, box.rect.height / 72,
            box.isStub() ? ", style=\"rounded,dashed\"" : "");
        if (box.kind == Kind::InStub) text += fmt::format("  n{} -> n{};\n", i, box.parent);
        if (box.kind == Kind::OutStub) text += fmt::format("  n{} -> n{};\n", box.parent, i);
    }
    for (const Drawing::Wire& wire : drawing.wires)
        text += fmt::format("  n{} -> n{} [label=\"{}\"];\n", wire.from, wire.to,
                            escaped(drawing.boxes[wire.from].shape));
    return text + "}\n";
}

}  // namespace fxlens
