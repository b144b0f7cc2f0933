#include "core/containers/DotFile.h"

#include <cgraph.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

// cgraph's parser and its error handler are global.
std::mutex parserMutex;
std::string messages;

int keepMessage(char* text) {
    if (messages.size() < 4096) messages += text;
    return 0;
}

/// From "Error: syntax error in line 3 near '->'".
InputError syntaxError(int firstLine) {
    constexpr auto npos = std::string_view::npos;
    constexpr std::string_view kMark = "syntax error in line ";
    const auto at = messages.find(kMark);
    if (at == npos) return {firstLine, "Graphviz cannot read this DOT"};
    std::string_view rest = std::string_view(messages).substr(at + kMark.size());
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(digits.size());
    return {firstLine - 1 + static_cast<int>(toInteger(digits).value_or(1)),
            "DOT syntax error" + abbreviated(takeLine(rest), 120)};
}

}  // namespace

std::vector<DotNode> parseDot(const std::string& text, int line) {
    const std::scoped_lock lock(parserMutex);
    messages.clear();
    const agusererrf former = agseterrf(keepMessage);
    agreadline(1);
    const std::unique_ptr<Agraph_t, decltype(&agclose)> graph(agmemread(text.c_str()), agclose);
    // The lexer keeps what follows the graph on its last line, and would serve it to the next file.
    while (Agraph_t* leftOver = agmemread("")) agclose(leftOver);
    agseterrf(former);
    agreseterrors();
    if (!graph) throw syntaxError(line);

    std::vector<DotNode> nodes;
    std::unordered_map<Agnode_t*, std::size_t> positions;
    std::string attribute = "label";
    for (Agnode_t* node = agfstnode(graph.get()); node; node = agnxtnode(graph.get(), node)) {
        const char* label = agget(node, attribute.data());
        positions[node] = nodes.size();
        nodes.push_back({agnameof(node), label ? label : ""});
    }
    for (Agnode_t* node = agfstnode(graph.get()); node; node = agnxtnode(graph.get(), node))
        for (Agedge_t* edge = agfstout(graph.get(), node); edge; edge = agnxtout(graph.get(), edge))
            nodes[positions[aghead(edge)]].inputs.push_back(positions[node]);
    return nodes;
}

}  // namespace fxlens
