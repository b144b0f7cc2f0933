#include "core/readers/files/OutputCode.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/GraphBuilder.h"
#include "core/syntax/Lexer.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view kQuotes = "'''", kHandleMark = "# [Provenance debug handles] ";
constexpr std::array<std::string_view, 4> kLibraries{"extern_kernels.", "torch.ops.", "aten.",
                                                     "inductor_ops."};

struct Definition {
    std::shared_ptr<const std::string> source;
    std::vector<std::string> fragment;  ///< The nodes of its first call.
};

/// One line of a function that calls kernels.
struct Statement {
    std::string_view targets, value;  ///< The two sides of `=`; `targets` may be empty.
    std::string_view kernel;          ///< Empty unless it calls one.
    std::string_view handle;          ///< The call's key in the provenance, as "kernel:3".
    int line = 0;                     ///< From 0.
    bool isOfEntry = false;           ///< In `call`, and not in a partition or a subgraph.
};

struct Module {
    std::map<std::string_view, Definition> definitions;
    std::vector<Statement> statements;

    const Definition* definitionOf(std::string_view kernel) const {
        const auto found = definitions.find(kernel);
        return found == definitions.end() ? nullptr : &found->second;
    }
};

std::vector<std::string_view> wordsIn(std::string_view text) {
    const auto isOfWord = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
    };
    std::vector<std::string_view> words;
    for (std::size_t from = 0, to = 0; from < text.size(); from = to + 1) {
        for (to = from; to < text.size() && isOfWord(text[to]);) ++to;
        if (to > from) words.push_back(text.substr(from, to - from));
    }
    return words;
}

/// What stands between the commas of the first pair of parentheses.
std::vector<std::string_view> argumentsIn(std::string_view call) {
    std::vector<std::string_view> arguments;
    int depth = 0;
    for (std::size_t at = call.find('('), from = at + 1; at < call.size(); ++at) {
        if (call[at] == '(' || call[at] == '[') ++depth;
        if (call[at] == ')' || call[at] == ']') --depth;
        if (depth > 1 || (depth == 1 && call[at] != ',')) continue;
        arguments.push_back(trimmed(call.substr(from, at - from)));
        from = at + 1;
        if (depth == 0) break;
    }
    return arguments;
}

Statement statementOf(std::string_view text, const Module& module) {
    Statement statement{.value = text};
    if (const auto equals = text.find(" = "); equals != npos && equals < text.find('('))
        statement = {text.substr(0, equals), text.substr(equals + 3)};
    const auto open = statement.value.find('(');
    std::string_view callee = open == npos ? "" : statement.value.substr(0, open);
    if (callee.ends_with(".run")) callee.remove_suffix(4);
    if (module.definitionOf(callee) ||
        std::ranges::any_of(kLibraries, [&](auto start) { return callee.starts_with(start); }))
        statement.kernel = callee;
    return statement;
}

Module moduleOf(std::string_view code) {
    Module module;
    std::vector<std::string> fragment;
    std::string_view handle, function;
    for (int number = 0; !code.empty(); ++number) {
        const std::string_view line = takeLine(code), text = trimmed(line);
        const std::string_view name = line.substr(0, line.find(" = async_compile."));
        if (name.size() < line.size() && isIdentifier(name)) {
            Definition& definition = module.definitions[name];
            definition.fragment = std::exchange(fragment, {});
            if (!text.ends_with(kQuotes)) continue;
            const std::string_view source = code.substr(0, code.find(kQuotes));
            definition.source = std::make_shared<const std::string>(trimmed(source));
            number += static_cast<int>(std::ranges::count(source, '\n'));
            code.remove_prefix(source.size());
        } else if (line.starts_with("#   %") && contains(line, " = call_function[")) {
            fragment.emplace_back(split(line.substr(5), ' ').front());
        } else if (text.starts_with(kHandleMark)) {
            handle = text.substr(kHandleMark.size());
        } else if (text.starts_with("def ")) {
            function = text.substr(4, text.find('(') - 4);
        } else if (line.starts_with(' ') && !text.starts_with('#') && !function.empty()) {
            Statement& statement = module.statements.emplace_back(statementOf(text, module));
            statement.line = number;
            statement.isOfEntry = function == "call";
            if (!statement.kernel.empty()) statement.handle = std::exchange(handle, {});
        }
    }
    return module;
}

