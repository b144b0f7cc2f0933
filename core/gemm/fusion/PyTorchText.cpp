#include "core/gemm/fusion/PyTorchText.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/Strings.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/ir/Targets.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

std::string listed(const Extents& numbers) {
    return "[" + joined(numbers, ", ", [](std::int64_t n) { return std::to_string(n); }) + "]";
}

bool reshapes(const Call& call) {
    static const std::set<std::string_view> kPackets{"aten.view",         "aten.reshape",
                                                     "aten._unsafe_view", "aten.squeeze",
                                                     "aten.unsqueeze",    "aten.alias"};
    const Operator* op = operatorOf(call);
    return op && kPackets.contains(op->packet) && op->name != "aten.view.dtype";
}

class PyTorchWriter {
public:
    explicit PyTorchWriter(const Graph& graph)
        : graph_(graph), call_(flexGemmNodes(graph).at(0)), problem_(readFlexGemm(graph, call_)) {
        const auto& args = graph[call_].call.args;
        body_ = graph.nodes(graph.subgraphNamedBy(args[1].node()));
        gemm_ = problem_.gemm;
        for (const NodeId id : graph.nodes())
            if (id != call_ && graph[id].stated.tensor()) addOperand(id);
        auto operand = args[2].items().begin();
        for (const NodeId id : body_)
            if (graph[id].call.op == Op::Placeholder) names_[id] = text(*operand++);
        findWhatIsInside();
    }

    std::string write() && {
        for (const NodeId id : body_) {
            const Op op = graph_[id].call.op;
            if (id == gemm_)
                addProduct();
            else if (op != Op::Placeholder && op != Op::Output)
                inside_.contains(id) ? addInside(id)
                                     : addStatement(id, outerLines_, 1, callText(id));
        }
        std::vector<std::string> results, returned, shaped;
        graph_[body_.back()].call.forEachNode([&](NodeId id) {
            const Extents shape = merges_ ? merged(id) : concreteShape(graph_, id);
            const bool flattens = merges_ && rowDimensions(id) > 0 && shape.size() != 2;
            returned.push_back(names_.at(id) +
                               (flattens ? ".reshape(" + listed({problem_.m, -1}) + ")" : ""));
            shaped.push_back(results.emplace_back(fresh("out")));
            if (flattens || shape != concreteShape(graph_, id))
                shaped.back() += ".view(" + listed(concreteShape(graph_, id)) + ")";
        });
        const bool isFlexGemm = isPlainGemm(graph_[gemm_].call);
        return fmt::format(
            "import torch\n{}\naten, prims = torch.ops.aten, torch.ops.prims\n\n\n"
            "def fused_gemm({}):\n    \"\"\"{} and its epilogue. Call it under "
            "torch.compile.\"\"\"\n"
            "{}\n    def epilogue(acc):\n{}        return {}\n\n{}    return {}\n",
            isFlexGemm ? "from torch._higher_order_ops.flex_gemm import flex_gemm\n" : "",
            joined(parameters_, ", "), problem_.summary(), outerLines_, innerLines_,
            joined(returned, ", "),
            isFlexGemm ? flexGemmCall(joined(results, ", ")) : plainCall(joined(results, ", ")),
            joined(shaped, ", "));
    }

private:
    std::string flexGemmCall(const std::string& results) const {
        const std::string obstacle = obstacleForQuack();
        return fmt::format(
            "{}    {} = flex_gemm(\n        {},\n        kernel_options={{\"backend\": "
            "\"{}\"{}}},\n    )\n",
            obstacle.empty() ? "" : "    # PyTorch's QUACK backend " + obstacle + ".\n", results,
            productArguments_, obstacle.empty() ? "QUACK" : "TRITON",
            obstacle.empty() && problem_.fastMath ? ", \"fast_math\": True" : "");
    }

