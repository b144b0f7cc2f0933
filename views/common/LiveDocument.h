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

    /// Calls `refresh` on each of `events`, and whenever another graph is shown.
    template <class Refresh>
    void watch(QObject* watcher, std::vector<Event> events, Refresh refresh) {
        events.push_back(Event::Graph);
        connect(this, &LiveDocument::changed, watcher, [events, refresh](Event happened) {
            if (std::ranges::count(events, happened) > 0) refresh();
        });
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
