#include "core/readers/archives/DotFile.h"

#include <cgraph.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <set>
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

/// Removes a word, a quoted string or another character from the front. Empty at the end.
std::string_view takeToken(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    std::size_t length = std::max<std::size_t>(text.find_first_of(" \t\r\n\"[]{}=;,->"), 1);
    if (text.starts_with('"')) {
        for (length = 1; length < text.size() && text[length] != '"'; ++length)
            if (text[length] == '\\') ++length;
        ++length;
    }
    const std::string_view token = text.substr(0, length);
    text.remove_prefix(token.size());
    return token;
}

}  // namespace

std::size_t memoryOfDot(std::string_view text) {
    constexpr std::size_t kObjectBytes = 400, kMost = std::size_t{1} << 20;
    std::size_t objects = 0, depth = 0, names = 0, fans = 0;
    std::set<std::string_view> attributes;
    std::string_view token, previous;
    bool inList = false;
    for (std::string_view rest = text; !(token = takeToken(rest)).empty(); previous = token) {
        if (token == "=") attributes.insert(previous);
        if (token == "[" || token == "]") inList = token == "[";
        if (inList || token == "]" || token == ";") continue;
        if (token == "{") ++depth;
        if (token == "}" && depth > 0) --depth;
        // FX draws no edge between groups of nodes, which joins each of one to each of the other.
        fans += token == "," || (previous == ">" && (token == "{" || token == "subgraph")) ||
                (previous == "}" && token == "-");
        if (token == "-" || token == ">") continue;
        ++names;
        objects += depth;
    }
    if (fans > 0) objects += std::min(names, kMost) * std::min(names, kMost);
    return 4 * text.size() + objects * (kObjectBytes + 8 * std::min(attributes.size(), kMost));
}

std::vector<DotNode> parseDot(const std::string& text, int line) {
    const std::scoped_lock lock(parserMutex);
    messages.clear();
    const agusererrf former = agseterrf(keepMessage);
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
