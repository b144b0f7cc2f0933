#include "app/commands/RecordingIn.h"

#include <iostream>
#include <utility>

#include "core/document/AnyFile.h"
#include "core/recording/Recording.h"
#include "core/recording/Replay.h"

namespace fxlens {

Flag recordingFlag() { return {"RECORDING", "A recording or a workspace", &Options::path, true}; }

Json remarksOf(const GraphFile& file) {
    Json remarks = Json::array();
    const auto add = [&](Json graph, Json after, const std::string& text) {
        std::cerr << "note: " << (graph.is_null() ? "" : "graph " + graph.dump() + ": ") << text
                  << '\n';
        remarks.push_back(
            {{"graph", std::move(graph)}, {"after", std::move(after)}, {"text", text}});
    };
    for (std::size_t at = 0; at < file.graphs.size(); ++at) {
        if (!file.graphs[at].recorded) continue;
        for (const Remark& remark : file.graphs[at].recorded->remarks)
            add(at, indexOf(remark.after),
                remark.headline() + (remark.source.empty() ? "" : " (" + remark.source + ")"));
    }
    for (const MissingGraph& gap : file.gaps) add({}, {}, gap.text);
    return remarks;
}

GraphFile openRecording(const Options& options) {
    GraphFile file = openAnyFile(options.path);
    requireRecording(file);
    return file;
}

}  // namespace fxlens