using NodesByKernel = std::map<std::string, std::vector<std::string>, std::less<>>;

NodesByKernel nodesByKernelIn(std::string_view provenance) {
    try {
        return provenance.empty()
                   ? NodesByKernel()
                   : nlohmann::json::parse(provenance).at("cppCodeToPost").get<NodesByKernel>();
    } catch (const nlohmann::json::exception&) {
        return {};  // the kernels are still worth listing
    }
}

/// Follows the buffers through the statements of a module.
class Dataflow {
public:
    explicit Dataflow(int firstLine) : firstLine_(firstLine) {}

    /// Returns the name of the node of a kernel's call.
    std::string add(const Statement& statement, const Definition* definition) {
        line_ = firstLine_ + statement.line;
        if (!statement.kernel.empty()) return addCall(statement, definition);
        if (statement.value == "args" && statement.isOfEntry) {
            for (const std::string_view input : wordsIn(statement.targets))
                bind(input, {addNode(input, {.op = Op::Placeholder, .target = input})});
        } else if (statement.value.starts_with("return ") && statement.isOfEntry) {
            results_ = writersIn(statement.value);
        } else if (isIdentifier(statement.targets)) {
            const std::vector<Buffer> read = buffersIn(statement.value);
            // The pieces of a concatenation are written through views of it.
            if (statement.value.ends_with("# alias") && !read.empty()) {
                read.front()->hasPieces = true;
                buffers_[statement.targets] = read.front();
            } else {
                bind(statement.targets, writersIn(statement.value));
            }
        }
        return {};
    }

    Graph finish() && {
        addNode("output", {.op = Op::Output,
                           .target = "output",
                           .args = {Argument::tuple({results_.begin(), results_.end()})}});
        GraphBuilder builder("KernelCalls");
        builder.fill(SubgraphId::Root, std::move(nodes_));
        return std::move(builder).finish();
    }

private:
    struct Contents {
        std::vector<NodeId> writers;
        bool hasPieces = false;
    };
    using Buffer = std::shared_ptr<Contents>;

    void bind(std::string_view name, std::vector<NodeId> writers) {
        buffers_[name] = std::make_shared<Contents>(Contents{std::move(writers)});
    }

    std::vector<Buffer> buffersIn(std::string_view text) const {
        std::vector<Buffer> found;
        for (const std::string_view word : wordsIn(text.substr(0, text.find(';'))))
            if (const auto buffer = buffers_.find(word); buffer != buffers_.end())
                found.push_back(buffer->second);
        return found;
    }

    std::vector<NodeId> writersIn(std::string_view text) const {
        std::set<NodeId> writers;
        for (const Buffer& buffer : buffersIn(text))
            writers.insert(buffer->writers.begin(), buffer->writers.end());
        return {writers.begin(), writers.end()};
    }

    NodeId addNode(std::string_view stem, Call call) {
        std::string name(stem);
        for (std::size_t& uses = uses_[name]; !names_.insert(name).second;)
            name = std::string(stem) + "_" + std::to_string(++uses);
        nodes_.push_back({.name = name, .call = std::move(call), .origin = {.line = line_}});
        return static_cast<NodeId>(nodes_.size() - 1);
    }

    /// Inductor names them `in_ptr0`, `out_ptr0` and `in_out_ptr0`, in C++ and in Triton.
    static std::vector<std::string_view> parametersOf(const Definition* definition) {
        if (!definition || !definition->source) return {};
        const std::string_view source = *definition->source;
        const auto start = std::min(source.find("extern \"C\""), source.find("@triton.jit\ndef "));
        return start == npos ? std::vector<std::string_view>() : argumentsIn(source.substr(start));
    }

