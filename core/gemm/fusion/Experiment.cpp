#include "core/gemm/fusion/Experiment.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/PyTorchText.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/ir/Targets.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Sizes.h"
#include "core/syntax/Lexer.h"
#include "core/tracer/Trace.h"

namespace fxlens {
namespace {

/// Writes a body as Python that still fits when B, M, N or the dtype change.
class EpiloguePrinter {
public:
    EpiloguePrinter(const Graph& graph, const GemmProblem& problem)
        : graph_(graph), problem_(problem) {}

    std::string print() && {
        const SubgraphId body = graph_.subgraphNamedBy(graph_[problem_.node].call.args[1].node());
        const auto& given = graph_[problem_.node].call.args[2].items();
        // Such a body needs the dimensions that make up M, so it fits only the sizes that it has.
        keepsShapes_ = std::ranges::any_of(problem_.captures,
                                           [](const Capture& c) { return c.view.shape[1] > 1; }) ||
                       std::ranges::any_of(graph_.nodes(body), [&](NodeId id) {
                           return permutesDimensions(graph_[id].call);
                       });
        std::size_t position = 0;
        for (const NodeId id : graph_.nodes(body)) {
            const Call& call = graph_[id].call;
            if (call.op == Op::Placeholder)
                given_[id] = given.at(position++);
            else if (call.op == Op::Output)
                lines_ += "    return " + joined(graph_.inputs(id), ", ",
                                                 [&](NodeId result) { return nameOf(result); });
            else
                lines_ += fmt::format("    {} = {}\n", graph_[id].name,
                                      isGemm(call) ? product(call) : expression(id));
        }
        return fmt::format("def epilogue(acc{}):\n{}\n", parameters_, lines_);
    }

private:
    std::string product(const Call& call) {
        if (!contains(problem_.op, "add")) return "acc";
        const auto scaled = [&](const char* factor, const std::string& term) {
            const Argument* value = call.kwarg(factor);
            return value ? text(*value) + " * " + term : term;
        };
        return scaled("alpha", "acc") + " + " + scaled("beta", text(call.args[0]));
    }

    std::string expression(NodeId id) {
        const Call& call = graph_[id].call;
        const Operator* op = operatorOf(call);
        if (call.calls(target::kGetItem))
            return fmt::format("{}[{}]", text(call.args[0]), text(call.args[1]));
        std::vector<std::string> parts;
        for (std::size_t i = 0; i < call.args.size(); ++i) {
            const std::string name =
                op && i < op->schema.parameters.size() ? op->schema.parameters[i].name.text() : "";
            parts.push_back(name == "size" || name == "shape" ? "[" + shapeText(id, true) + "]"
                            : name == "dim"                   ? text(fromTheBack(id, call.args[i]))
                                                              : text(call.args[i]));
        }
        for (const Argument& keyword : call.kwargs)
            parts.push_back(keyword.name().text() + "=" + text(keyword.items()[0]));
        return fmt::format("{}({})", op ? call.shortTarget() : call.target.text(),
                           joined(parts, ", "));
    }

    /// The leading dimensions become M, so only a count from the back stays right.
    Argument fromTheBack(NodeId id, const Argument& dimensions) const {
        if (dimensions.isSequence()) {
            std::vector<Argument> items;
            for (const Argument& item : dimensions.items()) items.push_back(fromTheBack(id, item));
            return Argument::list(std::move(items));
        }
        const auto rank =
            std::max(std::ssize(concreteShape(graph_, graph_.inputs(id)[0])),
                     graph_[id].stated.tensor() ? std::ssize(concreteShape(graph_, id)) : 0);
        const std::int64_t dimension = dimensions.asInteger().value_or(-1);
        return dimension >= 0 ? Argument::integer(dimension - rank) : dimensions;
    }

    std::string shapeText(NodeId id, bool mayInfer) const {
        const Extents shape = concreteShape(graph_, id);
        std::vector<std::string> parts;
        std::size_t rest = 0;
        for (std::int64_t rows = 1; !keepsShapes_ && rest + 1 < shape.size() && parts.empty();) {
            rows *= shape[rest++];
            if (rows == problem_.batch * problem_.m)
                parts = {problem_.op.starts_with('b') ? "B, M" : "M"};
        }
        if (parts.empty()) rest = 0;
        const bool leads = !parts.empty();
        for (std::size_t i = rest; i < shape.size(); ++i)
            parts.push_back(i + 1 == shape.size() && shape[i] == problem_.n * problem_.parts() ? "N"
                            : mayInfer && leads && i == rest && shape[i] > 1
                                ? "-1"
                                : std::to_string(shape[i]));
        return joined(parts, ", ");
    }

    std::string text(const Argument& argument) {
        if (argument.node() != NodeId::None) return nameOf(argument.node());
        if (argument.isSequence())
            return "[" +
                   joined(argument.items(), ", ",
                          [&](const Argument& item) { return text(item); }) +
                   "]";
        const std::string printed = pythonLiteral(graph_, argument);
        return dtypeNamed(printed) == problem_.dtype && problem_.dtype != DType::Float32 ? "dtype"
                                                                                         : printed;
    }

