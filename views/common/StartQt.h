#pragma once

#include <QGuiApplication>
#include <cstdint>
#include <memory>

namespace fxlens {

/// Pictures need fonts, but no display.
enum class QtUse : std::uint8_t { Pictures, Window };

/// Makes the application. If this program came in a wheel, Qt takes that wheel's plugins and fonts.
std::unique_ptr<QGuiApplication> startQt(QtUse use);

}  // namespace fxlens
