#include "core/ops/eval/Evaluator.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "core/ops/eval/Dispatch.h"
#include "core/ops/meta/HigherOrder.h"

namespace fxlens::eval {
namespace {

using List = Datum::List;

/// Ends a loop that never would.
constexpr std::size_t kMaxNodesRun = 200'000;

Datum datumOf(const Argument& argument, const List& values) {
    if (argument.node() != NodeId::None) return values.at(indexOf(argument.node()));
    if (!argument.isSequence() && argument.kind() != Argument::Kind::Dict) return argument;
    List items;
    items.reserve(argument.items().size());
    for (const Argument& item : argument.items()) items.push_back(datumOf(item, values));
    return items;
}

List joinedLists(List front, const List& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

const Tensor& tensorIn(const Datum& datum) {
    if (!datum.tensor()) throw NotEvaluable("a tensor is missing");
    return *datum.tensor();
}

bool isTrue(const Datum& datum) {
    if (const Argument* constant = datum.constant()) return constant->asNumber() != 0.0;
    return tensorIn(datum).read().values.at(0) != 0;
}

List rowsOf(const List& tensors, std::size_t row) {
    List rows;
    rows.reserve(tensors.size());
    for (const Datum& datum : tensors) {
        TensorMeta meta = tensorIn(datum).meta();
        meta.offset = *meta.offset + meta.stride->at(0) * static_cast<std::int64_t>(row);
        meta.shape.erase(meta.shape.begin());
        meta.stride->erase(meta.stride->begin());
        rows.emplace_back(tensorIn(datum).viewedAs(std::move(meta)));
    }
    return rows;
}

/// A tensor for each column of `rounds`.
List stacked(const std::vector<List>& rounds, Precision precision) {
    List results;
    for (std::size_t column = 0; column < rounds.at(0).size(); ++column) {
        const TensorMeta& row = tensorIn(rounds[0][column]).meta();
        Sizes shape = row.shape;
        shape.insert(shape.begin(), static_cast<std::int64_t>(rounds.size()));
        const List whole{Tensor({.dtype = row.dtype, .shape = shape, .device = row.device})};
        for (std::size_t i = 0; i < rounds.size(); ++i)
            tensorIn(rowsOf(whole, i)[0]).write(tensorIn(rounds[i].at(column)).read(), precision);
        results.push_back(whole[0]);
    }
    return results;
}

/// An item of a list of results, by number or by the name of its field.
std::optional<Datum> itemOf(const Call& call, const List& values) {
    const bool byName = call.calls(target::kGetAttr);
    if ((!byName && !call.calls(target::kGetItem)) || call.args.size() != 2) return std::nullopt;
    const Datum whole = datumOf(call.args[0], values), key = datumOf(call.args[1], values);
    if (!whole.list() || !key.constant()) return std::nullopt;
    std::optional<std::int64_t> index = key.constant()->asInteger();
    if (byName && key.constant()->name() == Name("values")) index = 0;
    if (byName && key.constant()->name() == Name("indices")) index = 1;
    if (!index) return std::nullopt;
    return whole.list()->at(
        static_cast<std::size_t>(*index < 0 ? *index + std::ssize(*whole.list()) : *index));
}

}  // namespace

List leavesOf(const Datum& datum) {
    if (!datum.list()) return {datum};
    List leaves;
    for (const Datum& item : *datum.list())
        std::ranges::move(leavesOf(item), std::back_inserter(leaves));
    return leaves;
}

Array Rng::uniform(Shape shape) {
    Array array(std::move(shape), 0);
    for (double& value : array.values) {
        // SplitMix64, which unlike the standard distributions is the same everywhere.
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
        bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
        value = static_cast<double>((bits ^ bits >> 31U) >> 40U) * 0x1p-24;
    }
    return array;
}

Array Rng::normal(Shape shape) {
    Array values = uniform(std::move(shape));
    // Box and Muller's method makes two at a time.
    for (std::size_t i = 0; i < values.size(); i += 2) {
        const bool pair = i + 1 < values.size();
        const double radius = std::sqrt(-2 * std::log(1 - values[i]));
        const double turn = 2 * std::numbers::pi * (pair ? values[i + 1] : uniform({})[0]);
        values[i] = radius * std::cos(turn);
        if (pair) values[i + 1] = radius * std::sin(turn);
    }
    return values;
}

Rng& Evaluator::drawsFor(std::string_view name) {
    drawers_.emplace_back(name);
    return draws_;
}

Rng& Evaluator::drawsFrom(const Tensor& seed, std::string_view name) {
    for (const auto& [known, draws] : seeded_)
        if (known.sharesStorageWith(seed) && known.meta().offset == seed.meta().offset)
            return repeated_ = draws;
    seeded_.emplace_back(seed, draws_);
    return drawsFor(name);
}

Datum Evaluator::run(const Program& program, const List& inputs) {
    return trace(program, inputs).back();
}

List Evaluator::trace(const Program& program, const List& inputs) {
    List values;
    values.reserve(program.nodes.size());
    std::size_t given = 0;
    for (const Node& node : program.nodes) {
        if (options_.stop.stop_requested()) throw Cancelled();
        if (++nodesRun_ > kMaxNodesRun) throw NotEvaluable("it runs for too long");
        const auto misfit = [&] {
            return NotEvaluable("the arguments of " + std::string(node.call.shortTarget()) +
                                " do not fit its reference");
        };
        try {
            values.push_back(node.call.op == Op::Placeholder
                                 ? inputs.at(given++)
                                 : evaluate(program, node.call, values));
        } catch (const std::out_of_range&) {
            throw misfit();
        } catch (const meta::Underivable&) {
            throw misfit();
        } catch (const meta::ShapeError& error) {
            throw NotEvaluable(error.what());
        } catch (const SymOverflow& error) {
            throw NotEvaluable(error.what());
        }
    }
    return values;
}

Datum Evaluator::evaluate(const Program& program, const Call& call, const List& values) {
    const auto data = [&](const std::vector<Argument>& arguments) {
        return *datumOf(Argument::list(arguments), values).list();
    };
    if (call.op == Op::Output) return call.args.empty() ? Datum() : datumOf(call.args[0], values);
    if (call.op == Op::GetAttr || call.op == Op::CallModule) {
        const Program* body = program.bodyNamed(call.target);
        if (!body) throw NotEvaluable("the file does not hold " + call.target.text());
        return call.op == Op::GetAttr ? body : run(*body, data(call.args));
    }
    if (auto item = itemOf(call, values)) return std::move(*item);
    if (const auto plain = plainCallOf(call))
        return runBody(datumOf(plain->body, values), data(plain->operands));
    if (isControlFlow(call)) return controlFlow(higherOrderName(call), data(call.args));
    return dispatch(*this, call, values);
}

Datum Evaluator::runBody(const Datum& body, const List& operands) {
    const auto* program = std::get_if<const Program*>(&body);
    if (!program) throw NotEvaluable("the body of a higher-order operator is missing");
    return run(**program, operands);
}

Datum Evaluator::controlFlow(std::string_view name, const List& arguments) {
    const auto list = [&](std::size_t position) { return leavesOf(arguments.at(position)); };
    if (name == "cond") return runBody(arguments.at(isTrue(arguments.at(0)) ? 1 : 2), list(3));
    if (name == "while_loop") {
        List carried = list(2);
        while (isTrue(leavesOf(runBody(arguments[0], joinedLists(carried, list(3)))).at(0)))
            carried = leavesOf(runBody(arguments[1], joinedLists(carried, list(3))));
        return carried;
    }
    const bool scans = name == "scan", folds = name == "associative_scan";
    const List sequences = list(scans ? 2 : 1), extra = list(scans ? 3 : 2);
    List carried = scans ? list(1) : List();
    std::vector<List> rounds;
    for (std::size_t i = 0; i < tensorIn(sequences.at(0)).shape().at(0); ++i) {
        List results = rowsOf(sequences, i);
        if (!folds || i > 0)
            results =
                leavesOf(runBody(arguments[0], joinedLists(joinedLists(carried, results), extra)));
        if (folds) carried = results;
        for (std::size_t k = 0; scans && k < carried.size(); ++k) {
            carried[k] = results.at(0);
            results.erase(results.begin());
        }
        rounds.push_back(std::move(results));
    }
    return joinedLists(scans ? carried : List(), stacked(rounds, options_.precision));
}

}  // namespace fxlens::eval
