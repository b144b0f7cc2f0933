#pragma once

#include <cstdint>

/// What the user has chosen for the window's looks, kept from one start to the next.
namespace fxlens {

class Workbench;

enum class ThemeChoice : std::uint8_t { System, Light, Dark };

ThemeChoice chosenTheme();
void chooseTheme(ThemeChoice choice);
void applyTheme(ThemeChoice choice);

/// Puts the window and its panels where they last were, and notes where they are when it closes.
void keepLayoutOf(Workbench& bench);

}  // namespace fxlens