    /// An input of the body becomes a parameter when it is first used.
    std::string nameOf(NodeId id) {
        const auto given = given_.find(id);
        if (given == given_.end()) return graph_[id].name;
        const NodeId outer = given->second.node();
        if (outer == NodeId::None) return printArgument(graph_, given->second);
        if (const auto size = sizeOf(graph_, outer)) return size->text();
        const auto [named, isNew] = names_.try_emplace(id, fmt::format("t{}", names_.size()));
        if (isNew)
            parameters_ += fmt::format(",\n             {}=torch.empty([{}], dtype={})",
                                       named->second, shapeText(id, false),
                                       text(Argument::verbatim(fmt::format(
                                           "torch.{}", infoOf(wholeOf(graph_, id).dtype).name))));
        return named->second;
    }

    const Graph& graph_;
    const GemmProblem& problem_;
    std::map<NodeId, Argument> given_;
    std::map<NodeId, std::string> names_;
    std::string parameters_, lines_;
    bool keepsShapes_ = false;
};

/// A lambda becomes a `def` with the same lines, since only that may have defaults.
std::string asDefinition(const std::string& epilogue) {
    const std::string_view text = trimmed(epilogue);
    Lexer lexer(text, 1);
    if (!text.starts_with("lambda") || lexer.next().text != "lambda") return epilogue;
    int depth = 0;
    for (Token token = lexer.next(); token.kind != Token::Kind::EndOfLine; token = lexer.next()) {
        if (token.kind != Token::Kind::Operator) continue;
        depth += contains("([{", token.text) ? 1 : contains(")]}", token.text) ? -1 : 0;
        if (token.text != ":" || depth > 0) continue;
        const std::string_view afterKeyword = withoutPrefix(text, "lambda");
        const auto colon = static_cast<std::size_t>(token.text.begin() - afterKeyword.begin());
        return fmt::format("def epilogue({}): return ({}\n)", afterKeyword.substr(0, colon),
                           afterKeyword.substr(colon + 1));
    }
    throw InputError(1, "expected ':' after the lambda's parameters");
}

python::Example operand(const char* name, const Experiment& experiment, std::int64_t rows,
                        std::int64_t columns, bool rowMajor) {
    TensorMeta tensor{
        experiment.dtype, {rows, columns}, rowMajor ? Sizes{columns, 1} : Sizes{1, rows}};
    if (experiment.batched) {
        tensor.shape.insert(tensor.shape.begin(), experiment.batch);
        tensor.stride->insert(tensor.stride->begin(), Sym(rows) * columns);
    }
    tensor.device = "cpu";
    return {name, python::Object::traced(tensor)};
}

}  // namespace

Experiment experimentOf(const Graph& isolated) {
    const GemmProblem problem = readFlexGemm(isolated, flexGemmNodes(isolated).at(0));
    return {.batch = problem.batch,
            .m = problem.m,
            .n = problem.n * problem.parts(),
            .k = problem.k,
            .dtype = problem.dtype,
            .batched = problem.op.starts_with('b'),
            .aKMajor = problem.a.kMajor,
            .bKMajor = problem.b[0].kMajor,
            .fastMath = problem.fastMath,
            .epilogue = EpiloguePrinter(isolated, problem).print()};
}

Graph graphOf(const Experiment& experiment) {
    using python::Object;
    const std::string source = fmt::format(
        "import torch\nimport torch.nn.functional as F\naten, prims = torch.ops.aten, "
        "torch.ops.prims\n"
        "B, M, N, K, dtype = {}, {}, {}, {}, torch.{}\n"
        "def _body(_a, _b, *tensors):\n    return epilogue(aten.{}.default(_a, _b), "
        "*tensors)\n{}\n",
        experiment.batch, experiment.m, experiment.n, experiment.k, infoOf(experiment.dtype).name,
        experiment.batched ? "bmm" : "mm", asDefinition(experiment.epilogue));
    constexpr int kLinesBefore = 6;
    try {
        const std::vector<Clause> module = parseModule(source);
        python::Interpreter python;
        const auto scope = python.runModule(module);
        const auto found = scope->names.find("epilogue");
        const auto* function =
            found == scope->names.end() ? nullptr : found->second.as<python::Function>();
        if (!function || function->parameters.empty())
            throw InputError(1, "expected `lambda acc: ...` or `def epilogue(acc): ...`");
        std::vector examples{
            operand("_a", experiment, experiment.m, experiment.k, experiment.aKMajor),
            operand("_b", experiment, experiment.k, experiment.n, !experiment.bKMajor)};
        for (auto given = function->parameters.begin() + 1; given != function->parameters.end();
             ++given) {
            if (!given->defaultValue)
                throw InputError(1,
                                 fmt::format("'{0}' needs a default that gives its shape, such as "
                                             "{0}=torch.randn(N, dtype=dtype)",
                                             given->name));
            examples.emplace_back(given->name, *given->defaultValue);
        }
        Graph graph = flexGemmAround(traceFunction(python, scope->names.at("_body"), examples,
                                                   python::Trace::Purpose::Replacement),
                                     experiment.fastMath);
        readFlexGemm(graph, flexGemmNodes(graph).front());
        return graph;
    } catch (const InputError& error) {
        throw InputError(std::max(1, error.line() - kLinesBefore), error.what());
    }
}

}  // namespace fxlens
