#include "core/layout/DrawingText.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/Json.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

double tidy(double value) { return std::round(value * 10) / 10; }

/// Points on the curve itself; a Bézier's controls lie beside it.
Json polyline(const Curve& curve) {
    constexpr int kPieces = 4;
    Json points = Json::array({{tidy(curve[0].x), tidy(curve[0].y)}});
    for (std::size_t i = 0; i + 3 < curve.size(); i += 3) {
        for (int piece = 1; piece <= kPieces; ++piece) {
            const double t = static_cast<double>(piece) / kPieces, s = 1 - t;
            const auto at = [&](double Point::* axis) {
                return tidy(s * s * s * (curve[i].*axis) + 3 * s * s * t * (curve[i + 1].*axis) +
                            3 * s * t * t * (curve[i + 2].*axis) +
                            t * t * t * (curve[i + 3].*axis));
            };
            points.push_back({at(&Point::x), at(&Point::y)});
        }
    }
    return points;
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

}  // namespace

std::string drawingJson(const Drawing& drawing) {
    Json nodes = Json::array(), edges = Json::array(), stubs = Json::array();
    std::unordered_map<NodeId, std::string_view> names;
    for (const Box& box : drawing.boxes) {
        if (box.kind == Box::Kind::Stub) continue;
        names[box.node] = box.name;
        nodes.push_back(placed({{"name", box.name}}, box.rect));
    }
    for (const Drawing::Wire& wire : drawing.wires) {
        const Box& from = drawing.boxes[wire.from];
        const Box& to = drawing.boxes[wire.to];
        const bool incoming = from.kind == Box::Kind::Stub;
        if (!incoming && to.kind != Box::Kind::Stub) {
            edges.push_back(
                {{"from", from.name}, {"to", to.name}, {"points", polyline(wire.curve)}});
            continue;
        }
        const Box& stub = incoming ? from : to;
        Json ends = Json::array();
        for (const NodeId end : stub.farEnds) ends.push_back(names[end]);
        stubs.push_back(placed({{"node", stub.name}, {stub.detail, std::move(ends)}}, stub.rect));
    }
    return jsonLine(
        {{"nodes", std::move(nodes)}, {"edges", std::move(edges)}, {"stubs", std::move(stubs)}});
}

std::string drawingDot(const Drawing& drawing) {
    std::string text =
        "digraph fx {\n  node [shape=box, style=rounded, fontname=monospace, fontsize=10];\n";
    for (std::size_t i = 0; i < drawing.boxes.size(); ++i) {
        const Box& box = drawing.boxes[i];
        const bool stub = box.kind == Box::Kind::Stub;
        const std::string label = stub ? box.detail + " " + escaped(box.title)
                                       : escaped(box.title) + "\\n" + escaped(box.detail);
        text += fmt::format(
            "  n{} [label=\"{}\", pos=\"{:.1f},{:.1f}\", width={:.3f}, height={:.3f}{}];\n", i,
            label, box.rect.center().x, drawing.bounds.height - box.rect.center().y,
            box.rect.width / 72, box.rect.height / 72, stub ? ", style=\"rounded,dashed\"" : "");
    }
    for (const Drawing::Wire& wire : drawing.wires)
        text += fmt::format("  n{} -> n{};\n", wire.from, wire.to);
    return text + "}\n";
}

}  // namespace fxlens
