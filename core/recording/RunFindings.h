#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/Name.h"
#include "core/ir/Ids.h"
#include "core/verify/Verifier.h"

/// What the real run tells of a graph besides its steps: verdicts, values and kernels.
namespace fxlens {

/// In the order in which they apply to one graph. Dynamo and Aot make its first state, and
/// Partition and Codegen start from its last.
enum class Stage : std::uint8_t { Dynamo, Aot, Pass, Partition, Codegen };

/// "dynamo", "aot", "pass", "partition" or "codegen".
std::string_view nameOf(Stage stage);
/// What the stage does, such as "lowering and kernels".
std::string_view meaningOf(Stage stage);
std::optional<Stage> stageNamed(std::string_view name);

/// A verdict of the run on one stage, or on some steps.
struct RecordedCheck {
    Stage stage = Stage::Pass;
    Verdict verdict;
    std::string omitted;  ///< Sentences on what the verdict does not cover.
    /// The steps that were run together; both are Start if it is about none. If they differ, the
    /// last is to blame. For Codegen, the firing of a lowering pattern whose handler is wrong.
    StepId firstStep = StepId::Start, lastStep = StepId::Start;
    bool changedWeights = false;

    /// The nodes to blame. Those of a step are of the state before it or after it.
    std::vector<NodeId> nodes;
    std::vector<std::string> nodeNames, operators;
    std::optional<std::size_t> kernel;  ///< An index into `RunFindings::kernels`.
    std::string source;                 ///< The user's line: "model.py:41".
    std::string reproducer;             ///< A Python script, or empty.
};

struct ValueSummary {
    /// Of the finite elements; empty if there are none.
    std::optional<double> min, max, mean;
    std::uint64_t nans = 0, infinities = 0;
    /// The relative RMS distance from a run in float64, over a sample of the elements.
    std::optional<double> error;
};

/// One call in the code that Inductor generated.
struct RecordedKernel {
    Name name;
    std::vector<NodeId> nodes;  ///< Of the run's last state.
    Name source;                ///< Empty for a library call.
    std::optional<double> microseconds;
};

struct RunFindings {
    std::vector<RecordedCheck> checks;  ///< In the order of the file.
    /// By state. Only some states have any, and not for all their nodes.
    std::map<StepId, std::unordered_map<NodeId, ValueSummary>> values;
    std::vector<RecordedKernel> kernels;  ///< In the order of the generated code.
    std::string timedOn;                  ///< The device; empty if they were not timed.

    /// The last word on a step, or null.
    const RecordedCheck* checkOf(StepId step) const;
    /// From the latest state up to `at` that has the node, or else the next one. Null if none has.
    const ValueSummary* valueOf(NodeId node, StepId at) const;
    /// Indices into `kernels`. A node that is computed twice is in two, and a view may be in none.
    std::vector<std::size_t> kernelsOf(NodeId node) const;
};

}  // namespace fxlens
