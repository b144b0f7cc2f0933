#include "views/common/GuiThread.h"

#include <QObject>

#include <mutex>

namespace fxlens {

void postTo(QObject* receiver, std::function<void()> action) {
    // Qt's event queue orders the two threads already, but where ThreadSanitizer cannot see it.
    static std::mutex handOver;
    const std::lock_guard sending(handOver);
    QMetaObject::invokeMethod(
        receiver,
        [posted = std::move(action)] {
            {
                const std::lock_guard receiving(handOver);
            }
            posted();
        },
        Qt::QueuedConnection);
}

}  // namespace fxlens