    std::string addCall(const Statement& statement, const Definition* definition) {
        const std::vector<std::string_view> arguments = argumentsIn(statement.value),
                                            parameters = parametersOf(definition);
        std::vector<Buffer> written;
        Call call{.target = statement.kernel};
        for (std::size_t at = 0; at < arguments.size(); ++at) {
            const std::string_view parameter = at < parameters.size() ? parameters[at] : "";
            const bool writes = arguments[at].starts_with("out=") || contains(parameter, "out_ptr");
            if (writes) std::ranges::copy(buffersIn(arguments[at]), std::back_inserter(written));
            if (!writes || contains(parameter, "in_out_ptr"))
                std::ranges::copy(writersIn(arguments[at]), std::back_inserter(call.args));
        }
        const std::vector<std::string_view> path =
            split(withoutPrefix(statement.kernel, "torch.ops."), '.');
        const std::string_view stem = path[std::min<std::size_t>(1, path.size() - 1)];
        const NodeId id = addNode(isIdentifier(stem) ? stem : "call", std::move(call));
        for (const Buffer& buffer : written) {
            if (!buffer->hasPieces) buffer->writers.clear();
            buffer->writers.push_back(id);
        }
        if (isIdentifier(statement.targets)) bind(statement.targets, {id});
        return nodes_.back().name;
    }

    int firstLine_, line_ = 0;
    std::vector<Node> nodes_;
    std::set<std::string> names_;
    std::map<std::string, std::size_t> uses_;
    std::map<std::string_view, Buffer> buffers_;
    std::vector<NodeId> results_;
};

KernelCall callOf(const Statement& statement, const Module& module) {
    const Definition* definition = module.definitionOf(statement.kernel);
    return {std::string(statement.kernel), definition ? definition->source : nullptr};
}

}  // namespace

KernelCalls kernelCallsIn(std::string_view code, std::string_view provenance) {
    const Module module = moduleOf(code);
    const NodesByKernel known = nodesByKernelIn(provenance);
    std::map<std::string_view, std::size_t> counts, seen;
    for (const Statement& statement : module.statements) ++counts[statement.kernel];
    KernelCalls kernels;
    for (const Statement& statement : module.statements) {
        if (statement.kernel.empty()) continue;
        KernelCall& call = kernels.calls.emplace_back(callOf(statement, module));
        const Definition* definition = module.definitionOf(statement.kernel);
        const std::size_t earlier = seen[statement.kernel]++, count = counts[statement.kernel];
        // PyTorch 2.8 has no handles, and lists the nodes of all calls of a kernel together.
        const auto ofCall = known.find(statement.handle), ofAll = known.find(statement.kernel);
        if (ofCall != known.end())
            call.nodes = ofCall->second;
        else if (ofAll != known.end() && count == 1)
            call.nodes = ofAll->second;
        else if (ofAll != known.end() && !definition && ofAll->second.size() == count)
            call.nodes = {ofAll->second[earlier]};
        else if (definition && earlier == 0)
            call.nodes = definition->fragment;
    }
    return kernels;
}

CallGraph callGraphOf(std::string_view code, int firstLine) {
    Module module = moduleOf(code);
    // A partition's function stands above the line that names the inputs.
    std::ranges::stable_partition(module.statements, [](const Statement& statement) {
        return statement.isOfEntry && statement.value == "args";
    });
    Dataflow dataflow(firstLine);
    KernelCalls kernels;
    for (const Statement& statement : module.statements) {
        const std::string node = dataflow.add(statement, module.definitionOf(statement.kernel));
        if (!node.empty()) kernels.calls.emplace_back(callOf(statement, module)).nodes = {node};
    }
    return {std::move(dataflow).finish(), std::move(kernels)};
}

}  // namespace fxlens