    std::string plainCall(const std::string& results) const {
        const Call& call = graph_[gemm_].call;
        std::string arguments = joined(call.args, ", ", [&](const Argument& a) { return text(a); });
        for (const Argument& keyword : call.kwargs)
            arguments += ", " + keyword.name().text() + "=" + text(keyword.items()[0]);
        return fmt::format(
            "    # PyTorch's flex_gemm does not take this product. backend=\"fxlens\" can fuse "
            "it.\n"
            "    {} = epilogue({}({}))\n",
            results, call.shortTarget(), arguments);
    }

    std::string fresh(const std::string& wish) {
        std::string name = wish;
        for (int suffix = 1; !taken_.insert(name).second; ++suffix)
            name = fmt::format("{}_{}", wish, suffix);
        return name;
    }

    void addStatement(NodeId id, std::string& lines, std::size_t depth, const std::string& value) {
        names_[id] = fresh(graph_[id].name);
        lines += fmt::format("{}{} = {}\n", std::string(4 * depth, ' '), names_[id], value);
    }

    void addOperand(NodeId id) {
        const Call& call = graph_[id].call;
        if (call.op == Op::Placeholder) {
            parameters_.push_back(names_[id] = fresh(graph_[id].name));
        } else if (isCat(call) && call.args.size() == 2 && problem_.parts() > 1 &&
                   isPlainGemm(graph_[gemm_].call) &&
                   wrapDimension(call.args[1].asInteger().value_or(0), 2) == 1) {
            // QUACK takes halves only of a weight that is stored as nn.Linear stores it.
            outerLines_ +=
                "    # This copies the weights. Keep them as one tensor to spare that.\n";
            addStatement(id, outerLines_, 1,
                         "torch.cat([" + joined(call.args[0].items(), ", ", [&](const Argument& b) {
                             return text(b) + ".t()";
                         }) + "]).t()");
            transposedB_ = true;
        } else {
            addStatement(id, outerLines_, 1, callText(id));
        }
    }

    /// How many of the node's dimensions make up the product's rows; 0 if none do.
    std::size_t rowDimensions(NodeId id) const {
        if (!graph_[id].stated.tensor() || groupsRows_.contains(id)) return 0;
        const Extents shape = concreteShape(graph_, id);
        std::int64_t rows = 1;
        std::size_t count = 0;
        while (count + 1 < shape.size() && (count == 0 || rows < problem_.m))
            rows *= shape[count++];
        return rows == problem_.m ? count : 0;
    }

    Extents merged(NodeId id) const {
        Extents shape = concreteShape(graph_, id);
        if (const auto count = static_cast<std::ptrdiff_t>(rowDimensions(id)); count > 0) {
            shape.erase(shape.begin() + 1, shape.begin() + count);
            shape[0] = problem_.m;
        }
        return shape;
    }

    /// The epilogue has what follows from the product, and pointwise nodes with all its rows.
    void findWhatIsInside() {
        inside_ = {gemm_};
        merges_ = !problem_.isBatched();
        for (const NodeId id : body_) {
            const Call& call = graph_[id].call;
            const Operator* op = operatorOf(call);
            const auto& inputs = graph_.inputs(id);
            const auto isInside = [this](NodeId input) { return inside_.contains(input); };
            if (id == gemm_ || call.op != Op::CallFunction ||
                (std::ranges::none_of(inputs, isInside) &&
                 !(op && op->formula && (rowDimensions(id) > 0 || inputs.empty()))))
                continue;
            inside_.insert(id);
            if (keepsRows(id) && !permutesDimensions(call)) continue;
            // A sum of each 16 rows reads a view that is made for it.
            if (op && op->family == Family::Reduction && reshapes(graph_[inputs[0]].call) &&
                graph_.users(inputs[0]).size() == 1)
                groupsRows_.insert(inputs[0]);
            else
                merges_ = false;
        }
    }

