#include "core/recording/Replay.h"

#include <algorithm>

#include "core/recording/Recording.h"

namespace fxlens {

void requireRecording(const GraphFile& file) {
    if (std::ranges::none_of(file.graphs, [](const GraphEntry& e) { return bool(e.recorded); }))
        throw InputError(1, "this is not a recording; `fxlens record` makes one");
}

History historyOf(GraphEntry& entry) {
    if (!entry.recorded) return History(entry.take());
    History history = entry.recorded->history;
    history.goTo(StepId::Start);
    return history;
}

}  // namespace fxlens
