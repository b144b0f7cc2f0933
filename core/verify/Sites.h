#pragma once

#include "core/ir/Step.h"
#include "core/verify/Replica.h"

/// A step is right if each node that it leaves alone still sees the same values. So each value that
/// such a node now gets from elsewhere can be checked by itself, taking the others on trust.
namespace fxlens::eval {

/// Two values that should be the same.
struct Observation {
    Argument before, after;
    NodeId user = NodeId::None;  ///< Who sees them; none for a node whose own call changed.
};

/// Values to compare in one evaluation.
struct Site {
    std::vector<Observation> observations;
    /// Nodes that both sides have, and that are evaluated and not drawn at random.
    std::set<NodeId> opened;
    /// Nodes that are evaluated for what they write. With these, the order of nodes counts.
    std::set<NodeId> writers;
    /// Writes were left out, as they cannot make equal values differ. They may yet hide a
    /// difference.
    bool omitsWrites = false;
};

struct StepSites {
    std::vector<Site> sites;
    std::string fault;             ///< A sentence on a difference that needs no evaluation.
    std::string doubt;             ///< A sentence on a change that cannot be evaluated.
    bool swapsEqualViews = false;  ///< Some node now reads the same elements through another view.
    /// Added or changed, and in order of id.
    std::vector<NodeId> touched;
};

StepSites sitesOf(const Sides& sides, const Step& step);

/// The node that gives another result if the two values differ.
NodeId endOf(const Observation& observation);
/// Compares a node with itself. Of a list, only the items that are taken count.
void observe(const Sides& sides, NodeId id, Site& site);

/// The nodes and constants among a call's arguments.
std::vector<Argument> operandsOf(const Call& call);
bool differOnlyInInputs(Call before, Call after);
inline bool isInput(const Call& call) {
    return call.op == Op::Placeholder || call.op == Op::GetAttr;
}

/// Whether the evaluator can compute the node, as far as can be told without trying.
bool isEvaluable(const Replica& side, NodeId id);

}  // namespace fxlens::eval