    /// Whether the node means the same with the rows of its operands merged.
    bool keepsRows(NodeId id) const {
        const Call& call = graph_[id].call;
        const Operator* op = operatorOf(call);
        if (!op || reshapes(call) || graph_.inputs(id).empty()) return true;
        const NodeId first = graph_.inputs(id)[0];
        if (op->formula || op->packet == "aten.expand")
            return rowDimensions(id) > 0 || merged(first) == concreteShape(graph_, first);
        const auto arguments = BoundArguments::bind(op->schema, call);
        if (!arguments || !graph_[first].stated.tensor()) return true;
        const Argument& dimensions = (*arguments)["dim"];
        const std::size_t rank = concreteShape(graph_, first).size(), rows = rowDimensions(first);
        return rows <= 1 ||
               std::ranges::all_of(
                   dimensions.asIntegers().value_or(Extents{dimensions.asInteger().value_or(-1)}),
                   [&](std::int64_t each) { return wrapDimension(each, rank) >= rows; });
    }

    void addProduct() {
        const Call& call = graph_[gemm_].call;
        const GemmOperands operands(call);
        names_[gemm_] = "acc";
        if (!isPlainGemm(call)) return;
        const std::string matrices = text(operands.a) + ", " + text(operands.b);
        // QUACK takes a bias by itself, but other tensors and results only after a plain mm.
        if (problem_.op == "addmm" && call.kwargs.empty() &&
            (problem_.captures.size() > 1 || problem_.outputs.size() > 1 ||
             problem_.widestGroup() > 2 || problem_.outputs[0].value.width > 1)) {
            productArguments_ = fmt::format("torch.mm,\n        ({}),\n        epilogue", matrices);
            addStatement(gemm_, innerLines_, 2, "acc + " + captured(operands.bias, gemm_));
            plainProduct_ = true;
            return;
        }
        plainProduct_ = problem_.op == "mm";
        productArguments_ =
            fmt::format("torch.{},\n        ({}{}),\n        epilogue", problem_.op,
                        operands.bias == NodeId::None ? "" : text(operands.bias) + ", ", matrices);
        if (!call.kwargs.empty())
            productArguments_ += ",\n        gemm_kwargs=dict(" +
                                 joined(call.kwargs, ", ",
                                        [&](const Argument& k) {
                                            return k.name().text() + "=" + text(k.items()[0]);
                                        }) +
                                 ")";
    }

    /// A tensor from outside the epilogue, as a matrix that broadcasts to the merged `user`.
    std::string captured(NodeId id, NodeId user) {
        if (inside_.contains(id) || !graph_[id].stated.tensor()) return text(id);
        Extents shape = concreteShape(graph_, id);
        const Extents own = shape, target = concreteShape(graph_, user);
        const auto rows = static_cast<std::ptrdiff_t>(merges_ ? rowDimensions(user) : 0);
        if (rows == 0 || shape.size() > target.size()) {
            otherCaptures_ = true;
            return text(id);
        }
        shape.insert(shape.begin(), target.size() - shape.size(), 1);
        const auto isOne = [](std::int64_t size) { return size == 1; };
        const bool everyRow = !std::all_of(shape.begin(), shape.begin() + rows, isOne);
        const bool everyColumn = !std::all_of(shape.begin() + rows, shape.end(), isOne);
        if (everyRow) std::copy_n(target.begin(), rows, shape.begin());
        if (everyColumn) std::copy(target.begin() + rows, target.end(), shape.begin() + rows);
        Extents trailing(shape.begin() + rows, shape.end());
        const Extents matrix{everyRow ? problem_.m : 1, rowMajor(trailing).elements()};
        otherCaptures_ =
            otherCaptures_ || (everyColumn && matrix[1] != problem_.n * problem_.parts());
        rowCaptures_ = rowCaptures_ || everyColumn;
        std::string value = text(id);
        if (rowMajor(shape).elements() != rowMajor(own).elements())
            value += ".expand(" + listed(shape) + ")";
        if (own != matrix) {
            auto [known, isNew] = matrices_.try_emplace(value + ".reshape(" + listed(matrix) + ")");
            if (isNew) {
                known->second =
                    fresh(graph_[id].name.starts_with("arg") ? text(id) + "_2d" : "matrix");
                outerLines_ += fmt::format("    {} = {}\n", known->second, known->first);
            }
            value = known->second;
        }
        if (trailing.size() == 1 || (!everyRow && !everyColumn)) return value;
        otherCaptures_ = true;
        trailing.insert(trailing.begin(), matrix[0]);
        return value + ".view(" + listed(trailing) + ")";
    }

