#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// The document's side of running a pass in Python: what is sent, and what becomes of the answer.
class PythonPass {
public:
    /// The graph to send. Right after a run of the same function, that is the graph from before
    /// it, so that an edited pass replaces its earlier self.
    Graph begin(const Document& document, const std::string& function);
    /// Takes the answer's steps, on a branch of their own if need be, and makes its rules the
    /// graph's passes. Returns a report for the user.
    std::string finish(Document& document, const std::shared_ptr<const RecordedGraph>& answer);

private:
    std::weak_ptr<OpenGraph> graph_;
    std::string function_;
    StepId start_ = StepId::None, end_ = StepId::None;
};

}  // namespace fxlens
