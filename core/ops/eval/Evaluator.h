#pragma once

#include "core/base/Progress.h"
#include "core/ops/eval/Program.h"
#include "core/ops/eval/Tensor.h"
#include "core/ops/meta/Derive.h"

namespace fxlens::eval {

/// What a node computes: a Python constant, a tensor, a list, or a body.
struct Datum : std::variant<Argument, Tensor, std::vector<Datum>, const Program*> {
    using List = std::vector<Datum>;
    using variant::variant;

    const Argument* constant() const { return std::get_if<Argument>(this); }
    const Tensor* tensor() const { return std::get_if<Tensor>(this); }
    const List* list() const { return std::get_if<List>(this); }
};

/// What is left when lists are opened.
Datum::List leavesOf(const Datum& datum);

/// Random numbers that depend only on the seed and on the order in which they are asked for.
class Rng {
public:
    explicit Rng(std::uint64_t seed) : state_(seed) {}

    /// In [0, 1).
    Array uniform(Shape shape);
    Array normal(Shape shape);

private:
    std::uint64_t state_;
};

/// Runs programs on the CPU. Each operator computes in double precision and rounds its results to
/// their dtypes; shapes, strides and views are those of core/ops/meta. Devices are ignored.
class Evaluator {
public:
    struct Options {
        Bindings bindings;
        std::uint64_t seed = 0;
        Precision precision;
        std::stop_token stop;
    };

    explicit Evaluator(Options options) : options_(std::move(options)), draws_(options_.seed) {}

    /// Writes to its inputs if the program does. Throws NotEvaluable and Cancelled.
    Datum run(const Program& program, const Datum::List& inputs);
    /// The value of every node.
    Datum::List trace(const Program& program, const Datum::List& inputs);

    /// The operators that have drawn random numbers, in order.
    const std::vector<std::string>& drawers() const { return drawers_; }
    /// For an operator that is about to draw.
    Rng& drawsFor(std::string_view name);
    /// For one that is given a seed. The same tensor gives the same numbers each time.
    Rng& drawsFrom(const Tensor& seed, std::string_view name);
    const Options& options() const { return options_; }

private:
    Datum evaluate(const Program& program, const Call& call, const Datum::List& values);
    Datum controlFlow(std::string_view name, const Datum::List& arguments);
    Datum runBody(const Datum& body, const Datum::List& operands);

    Options options_;
    Rng draws_;
    std::vector<std::pair<Tensor, Rng>> seeded_;
    Rng repeated_{0};
    std::vector<std::string> drawers_;
    std::size_t nodesRun_ = 0;
};

/// Whether the evaluator has a kernel for the call's operator. Views need none.
bool hasKernel(const Call& call);

/// Like `derive`, but a view that the strides do not allow copies, as it does in Inductor.
Derived deriveLeniently(const Call& call, const ValueOf& valueOf, const Bindings& bindings = {});

}  // namespace fxlens::eval
