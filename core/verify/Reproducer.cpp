#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/HomeFolder.h"
#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Callee.h"
#include "core/ops/meta/Tensors.h"
#include "core/syntax/Lexer.h"
#include "core/syntax/Literals.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"

namespace fxlens {

namespace embedded {
std::string_view reproducerScript();
}

namespace {

using namespace eval;
using Kind = Argument::Kind;

void requireSafe(bool safe, std::string_view text) {
    if (!safe)
        throw std::runtime_error("a script cannot safely hold " +
                                 pythonRepr(abbreviated(text, 60)));
}

bool isDottedName(std::string_view text) {
    return std::ranges::all_of(split(text, '.'), isIdentifier);
}

/// Text from a file must not become code. Tensors are made on the CPU.
Argument forScript(const Argument& argument) {
    const std::string& name = argument.name().text();
    if (argument.kind() == Kind::Construct && name.ends_with("device"))
        return Argument::string("cpu");
    if (argument.kind() == Kind::String && name.starts_with("cuda")) return Argument::string("cpu");
    if (argument.kind() == Kind::Construct) requireSafe(name == "slice", name);
    if (argument.kind() == Kind::Verbatim) requireSafe(isDottedName(name), name);
    if (argument.kind() == Kind::Keyword) requireSafe(isIdentifier(name), name);
    std::vector<Argument> items = argument.items();
    for (Argument& item : items) item = forScript(item);
    return withItems(argument, std::move(items));
}

void makeSafe(Program& program) {
    std::set<std::string> names;
    for (Node& node : program.nodes) {
        if (!isIdentifier(node.name) || node.name == "torch" || node.name == "operator")
            node.name = "value";
        while (!names.insert(node.name).second) node.name += '_';
        if (node.call.op == Op::Placeholder) node.call = {Op::Placeholder, node.name};
        if (node.call.target.text().starts_with("executorch"))
            node.call.target = "torch.ops." + calleeOf(node.call).name;
        requireSafe(isDottedName(node.call.target.text()), node.call.target.text());
        for (auto* arguments : {&node.call.args, &node.call.kwargs})
            for (Argument& argument : *arguments) argument = forScript(argument);
    }
    for (Program& body : program.bodies) {
        requireSafe(isIdentifier(body.name), body.name);
        makeSafe(body);
    }
}

std::string functionText(const Graph& graph, SubgraphId subgraph, const std::string& name,
                         const std::string& indent) {
    std::vector<std::string> parameters;
    std::string body;
    for (const SubgraphId child : graph.children(subgraph))
        body += functionText(graph, child, "subgraph_" + graph.name(child), indent + "    ");
    for (const NodeId id : graph.nodes(subgraph)) {
        const Node& node = graph[id];
        if (node.call.op == Op::Placeholder)
            parameters.push_back(node.name);
        else
            body += fmt::format(
                "{}    {}\n", indent,
                node.call.op == Op::GetAttr
                    ? fmt::format("{} = subgraph_{}", node.name, node.call.target.text())
                    : printStatement(graph, id, false));
    }
    return fmt::format("{}def {}({}):\n{}", indent, name, joined(parameters, ", "), body);
}

std::string functionText(Program program, const std::string& name) {
    makeSafe(program);
    return functionText(graphOf(program), SubgraphId::Root, name, "");
}

std::string inputText(const Tensor& input) {
    const Tensor storage = input.wholeStorage();
    const bool single = storage.dtype() != DType::Float64 && epsilonOf(storage.dtype()) > 0;
    std::string elements, line;
    for (const double value : storage.read().values) {
        line += value == 0 && std::signbit(value) ? "-0.0,"
                : single                          ? fmt::format("{},", static_cast<float>(value))
                                                  : fmt::format("{},", value);
        if (line.size() < 76) {
            line += ' ';
            continue;
        }
        elements += fmt::format("        {}\n", line);
        line.clear();
    }
    if (!line.empty()) elements += fmt::format("        {}\n", trimmed(line));
    // Packed types are written as their bytes.
    const bool packed = storage.dtype() == DType::Float4E2M1FnX2 ||
                        infoOf(storage.dtype()).category == DTypeInfo::Category::Bits;
    const TensorMeta& meta = input.meta();
    return fmt::format("    strided(torch.{}, {}, {}, {}, torch.{}, [\n{}    ]),\n",
                       infoOf(meta.dtype).name, sizesText(meta.shape), sizesText(*meta.stride),
                       meta.offset->text(), infoOf(packed ? DType::UInt8 : storage.dtype()).name,
                       elements);
}

std::string wrappedComment(const std::string& message) {
    std::string text, line = "#";
    for (const std::string_view word : split(message, ' ')) {
        if (line.size() + word.size() > 96) {
            text.append(line).append("\n");
            line.resize(1);
        }
        line += ' ';
        for (const char c : word) line += static_cast<unsigned char>(c) < ' ' || c < 0 ? '?' : c;
    }
    return text + line + "\n";
}

}  // namespace

std::string reproducerOf(const Counterexample& counterexample) {
    std::string inputs;
    std::map<const void*, std::size_t> owners;
    for (std::size_t i = 0; i < counterexample.inputs.size(); ++i) {
        const Tensor& input = *counterexample.inputs[i].tensor();
        const TensorMeta& meta = input.meta();
        const auto [owner, added] = owners.try_emplace(input.storageId(), i);
        inputs +=
            added || counterexample.inputs[owner->second].tensor()->dtype() != meta.dtype
                ? inputText(input)
                : fmt::format("    view_of({}, {}, {}, {}),\n", owner->second,
                              sizesText(meta.shape), sizesText(*meta.stride), meta.offset->text());
    }
    std::string script(embedded::reproducerScript());
    constexpr std::string_view mark = "# REGION\n";
    script.replace(script.find(mark), mark.size(),
                   fmt::format("{}\n\n{}\n\n{}\n\n# fmt: off\nINPUTS = [\n{}]\n# fmt: on\n",
                               wrappedComment(counterexample.message),
                               functionText(counterexample.before, "before"),
                               functionText(counterexample.after, "after"), inputs));
    return withoutHomeFolders(script);
}

}  // namespace fxlens
