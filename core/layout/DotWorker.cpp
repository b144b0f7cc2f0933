#include "core/layout/DotWorker.h"

#include <fmt/format.h>
#include <gvc.h>

#include <memory>
#include <sstream>

namespace fxlens {
namespace {

constexpr int kMaxNumber = 10'000'000;

class NumberReader {
public:
    explicit NumberReader(const std::string& line) : stream_(line) {
        stream_.imbue(std::locale::classic());
    }

    std::size_t below(std::size_t limit = kMaxNumber) {
        std::size_t value = 0;
        if (!(stream_ >> value) || value >= limit)
            throw std::runtime_error("a layout message is malformed");
        return value;
    }

private:
    std::istringstream stream_;
};

// Before version 3, cgraph takes its strings as `char*`; hence the copies.
Agsym_t* declare(Agraph_t* graph, int kind, std::string name, std::string defaultValue) {
    return agattr(graph, kind, name.data(), defaultValue.data());
}

void set(void* object, Agsym_t* attribute, std::string value) {
    agxset(object, attribute, value.data());
}

std::string answerTo(const std::string& request, GVC_t* context) {
    const auto close = [context](Agraph_t* open) {
        gvFreeLayout(context, open);
        agclose(open);
    };
    const std::unique_ptr<Agraph_t, decltype(close)> owner(
        agopen(std::string("level").data(), Agdirected, nullptr), close);
    Agraph_t* graph = owner.get();
    declare(graph, AGRAPH, "splines", "none");
    declare(graph, AGRAPH, "nslimit", "0.2");
    declare(graph, AGNODE, "shape", "box");
    declare(graph, AGNODE, "fixedsize", "true");
    declare(graph, AGNODE, "label", "");
    Agsym_t* rank = declare(graph, AGRAPH, "rank", "");

    NumberReader reader(request);
    std::vector<Agnode_t*> nodes(reader.below());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        Agraph_t* row = agsubg(graph, fmt::format("row{}", reader.below()).data(), 1);
        set(row, rank, "same");
        nodes[i] = agnode(row, std::to_string(i).data(), 1);
    }
    for (std::size_t left = reader.below(); left > 0; --left) {
        Agnode_t* upper = nodes[reader.below(nodes.size())];
        agedge(graph, upper, nodes[reader.below(nodes.size())], nullptr, 1);
    }
    if (gvLayout(context, graph, "dot") != 0) throw std::runtime_error("dot failed");
    std::string answer;
    for (Agnode_t* node : nodes)
        answer += fmt::format("{:.0f} ", ND_coord(node).x - GD_bb(graph).LL.x);
    return answer;
}

}  // namespace

std::string dotRequest(const Rows& rows) {
    std::string line = std::to_string(rows.vertices.size());
    for (const Rows::Vertex& vertex : rows.vertices) line += fmt::format(" {}", vertex.row);
    line += fmt::format(" {}", rows.segments.size());
    for (const Rows::Segment& segment : rows.segments)
        line += fmt::format(" {} {}", segment.upper, segment.lower);
    return line;
}

PreferredX readDotAnswer(const std::string& line, const Rows& rows) {
    NumberReader reader(line);
    PreferredX preferred(rows.vertices.size());
    for (std::optional<int>& x : preferred) x = static_cast<int>(reader.below());
    return preferred;
}

void serveLayouts(std::istream& requests, std::ostream& answers) {
    const std::unique_ptr<GVC_t, decltype(&gvFreeContext)> context(gvContext(), gvFreeContext);
    for (std::string line; std::getline(requests, line);)
        answers << answerTo(line, context.get()) << '\n' << std::flush;
}

}  // namespace fxlens
