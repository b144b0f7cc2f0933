#pragma once

#include "core/base/Progress.h"
#include "core/ir/History.h"

namespace fxlens {

/// What a step does to the graph's results.
struct Verdict {
    /// From the least to the most alarming.
    enum class Kind : std::uint8_t { Equal, Rounding, NotChecked, Caveat, Differs };
    /// Our own evaluator on made-up inputs, or the user's PyTorch on the tensors of their run.
    enum class Evidence : std::uint8_t { Reference, Run };

    Kind kind = Kind::Equal;
    std::string message;    ///< Whole sentences.
    bool byDesign = false;  ///< It changes results, and its cause says that it is meant to.
    Evidence evidence = Evidence::Reference;

    bool fails(bool strict = false) const {
        return kind == Kind::Differs || (strict && kind == Kind::Caveat);
    }
};

/// "equal", "rounding", "not_checked", "caveat" or "differs".
std::string_view nameOf(Verdict::Kind kind);
/// "reference" or "run".
std::string_view nameOf(Verdict::Evidence evidence);

struct Counterexample;

/// Judges steps by evaluating what they change. It has replicas of the graph, so it can work on
/// any one thread. The same step always gets the same verdict.
class Verifier {
public:
    /// `hints` are the sizes that symbols had in a recorded run.
    explicit Verifier(const Graph& start, Bindings hints = {});
    ~Verifier();

    /// Moves on without judging.
    void moveBy(const Edits& edits);
    /// Judges a step made at the current state, and moves past it. Throws Cancelled, and has then
    /// moved all the same.
    Verdict judge(const Step& step, const Progress& progress = {});
    /// Like `judge`, but gives the inputs that show a difference or a caveat; null if none do.
    std::shared_ptr<const Counterexample> refute(const Step& step, const Progress& progress = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// "algebra: relu_of_product at relu_1"
std::string titleOf(const History& history, StepId step);

/// "12 steps: 3 equal, 8 rounding, 1 differs."
std::string tallyOf(const std::vector<Verdict>& verdicts);

/// A verdict for each step of `history.line()`.
std::vector<Verdict> judgeLine(const History& history, const Bindings& hints = {},
                               const Progress& progress = {});

/// The first that fails and is not meant to.
std::optional<std::size_t> firstWrong(const std::vector<Verdict>& verdicts, bool strict = false);

}  // namespace fxlens
