#pragma once

#include <functional>

class QObject;

namespace fxlens {

/// From any thread: runs `action` on the GUI thread, unless `receiver` is gone by then.
void postTo(QObject* receiver, std::function<void()> action);

}  // namespace fxlens
