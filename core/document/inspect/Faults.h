#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/document/Document.h"
#include "core/document/inspect/NodeFlag.h"
#include "core/recording/RunFindings.h"

/// What the check of a run found wrong, and where the document shows it.
namespace fxlens {

/// A verdict of the run that is `differs` or `caveat`, with the state that shows it.
struct FaultPlace {
    std::shared_ptr<OpenGraph> graph;
    StepId state = StepId::Start;
    const RecordedCheck* check = nullptr;  ///< May be null, for a place with no such verdict.
};

/// In the shown file. With `strict`, a caveat counts too.
std::optional<FaultPlace> firstFaultIn(const Document& document, bool strict = false);
/// Those that the graph's current state shows, the most alarming first.
std::vector<const RecordedCheck*> faultsHere(const OpenGraph& open);
/// Shows the state, and selects the first node to blame.
void showFault(Document& document, const FaultPlace& place);

/// "AOTAutograd (decompositions and the backward)", or "step 3 (algebra at relu_1)".
std::string titleOf(const OpenGraph& open, const RecordedCheck& check);
/// The node to look at first; None if the check blames none.
NodeId culpritOf(const Graph& graph, const RecordedCheck& check);

struct UsersLine {
    std::string place;  ///< "model.py:41", with the folders that the file gives; or empty.
    std::string code;   ///< Empty if no node quotes that line.
};

UsersLine usersLineOf(const Graph& graph, const RecordedCheck& check);

/// The nodes to blame in the graph's current state, and those at which NaNs first appear.
std::map<NodeId, NodeFlag> flagsOf(const OpenGraph& open);

/// The run's script for a fault of the current state; else, unless `onlyHere`, for the file's first
/// fault. Null if there is none.
const std::string* runsReproducerIn(const Document& document, bool onlyHere);

}  // namespace fxlens
