#pragma once

#include "core/verify/ErrorStats.h"
#include "core/verify/Inputs.h"

namespace fxlens::eval {

/// Runs the two programs of a region, and keeps what they return until it is forgotten.
class Trials {
public:
    /// A tensor or a number that a program returned.
    struct Part {
        std::size_t result;  ///< The one that it is, or is an item of.
        std::optional<Tensor> value;
    };
    struct Returned {
        std::vector<Part> parts;
        std::vector<std::string> drawers;  ///< The operators that drew random numbers.
    };
    enum class Side : std::uint8_t { Before, After };

    /// PyTorch would raise an error after the step, for values that it accepted before.
    struct NewlyInvalid : InvalidValues {
        using InvalidValues::InvalidValues;
    };

    /// Finds integers that the region accepts. Throws NotEvaluable.
    Trials(const SizedRegion& region, std::stop_token stop);

    const SizedRegion& region() const { return region_; }
    const InputProfile& profile() const { return profile_; }

    /// A small region runs several times, on other inputs.
    const std::vector<Returned>& runs(Side side, Scenario scenario, Precision precision = {});
    /// The elements of a part in all of those runs.
    std::vector<double> elements(Side side, Scenario scenario, std::size_t part,
                                 Precision precision = {});
    ErrorStats errorOf(Scenario scenario, std::size_t part, Precision precision = {});
    /// Those of the ordinary inputs' first run, with other random numbers.
    Returned withSeed(Side side, std::uint64_t seed);

    Datum::List inputsOf(Scenario scenario, std::size_t run) {
        return copiesOf(inputs(scenario).at(run), {});
    }
    /// The real dtype of a part before the step.
    DType dtypeOf(std::size_t part);
    void forget(Scenario scenario) { kept_.erase(scenario); }

private:
    struct Kept {
        std::vector<Datum::List> inputs;
        std::map<std::pair<Side, Precision>, std::vector<Returned>> runs;
    };

    const std::vector<Datum::List>& inputs(Scenario scenario);
    Returned evaluate(Side side, const Datum::List& inputs, std::uint64_t seed,
                      Precision precision) const;

    const SizedRegion& region_;
    std::stop_token stop_;
    InputProfile profile_;
    std::size_t runCount_;
    std::size_t integerGuess_ = 0;
    std::map<Scenario, Kept> kept_;
};

}  // namespace fxlens::eval
