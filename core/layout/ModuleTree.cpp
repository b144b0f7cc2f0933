#include "core/layout/ModuleTree.h"

#include <algorithm>
#include <set>

#include "core/base/Strings.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

constexpr std::uint32_t kUnknown = ~0U, kMaxDepth = 24;
constexpr std::size_t kMaxNameBytes = 1000;
/// Of many operations between two parameters, only about so many go with either.
constexpr std::size_t kReachOfModule = 10;
constexpr auto npos = std::string_view::npos;

class ModuleReader {
public:
    ModuleReader(const Graph& graph, ModuleTree& tree) : graph_(graph), tree_(tree) {}

    std::uint32_t ofStack(Name stack) {
        if (stack.empty()) return kUnknown;
        const auto [known, isNew] = stacks_.try_emplace(stack, 0);
        for (std::string_view rest = stack.text(); isNew && !rest.empty();) {
            const std::string_view line = takeLine(rest);
            const std::size_t tab = line.find('\t');
            known->second = child(known->second, std::string(line.substr(0, tab)),
                                  tab == npos ? "" : line.substr(tab + 1));
        }
        return known->second;
    }

    /// Export writes "_" for ".". A word ends a module's name where two names part after it.
    void learnNames(SubgraphId subgraph) {
        for (const NodeId id : graph_.nodes(subgraph)) {
            const std::string_view name = exportedOwner(graph_[id]);
            for (std::size_t at = name.find('_'); at != npos; at = name.find('_', at + 1))
                followers_[name.substr(0, at)].insert(name.substr(0, name.find('_', at + 1)));
        }
    }

    /// The module that an operation calls, or whose parameter it uses, also through a view.
    std::uint32_t ofParameters(NodeId id) {
        if (graph_[id].call.op == Op::CallModule) return ofPath(graph_[id].call.target.text());
        for (NodeId input : graph_.inputs(id)) {
            if (graph_.inputs(input).size() == 1 && familyOf(graph_[input].call) == Family::View)
                input = graph_.inputs(input)[0];
            if (!isInput(graph_[input])) continue;
            if (const std::string owner = ownerOf(graph_[input]); !owner.empty())
                return ofPath(owner);
        }
        return kUnknown;
    }

private:
    static std::string_view exportedOwner(const Node& node) {
        const std::string_view name = node.name;
        if (node.call.op != Op::Placeholder || !name.starts_with("p_") ||
            name.size() > kMaxNameBytes)
            return {};
        return name.substr(2, std::max<std::size_t>(name.rfind('_'), 2) - 2);
    }

    std::string ownerOf(const Node& input) const {
        const std::string_view target = input.call.target.text(), name = input.name;
        if (input.call.op == Op::GetAttr)
            return std::string(target.substr(0, contains(target, ".") ? target.rfind('.') : 0));
        std::string path;
        if (const std::string_view owner = exportedOwner(input); !owner.empty()) {
            const auto words = split(owner, '_');
            path = words[0];
            for (std::size_t i = 1; i < words.size(); ++i) {
                const bool parts = toInteger(words[i]) || toInteger(words[i - 1]) ||
                                   followers_.at(owner.substr(0, path.size())).size() > 1;
                path.append(parts ? "." : "_").append(words[i]);
            }
            return path;
        }
        constexpr std::string_view mark = "_modules_";
        const std::size_t end = name.rfind("_parameters_");
        if (end == npos) return {};
        const std::string_view owner = name.substr(0, end);
        for (std::size_t at = owner.find(mark); at != npos;) {
            const std::size_t start = at + mark.size();
            at = owner.find(mark, start);
            path.append(path.empty() ? "" : ".").append(owner.substr(start, at - start));
        }
        return path;
    }

    std::uint32_t ofPath(const std::string& path) {
        std::uint32_t module = 0;
        for (std::size_t dot = path.find('.'); dot < kMaxNameBytes; dot = path.find('.', dot + 1))
            module = child(module, path.substr(0, dot), {});
        return child(module, path, {});
    }

    std::uint32_t child(std::uint32_t parent, const std::string& path, std::string_view type) {
        const std::uint32_t depth = tree_.modules[parent].depth + 1;
        if (path.empty() || depth > kMaxDepth) return parent;
        const auto [known, isNew] = numbers_.try_emplace({parent, path}, tree_.modules.size());
        if (isNew) tree_.modules.push_back({parent, depth, path, std::string(type)});
        return known->second;
    }

    const Graph& graph_;
    ModuleTree& tree_;
    std::unordered_map<Name, std::uint32_t> stacks_;
    std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> numbers_;
    std::unordered_map<std::string_view, std::set<std::string_view>> followers_;
};

/// What lies between two known operations belongs to the module around both. If only parameters
/// tell, it is shared between the two that are next inside, at the cheapest cut.
void fillBetween(ModuleTree& tree, const Sequence& sequence, std::size_t last, std::size_t next) {
    const std::uint32_t before = tree.moduleAt[last], after = tree.moduleAt[next];
    std::uint32_t depth = std::min(tree.modules[before].depth, tree.modules[after].depth);
    while (tree.around(before, depth) != tree.around(after, depth)) --depth;
    const bool far = next - last > 3 * kReachOfModule;
    const std::size_t end = sequence.bestCut(last + 1, far ? last + kReachOfModule : next);
    const std::size_t start = far ? sequence.bestCut(next - kReachOfModule, next) : end;
    const auto ownerOn = [&](std::uint32_t side) {
        if (!tree.inferred || tree.modules[side].depth <= depth + 1)
            return tree.around(side, depth);
        // A list of layers computes nothing by itself.
        std::uint32_t inner = depth + 1;
        for (std::uint32_t at = inner + 1; at < tree.modules[side].depth && at <= inner + 2; ++at) {
            const char digit = tree.modules[tree.around(side, at)].path.back();
            if (digit >= '0' && digit <= '9') inner = at;
        }
        return tree.around(side, inner);
    };
    for (std::size_t i = last + 1; i < next; ++i)
        tree.moduleAt[i] = i < end     ? ownerOn(before)
                           : i < start ? tree.around(before, depth)
                                       : ownerOn(after);
}

}  // namespace

ModuleTree::ModuleTree(const Graph& graph, const Sequence& sequence) {
    const std::vector<NodeId>& nodes = sequence.nodes();
    ModuleReader reader(graph, *this);
    moduleAt.reserve(nodes.size());
    for (const NodeId id : nodes) moduleAt.push_back(reader.ofStack(graph[id].origin.modules));
    inferred = modules.size() == 1;
    if (inferred && !nodes.empty()) {
        reader.learnNames(graph.subgraphOf(nodes[0]));
        for (std::size_t i = 0; i < nodes.size(); ++i) moduleAt[i] = reader.ofParameters(nodes[i]);
    }
    for (std::size_t next = 0, last = npos; next < nodes.size(); ++next) {
        if (moduleAt[next] == kUnknown) continue;
        if (last != npos && next > last + 1) fillBetween(*this, sequence, last, next);
        last = next;
    }
    std::ranges::replace(moduleAt, kUnknown, 0U);
}

std::uint32_t ModuleTree::around(std::uint32_t module, std::uint32_t depth) const {
    while (modules[module].depth > depth) module = modules[module].parent;
    return module;
}

bool isNamedAsParameter(const Node& node) {
    return node.name.starts_with("p_") || node.name.starts_with("b_") ||
           contains(node.name, "_parameters_") || contains(node.name, "_buffers_");
}

}  // namespace fxlens
