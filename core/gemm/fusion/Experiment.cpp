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
#include "core/ops/Scaling.h"
#include "core/ops/Sizes.h"
#include "core/syntax/Lexer.h"
#include "core/tracer/Trace.h"

namespace fxlens {
namespace {

/// Writes a body as Python that still fits when B, M, N or the dtype change.
class EpiloguePrinter {
public:
    EpiloguePrinter(const Graph& graph, const GemmProblem& problem, DType dtype)
        : graph_(graph), problem_(problem), dtype_(dtype) {}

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
                                      isGemm(call) ? product(id) : expression(id));
        }
        return fmt::format("def epilogue(acc{}):\n{}\n", parameters_, lines_);
    }

private:
    std::string product(NodeId id) {
        const Call& call = graph_[id].call;
        if (const auto arguments = BoundArguments::bind(operatorOf(call)->schema, call);
            arguments && !problem_.scales.empty()) {
            const Argument& bias = (*arguments)["bias"];
            const std::string sum = bias.isNone() ? "acc" : "acc + " + text(bias);
            const DType result = wholeOf(graph_, id).dtype;
            return isFloatType(result) ? sum
                                       : fmt::format("({}).to(torch.{})", sum, infoOf(result).name);
        }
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
        // The dimensions that make up M are merged, unless some of them are reduced.
        const std::size_t most =
            std::ranges::any_of(problem_.reductions,
                                [](const Reduction& each) { return each.to.height > 1; })
                ? 1
                : shape.size();
        for (std::int64_t rows = 1;
             !keepsShapes_ && rest + 1 < shape.size() && rest < most && parts.empty();) {
            rows *= shape[rest++];
            if (rows == problem_.batch * problem_.m) parts = {problem_.isBatched() ? "B, M" : "M"};
        }
        if (parts.empty()) rest = 0;
        const bool leads = !parts.empty();
        if (!keepsShapes_ && shape == Extents{problem_.m} && problem_.m != problem_.n) return "M";
        for (std::size_t i = rest; i < shape.size(); ++i)
            parts.push_back(i + 1 == shape.size() && shape[i] == problem_.n * problem_.parts() ? "N"
                            : mayInfer && !keepsShapes_ && i == rest && (shape[i] > 1 || !leads)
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
        return dtypeNamed(printed) == dtype_ && dtype_ != DType::Float32 ? "dtype" : printed;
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
    DType dtype_;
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

python::Example tensor(const char* name, DType dtype, Sizes shape, Sizes stride) {
    TensorMeta meta{dtype, std::move(shape), std::move(stride)};
    meta.device = "cpu";
    return {name, python::Object::traced(meta)};
}

/// A batch of them, unless `count` is 0.
python::Example matrix(const char* name, DType dtype, std::int64_t count, std::int64_t rows,
                       std::int64_t columns, bool rowMajor) {
    Sizes shape{rows, columns}, stride = rowMajor ? Sizes{columns, 1} : Sizes{1, rows};
    if (count > 0) {
        shape.insert(shape.begin(), count);
        stride.insert(stride.begin(), Sym(rows) * columns);
    }
    return tensor(name, dtype, std::move(shape), std::move(stride));
}

/// They lie as _scaled_mm wants them on CUDA.
python::Example scales(const Experiment& experiment, const Fp8Operands& fp8, std::size_t side) {
    const char* name = side == 0 ? "_scale_a" : "_scale_b";
    const std::int64_t each = fp8.scaleRows.at(side);
    if (each == 0) return tensor(name, DType::Float32, {}, {});
    const std::int64_t rows = ((side == 0 ? experiment.m : experiment.n) + each - 1) / each;
    const std::int64_t steps = fp8.inBlocks ? (experiment.k + kScaleBlock - 1) / kScaleBlock : 1;
    return side == 0 ? matrix(name, DType::Float32, 0, rows, steps, each > 1)
                     : matrix(name, DType::Float32, 0, steps, rows, each == 1);
}

std::vector<python::Example> operandsOf(const Experiment& experiment) {
    const std::array dtypes =
        experiment.fp8 ? experiment.fp8->dtypes : std::array{experiment.dtype, experiment.dtype};
    const std::int64_t batch = experiment.batched ? experiment.batch : 0;
    std::vector operands{
        matrix("_a", dtypes[0], batch, experiment.m, experiment.k, experiment.aKMajor),
        matrix("_b", dtypes[1], std::max(batch, experiment.groups), experiment.k, experiment.n,
               !experiment.bKMajor)};
    if (experiment.groups > 0)
        operands.push_back(tensor("_offsets", DType::Int32, {experiment.groups}, {1}));
    for (std::size_t side = 0; experiment.fp8 && side < 2; ++side)
        operands.push_back(scales(experiment, *experiment.fp8, side));
    return operands;
}

std::string productOf(const Experiment& experiment, const std::string& operands) {
    if (experiment.fp8)
        return fmt::format("aten._scaled_mm.default({}, None, None, dtype, {})", operands,
                           experiment.fp8->fastAccumulation ? "True" : "False");
    if (experiment.groups > 0)
        return fmt::format("aten._grouped_mm.default({}{})", operands,
                           experiment.widens ? ", None, torch.float32" : "");
    const char* op = experiment.batched ? "bmm" : "mm";
    return experiment.widens ? fmt::format("aten.{}.dtype({}, torch.float32)", op, operands)
                             : fmt::format("aten.{}.default({})", op, operands);
}

}  // namespace

Experiment experimentOf(const Graph& isolated) {
    const GemmProblem problem = readFlexGemm(isolated, flexGemmNodes(isolated).at(0));
    Experiment experiment{
        .batch = problem.batch,
        .m = problem.m,
        .n = problem.n * problem.parts(),
        .k = problem.k,
        .dtype = problem.operandType(),
        .batched = problem.isBatched(),
        .aKMajor = problem.a.kMajor,
        .bKMajor = problem.b[0].kMajor,
        .widens = problem.scales.empty() && problem.dtype != problem.operandType(),
        .groups = problem.groups ? std::ssize(problem.groups->rows) : 0,
        .fastMath = problem.fastMath};
    if (!problem.scales.empty()) {
        experiment.fp8 = {{problem.a.view.dtype, problem.b[0].view.dtype},
                          {problem.scales[0].rows, problem.scales[1].rows},
                          problem.hasBlockScales(),
                          problem.fastAccumulation};
        const DType result = wholeOf(isolated, problem.gemm).dtype;
        experiment.dtype = isFloatType(result) ? result : problem.dtype;
    }
    experiment.epilogue = EpiloguePrinter(isolated, problem, experiment.dtype).print();
    return experiment;
}

Graph graphOf(const Experiment& experiment) {
    using python::Object;
    std::vector<python::Example> examples = operandsOf(experiment);
    const std::string operands =
        joined(examples, ", ", [](const python::Example& each) { return each.first; });
    const std::string source = fmt::format(
        "import torch\nimport torch.nn.functional as F\naten, prims, inline_asm_elementwise = "
        "torch.ops.aten, torch.ops.prims, torch.ops.higher_order.inline_asm_elementwise\n"
        "B, M, N, K, dtype = {}, {}, {}, {}, torch.{}\n"
        "def _body({}, *tensors):\n    return epilogue({}, *tensors)\n{}\n",
        experiment.batch, experiment.m, experiment.n, experiment.k, infoOf(experiment.dtype).name,
        operands, productOf(experiment, operands), asDefinition(experiment.epilogue));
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
