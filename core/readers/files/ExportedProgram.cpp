#include "core/readers/files/ExportedProgram.h"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "core/base/Strings.h"
#include "core/ir/GraphBuilder.h"
#include "core/ir/MemoryBudget.h"
#include "core/ir/Targets.h"
#include "core/ir/print/GraphLimits.h"
#include "core/ops/Operator.h"
#include "core/readers/files/ExportedValues.h"
#include "core/readers/text/StrArguments.h"
#include "core/syntax/Lexer.h"

namespace fxlens {
namespace {

using namespace exported;

const Tree& fieldOr(const Tree& tree, const char* key) {
    static const Tree none;
    const auto found = tree.find(key);
    return found == tree.end() ? none : *found;
}

std::string textOf(const Tree& tree) { return tree.is_string() ? tree.get<std::string>() : ""; }

/// The value that an argument refers to; empty for a constant or a list.
std::string nameIn(const Tagged& argument) {
    if (argument.tag == "as_graph" || !argument.value.is_object()) return {};
    return textOf(
        fieldOr(argument.value, argument.tag.starts_with("as_sym_") ? "as_name" : "name"));
}

/// The tag of a list's items: "as_int" for "as_ints", "as_ints" for "as_int_lists".
std::string itemTag(std::string_view list) {
    if (list == "as_nested_tensors") return "as_tensors";
    if (list.ends_with("_lists")) return std::string(list.substr(0, list.size() - 6)) + "s";
    return std::string(list.substr(0, list.size() - 1));
}

/// From "key,path,package.Class;key,path,package.Class" to the form of `Origin::modules`.
Name moduleStack(std::string_view serialized) {
    std::string stack;
    for (const std::string_view entry : split(serialized, ';')) {
        const auto fields = split(entry, ',');
        if (fields.size() < 3 || entry.find_first_of("\t\n") != std::string_view::npos) continue;
        const std::string_view path = fields[fields.size() - 2], type = fields.back();
        if (path.empty()) continue;
        stack.append(stack.empty() ? "" : "\n").append(path).append("\t");
        stack.append(type.substr(type.rfind('.') + 1));
    }
    return stack;
}

struct Body {
    SubgraphId id;
    const Tree* graph;
    std::size_t depth;
};

/// Reads one graph. The bodies that it names wait in `bodies`.
class BodyReader {
public:
    BodyReader(const Body& body, GraphBuilder& builder, std::deque<Body>& bodies,
               MemoryBudget& memory)
        : body_(body), builder_(builder), bodies_(bodies), memory_(memory) {
        for (const char* table :
             {"tensor_values", "sym_int_values", "sym_bool_values", "sym_float_values"})
            for (const auto& entry : fieldOr(*body.graph, table).items()) {
                const bool tensor = table[0] == 't';
                const Value value =
                    tensor ? tensorValue(entry.value()) : symbolicValue(entry.value());
                memory.take(memoryOf(value));
                stated_[entry.key()] = value;
            }
    }

    /// `specs` names the inputs that are constants.
    std::vector<Node> read(const Tree& specs, const Progress& progress) && {
        const Tree& graph = *body_.graph;
        for (const Tree& input : graph.at("inputs")) readInput(input, specs);
        for (const Tree& node : graph.at("nodes")) {
            progress.throwIfCancelled();
            readNode(node);
        }
        comment_ = modules_ = {};
        std::vector<Argument> results;
        for (const Tree& output : graph.at("outputs"))
            results.push_back(argument(tagged(output), 0));
        const bool single =
            fieldOr(graph, "is_single_tensor_return") == true && results.size() == 1;
        add("output", {Op::Output, "output", {single ? results[0] : Argument::tuple(results)}});
        return std::move(nodes_);
    }

private:
    void readInput(const Tree& input, const Tree& specs) {
        const std::size_t at = nodes_.size();
        std::string name = nameIn(tagged(input));
        if (name.empty() && specs.is_array() && at < specs.size())
            name = textOf(fieldOr(fieldOr(specs[at], "constant_input"), "name"));
        define(name, add(name.empty() ? fmt::format("arg{}", at) : name, {Op::Placeholder}, name));
        nodes_.back().call.target = nodes_.back().name;
    }

