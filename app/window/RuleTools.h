#pragma once

#include "app/window/Workbench.h"

namespace fxlens {

class MatchPanel;
class RuleController;

/// The rule editor, near misses and the match view, with "Why not here?" and patterns from nodes.
void addRuleTools(Workbench& bench, RuleController& controller, MatchPanel& matchPanel);

/// Breakpoints and edits by hand.
void addEditTools(Workbench& bench);

/// Brings a panel to the front, with room to work in.
void present(Workbench& bench, QWidget* panel);

}  // namespace fxlens
