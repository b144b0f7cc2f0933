#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// How `record --skip` names the recorded step that led to the shown state: its firing, or else the
/// run of its pass. Empty if that is no recorded step, or if it lies between passes.
std::string nameOfCurrentStep(const Document& document);

/// The same for all that the file's run has left out.
std::vector<std::string> skipsOf(const OpenFile& file);

/// What the recorder says of them: that one named nothing, or that PyTorch cannot do without one.
std::vector<std::string> notesOnSkips(const OpenFile& file);

}  // namespace fxlens