    void readNode(const Tree& node) {
        comment_ = sourceComment(textOf(fieldOr(fieldOr(node, "metadata"), "stack_trace")));
        modules_ = moduleStack(textOf(fieldOr(fieldOr(node, "metadata"), "nn_module_stack")));
        Call call{Op::CallFunction, functionNamed(node.at("target").get<std::string>())};
        if (!std::ranges::all_of(split(call.target.text(), '.'), isIdentifier))
            throw InputError(
                1, fmt::format("'{}' is no operator's name", abbreviated(call.target.text(), 60)));
        for (const Tree& input : node.at("inputs")) {
            Argument value = argument(tagged(input.at("arg")), 0);
            if (value.kind() == Argument::Kind::List && takesTuples(call))
                value = Argument::tuple(value.items());
            const std::string name = textOf(input.at("name"));
            if (isPositional(call, name, fieldOr(input, "kind")))
                call.args.push_back(std::move(value));
            else
                call.kwargs.push_back(Argument::keyword(name, std::move(value)));
        }
        const Tree& outputs = node.at("outputs");
        const bool one = outputs.size() == 1;
        const bool tupleOfOne = one && fieldOr(node, "is_hop_single_tensor_return") == false;
        const std::string result = one && !tupleOfOne ? nameIn(tagged(outputs.at(0))) : "";
        std::string name = textOf(fieldOr(node, "name"));
        if (name.empty()) name = result.empty() ? nameFor(call) : result;
        const NodeId id = add(name, std::move(call), result);
        if (!result.empty()) return define(result, id);
        if (one && tagged(outputs.at(0)).tag == "as_none") return;
        if (one && !tupleOfOne) return unpackList(id, tagged(outputs.at(0)), 0);
        std::int64_t index = 0;
        for (const Tree& output : outputs) unpack(id, index++, tagged(output), 0);
    }

    /// The schema has only lists.
    static bool takesTuples(const Call& call) {
        return call.shortTarget() == "higher_order.cond" ||
               call.shortTarget() == "higher_order.while_loop";
    }

    /// Older archives do not say how an argument was passed.
    static bool isPositional(const Call& call, const std::string& name, const Tree& kind) {
        if (kind == 1 || kind == 2) return kind == 1;
        const Operator* op = operatorOf(call);
        if (!op) return name.empty() || !call.target.text().starts_with("torch.ops.");
        const auto& parameters = op->schema.parameters;
        const std::size_t at = call.args.size();
        return at < parameters.size() && parameters[at].name == name && !parameters[at].keywordOnly;
    }

    /// In PyTorch 2.8, a node with several results has no name of its own.
    static std::string nameFor(const Call& call) {
        const auto parts = split(call.shortTarget(), '.');
        return std::string(parts[std::min<std::size_t>(1, parts.size() - 1)]);
    }

    /// The archive folds the getitem nodes into the results of their source. It names those that
    /// the graph did not have `*_unused_N`.
    void unpack(NodeId source, std::int64_t index, const Tagged& output, std::size_t depth) {
        const std::string name = nameIn(output);
        if (!output.value.is_array() && (name.empty() || contains(name, "_unused_"))) return;
        const NodeId id =
            add(name.empty() ? "getitem" : name,
                {Op::CallFunction, target::kGetItem, {source, Argument::integer(index)}}, name);
        if (name.empty()) return unpackList(id, output, depth + 1);
        define(name, id);
    }

    void unpackList(NodeId source, const Tagged& list, std::size_t depth) {
        requireShallow(depth, 1);
        if (!list.value.is_array()) return;
        const std::string tag = itemTag(list.tag);
        std::int64_t index = 0;
        for (const Tree& item : list.value) unpack(source, index++, {tag, item}, depth);
    }

