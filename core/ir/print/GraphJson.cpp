#include "core/ir/print/GraphJson.h"

#include <algorithm>

#include "core/base/Json.h"

namespace fxlens {
namespace {

/// Writes the text directly: a tree of Json values would take longer than reading the graph.
class JsonWriter {
public:
    JsonWriter(const Graph& graph, const std::function<std::optional<Sym>(NodeId)>& flopsOf)
        : graph_(graph), flopsOf_(flopsOf) {}

    void subgraph(SubgraphId id) {
        out_ += R"({"nodes":)";
        list(graph_.nodes(id), [this](NodeId each) { node(each); });
        out_ += R"(,"subgraphs":{)";
        for (const SubgraphId child : graph_.children(id)) {
            if (out_.back() != '{') out_ += ',';
            string(graph_.name(child));
            out_ += ':';
            subgraph(child);
        }
        out_ += "}}";
    }

    std::string take() { return std::move(out_); }

private:
    void node(NodeId id) {
        const Node& node = graph_[id];
        field("{\"name\":", node.name);
        field(",\"op\":", nameOf(node.call.op));
        field(",\"target\":", node.call.shortTarget());
        out_ += ",\"inputs\":";
        list(graph_.inputs(id), [this](NodeId input) { string(graph_[input].name); });
        out_ += ",\"flops\":";
        size(flopsOf_ ? flopsOf_(id) : std::nullopt);
        out_ += ",\"value\":";
        value(node.stated);
        out_ += '}';
    }

    void value(const Value& given) {
        if (const TensorMeta* known = given.tensor()) {
            tensor(*known);
        } else if (const Sym* scalar = given.scalar()) {
            field("{\"sym\":", scalar->text());
            out_ += '}';
        } else if (const Value::List* items = given.list()) {
            list(*items, [this](const Value& item) { value(item); });
        } else {
            out_ += "null";
        }
    }

    void tensor(const TensorMeta& meta) {
        const auto sizes = [this](const Sizes& all) {
            list(all, [this](const Sym& n) { size(n); });
        };
        field("{\"dtype\":", infoOf(meta.dtype).name);
        out_ += ",\"shape\":";
        sizes(meta.shape);
        out_ += ",\"stride\":";
        meta.stride ? sizes(*meta.stride) : void(out_ += "null");
        out_ += ",\"offset\":";
        size(meta.offset);
        out_ += ",\"device\":";
        meta.device.empty() ? void(out_ += "null") : string(meta.device.text());
        out_ += ",\"storage\":";
        out_ += meta.storage ? std::to_string(*meta.storage) : "null";
        out_ += '}';
    }

    void size(const std::optional<Sym>& given) {
        if (!given)
            out_ += "null";
        else if (const auto constant = given->constant())
            out_ += std::to_string(*constant);
        else
            string(given->text());
    }

    void field(std::string_view key, std::string_view text) {
        out_ += key;
        string(text);
    }

    void string(std::string_view text) {
        const auto isPlain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
        if (std::ranges::all_of(text, isPlain))
            out_.append("\"").append(text).append("\"");
        else
            out_ += jsonLine(Json(text));
    }

    template <class Items, class Write>
    void list(const Items& items, const Write& write) {
        out_ += '[';
        for (const auto& item : items) {
            if (out_.back() != '[') out_ += ',';
            write(item);
        }
        out_ += ']';
    }

    const Graph& graph_;
    const std::function<std::optional<Sym>(NodeId)>& flopsOf_;
    std::string out_;
};

}  // namespace

std::string printJson(const Graph& graph,
                      const std::function<std::optional<Sym>(NodeId)>& flopsOf) {
    JsonWriter writer(graph, flopsOf);
    writer.subgraph(SubgraphId::Root);
    return writer.take();
}

}  // namespace fxlens