    void addInside(NodeId id) {
        const Call& call = graph_[id].call;
        const NodeId first = graph_.inputs(id).empty() ? NodeId::None : graph_.inputs(id)[0];
        const bool copies = packetOf(call) == "aten.clone" && inside_.contains(first);
        if (merges_ && packetOf(call) == "aten.unbind") return;
        if (const std::string part = merges_ ? partText(id) : ""; !part.empty())
            addStatement(id, innerLines_, 2, part);
        else if (merges_ && (copies || reshapes(call)) && merged(id) == merged(first))
            names_[id] = names_.at(first);
        else if (merges_ && reshapes(call))
            addStatement(id, innerLines_, 2, text(first) + ".reshape(" + listed(merged(id)) + ")");
        else
            addStatement(id, innerLines_, 2, callText(id));
    }

    /// A gate's part in one of the two spellings that QUACK knows. Empty for any other node.
    std::string partText(NodeId id) {
        const NodeId whole = viewedTensor(graph_, id);
        const NodeId cut = whole == NodeId::None ? id : graph_.inputs(id)[0];
        if (packetOf(graph_[cut].call) == "aten.unbind" && cut != id && cut != whole) {
            const auto& args = graph_[cut].call.args;
            return fmt::format("{}.select({}, {})", text(whole),
                               fromTheBack(cut, args.size() > 1 ? args[1] : Argument::integer(0)),
                               text(graph_[id].call.args[1]));
        }
        if (packetOf(graph_[id].call) != "aten.slice") return "";
        const std::int64_t columns = problem_.n * problem_.parts();
        const auto view = throughView(graph_, id, rowMajor(concreteShape(graph_, whole)));
        if (view && merged(whole) == Extents{problem_.m, columns} && view->shape.back() > 1) {
            const std::int64_t length = view->shape.back(), step = view->stride.back();
            if (step * length == columns && view->offset < step)
                return fmt::format("{}.reshape({}).select(-1, {})", text(whole),
                                   listed({problem_.m, length, step}), view->offset);
            if (step == 1 && length == problem_.n && view->offset % length == 0)
                return fmt::format("{}.split({}, -1)[{}]", text(whole), length,
                                   view->offset / length);
        }
        slices_ = true;
        return "";
    }

    std::string callText(NodeId id) {
        const Call& call = graph_[id].call;
        if (call.calls(target::kGetItem))
            return fmt::format("{}[{}]", text(call.args[0]), text(call.args[1]));
        const Operator* op = operatorOf(call);
        const bool merging = merges_ && inside_.contains(id);
        const auto argumentText = [&](const Argument& argument, const std::string& name) {
            if ((name == "size" || name == "shape") && graph_[id].stated.tensor())
                return listed(merging ? merged(id) : concreteShape(graph_, id));
            if (name == "dim" && merging) return fromTheBack(id, argument);
            return argument.node() != NodeId::None && inside_.contains(id)
                       ? captured(argument.node(), id)
                       : text(argument);
        };
        std::vector<std::string> parts;
        for (std::size_t i = 0; i < call.args.size(); ++i) {
            const bool named = op && i < op->schema.parameters.size();
            parts.push_back(
                argumentText(call.args[i], named ? op->schema.parameters[i].name.text() : ""));
        }
        for (const Argument& keyword : call.kwargs)
            parts.push_back(keyword.name().text() + "=" +
                            argumentText(keyword.items()[0], keyword.name().text()));
        return fmt::format("{}({})", op ? call.shortTarget() : call.target.text(),
                           joined(parts, ", "));
    }