    Argument argument(const Tagged& given, std::size_t depth) {
        requireShallow(depth, 1);
        const auto& [tag, value] = given;
        if (const std::string name = nameIn(given); !name.empty()) {
            if (const auto node = values_.find(name); node != values_.end()) return node->second;
            throw InputError(1, fmt::format("'{}' is not defined", abbreviated(name, 60)));
        }
        if (tag == "as_graph") return attributeFor(value);
        std::vector<Argument> items;
        if (value.is_array()) {
            const std::string each = itemTag(tag);
            for (const Tree& item : value) items.push_back(argument({each, item}, depth + 1));
            return Argument::list(std::move(items));
        }
        if (tag.starts_with("as_sym_") || tag == "as_optional_tensor")
            return argument(tagged(value), depth + 1);
        if (tag != "as_string_to_argument") return constant(given);
        for (const auto& entry : value.items()) {
            items.push_back(Argument::string(entry.key()));
            items.push_back(argument(tagged(entry.value()), depth + 1));
        }
        return Argument::dict(std::move(items));
    }

    NodeId attributeFor(const Tree& subgraph) {
        const std::string name = subgraph.at("name").get<std::string>();
        if (subgraphs_.insert(name).second)
            bodies_.push_back(
                {builder_.addSubgraph(body_.id, name), &subgraph.at("graph"), body_.depth + 1});
        return add(name, {Op::GetAttr, name});
    }

    /// `value` is what the archive calls the node's result, if anything.
    NodeId add(std::string preferredX, Call call, const std::string& value = {}) {
        memory_.take(kNodeBytes + memoryOf(call));
        if (!isIdentifier(preferredX)) preferredX = "node";
        std::string name = preferredX;
        while (names_.contains(name) || (name != value && stated_.contains(name)))
            name = fmt::format("{}_{}", preferredX, ++suffixes_[preferredX]);
        names_.insert(name);
        const auto stated = stated_.find(value);
        nodes_.push_back({std::move(name),
                          std::move(call),
                          stated == stated_.end() ? Value() : stated->second,
                          {comment_, 1, modules_}});
        return builder_.upcomingId(nodes_.size() - 1);
    }

    void define(const std::string& value, NodeId id) { values_[value] = id; }

    Body body_;
    GraphBuilder& builder_;
    std::deque<Body>& bodies_;
    MemoryBudget& memory_;
    std::vector<Node> nodes_;
    std::unordered_map<std::string, Value> stated_;
    std::unordered_map<std::string, NodeId> values_;
    std::unordered_map<std::string, int> suffixes_;
    std::unordered_set<std::string> names_, subgraphs_;
    Name comment_, modules_;
};

/// Without the library's "[json.exception.type_error.302] ".
std::string_view causeOf(const Tree::exception& error) {
    const std::string_view text = error.what();
    return trimmed(text.substr(text.find(']') + 1));
}

}  // namespace

bool isExportedProgram(std::string_view head) {
    head = trimmed(withoutPrefix(head, "\xEF\xBB\xBF"));
    return head.starts_with('{') && trimmed(head.substr(1)).starts_with("\"graph_module\"");
}

Graph readExportedProgram(std::string_view text, const Progress& progress) {
    try {
        MemoryBudget memory;
        memory.take(text.size() + memoryOfJson(text));
        const Tree program = Tree::parse(text);
        const Tree& module = program.at("graph_module");
        GraphBuilder builder("GraphModule");
        for (std::deque<Body> bodies{{SubgraphId::Root, &module.at("graph"), 1}}; !bodies.empty();
             bodies.pop_front()) {
            const Body& body = bodies.front();
            requireShallow(body.depth, 1);
            const Tree& specs =
                fieldOr(fieldOr(module, "signature"), body.depth == 1 ? "input_specs" : "");
            builder.fill(body.id, BodyReader(body, builder, bodies, memory).read(specs, progress));
        }
        return std::move(builder).finish();
    } catch (const std::invalid_argument& error) {
        throw InputError(1, std::string("the exported program cannot be read: ") + error.what());
    } catch (const Tree::parse_error& error) {
        const auto line = 1 + std::ranges::count(text.substr(0, error.byte), '\n');
        throw InputError(static_cast<int>(line), "the exported program is not valid JSON: " +
                                                     abbreviated(causeOf(error), 160));
    } catch (const Tree::exception& error) {
        throw InputError(1, "the exported program is not as torch.export writes it: " +
                                abbreviated(causeOf(error), 160));
    }
}

}  // namespace fxlens
