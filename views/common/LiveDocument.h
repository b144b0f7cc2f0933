#pragma once

#include <QObject>

#include <algorithm>

#include "core/document/Document.h"

namespace fxlens {

/// The Document, with its events as a Qt signal.
class LiveDocument : public QObject, public Document {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Calls `refresh` on each of `events`, and whenever another graph is shown. Watchers are
    /// called in
    /// no promised order, so `refresh` must not change the document or rely on another watcher.
    template <class Refresh>
    void watch(QObject* watcher, std::vector<Event> events, Refresh refresh) {
        events.push_back(Event::Graph);
        connect(this, &LiveDocument::changed, watcher, [events, refresh](Event happened) {
            if (std::ranges::count(events, happened) > 0) refresh();
        });
    }

    /// Calls `act` from the event loop, once every watcher has heard that another graph is shown.
    /// It may change the document.
    template <class Act>
    void afterShowing(QObject* actor, Act act) {
        watch(actor, {},
              [actor, act] { QMetaObject::invokeMethod(actor, act, Qt::QueuedConnection); });
    }

signals:
    void changed(fxlens::Document::Event event);
    /// A workspace is about to be saved: the last call to bring any `toolState` up to date.
    void saving();
    /// A workspace has opened, and the document's `toolState` now holds what it kept.
    void restored();

protected:
    void notify(Event event) override { emit changed(event); }
};

}  // namespace fxlens
