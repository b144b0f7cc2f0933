#pragma once

#include "core/ir/Graph.h"
#include "core/tracer/Interpreter.h"

namespace fxlens::python {

/// The nodes that a function's operations on tensors have made so far.
class Trace {
public:
    enum class Purpose : std::uint8_t {
        Search,  ///< It must equal PyTorch's trace, so a decomposition that we lack is an error.
        Replacement,  ///< Such an operator stays as it is.
        Scratch,      ///< Only the metadata is wanted.
    };
    static constexpr std::size_t kMaxNodes = 20'000;

    explicit Trace(Purpose purpose);

    Purpose purpose() const { return purpose_; }
    /// A tensor without strides is taken as contiguous.
    Object input(std::string name, const Value& value);
    /// Several results come as a tuple.
    Object addCall(Interpreter& python, Call call);
    Argument argumentOf(Interpreter& python, const Object& object);

    /// Whether it comes from an unknown operator, and so may really be a tuple.
    bool isOpaque(const Object& tensor) const;
    Object::Items resultsOf(Interpreter& python, const Object& opaque, std::size_t count);

    /// With `tidy`, without the copies, views and dead nodes that fwd_only removes.
    Graph finish(Argument result, bool tidy) &&;

private:
    Object add(Node node);
    bool isNoOp(NodeId id, NodeId source, const Argument& result) const;

    Purpose purpose_;
    std::uint64_t number_;
    std::vector<Node> nodes_;
};

/// A traced function's parameter: a tensor, a size, a constant, or a list of these.
using Example = std::pair<std::string, Object>;

/// What PyTorch's `fwd_only` makes of a function. Each tensor and size of the examples is an input,
/// named after its parameter; those in a list of several are NAME_0, NAME_1 and so on.
Graph traceFunction(Interpreter& python, const Object& function,
                    const std::vector<Example>& examples, Trace::Purpose purpose, bool tidy = true);

/// The values in nested lists, each with its name as an input.
std::vector<Example> leavesOf(const Example& example);

}  // namespace fxlens::python