    std::string fromTheBack(NodeId id, const Argument& dimensions) const {
        const NodeId first = graph_.inputs(id)[0];
        if (rowDimensions(first) <= 1) return pythonLiteral(graph_, dimensions);
        Extents given =
            dimensions.asIntegers().value_or(Extents{dimensions.asInteger().value_or(-1)});
        for (std::int64_t& each : given)
            if (each >= 0) each -= std::ssize(concreteShape(graph_, first));
        return dimensions.isSequence() ? listed(given) : std::to_string(given[0]);
    }

    std::string text(const Argument& argument) const {
        if (const auto size = sizeOf(graph_, argument); size && size->constant())
            return size->text();
        if (argument.node() != NodeId::None) {
            const auto name = names_.find(argument.node());
            if (name != names_.end()) return name->second;
            refuseToFuse(graph_, argument.node(),
                         "its value is not known; set the graph's symbols");
        }
        if (!argument.isSequence()) return pythonLiteral(graph_, argument);
        return "[" + joined(argument.items(), ", ", [&](const Argument& a) { return text(a); }) +
               "]";
    }

    /// What it lacks for this epilogue, as a clause. Empty if nothing.
    std::string obstacleForQuack() const {
        const auto outputs = problem_.results();
        const auto countNodes = [&](auto is) {
            return std::ranges::count_if(inside_, [&](NodeId id) { return is(graph_[id].call); });
        };
        const bool contracts = problem_.parts() > 1 || outputs[0].value.width > 1;
        const auto partials =
            std::ranges::count_if(outputs, [&](const GemmProblem::Output& output) {
                return problem_.elementsOf(output) != problem_.elements() * problem_.parts();
            });
        if (problem_.sections > 1 || countNodes(isCat) > 0 || slices_)
            return "cannot slice or join the product's columns";
        if (countNodes(permutesDimensions) > 0 ||
            countNodes([](const Call& call) { return packetOf(call) == "aten.expand"; }) > 0 ||
            (!merges_ && !problem_.isBatched()))
            return "takes the product only as a matrix";
        if (!plainProduct_ && (otherCaptures_ || rowCaptures_ || outputs.size() > 1 || contracts ||
                               !problem_.reductions.empty()))
            return "takes captures, groups and several results only after a plain mm";
        if (otherCaptures_) return "takes only captures that are rows, columns or whole matrices";
        if (contracts && (outputs.size() > 1 || rowCaptures_ || !problem_.reductions.empty()))
            return "takes a gate only with one result, and with no capture that varies along N";
        if (problem_.parts() > 1 && !problem_.b[0].kMajor && !transposedB_)
            return "takes a gate in halves only if B is stored as nn.Linear stores it";
        if (!contracts && (partials > 1 || outputs[0].height > 1))
            return "takes one reduction, and only beside a result of the product's shape";
        return "";
    }

    const Graph& graph_;
    NodeId call_, gemm_ = NodeId::None;
    GemmProblem problem_;
    std::vector<NodeId> body_;
    std::set<NodeId> inside_, groupsRows_;
    std::map<NodeId, std::string> names_;
    std::map<std::string, std::string> matrices_;  ///< The name for each reshaped capture.
    std::set<std::string> taken_{"acc",       "aten",       "epilogue", "dict", "prims",
                                 "flex_gemm", "fused_gemm", "torch",    "float"};
    std::vector<std::string> parameters_;
    std::string outerLines_, innerLines_, productArguments_;
    bool merges_ = false, plainProduct_ = false, transposedB_ = false;
    bool rowCaptures_ = false, otherCaptures_ = false, slices_ = false;
};

}  // namespace

std::string pyTorchText(const Graph& isolated) { return PyTorchWriter(isolated).write(); }

std::string pythonLiteral(const Graph& graph, const Argument& argument) {
    std::string printed = printArgument(graph, argument);
    if (printed.ends_with("inf") || printed == "nan") return "float('" + printed + "')";
    return printed.starts_with("device(") ? "torch." + printed : printed;
}

bool permutesDimensions(const Call& call) {
    const std::string_view packet = packetOf(call);
    return packet == "aten.permute" || packet == "aten.transpose" || packet == "aten.t";
}

}  // namespace fxlens
