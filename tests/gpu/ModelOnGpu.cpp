// Does what Profile All does in the window, on a machine that has a GPU and PyTorch but no Qt:
//
//     fxlens-model-on-gpu FXLENS_GPU GRAPH WORKSPACE
//
// It prints the panel's rows and total, to set beside the saving that bench_backend.py measures.
// The window shows the same from WORKSPACE, on any machine. Of a `--profile` recording it takes the
// last graph that was timed.

#include <fmt/format.h>

#include <iostream>

#include "core/document/AnyFile.h"
#include "core/document/Workspace.h"
#include "core/document/profile/ModelProfile.h"
#include "core/document/services/GemmTimer.h"
#include "core/recording/Recording.h"

int main(int argc, char** argv) try {
    using namespace fxlens;
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() != 3) throw std::invalid_argument("expected FXLENS_GPU GRAPH WORKSPACE");
    Document document;
    document.add(OpenFile(openAnyFile(words[1])));
    for (const auto& open : document.files()[0].graphs)
        if (open && open->run && !open->run->timedOn.empty())
            document.showAt(open, open->stepper().recorded()->outcomeAt(StepId::Start));
    const auto model = std::make_shared<const ModelGemms>(modelGemmsOf(
        document.graph(), document.history().current(), document.stepper().recorded().get(), {}));
    const auto post = [](const GemmTimer::Status&, const std::function<void()>& record) {
        if (record) record();
    };
    GemmTimer().perform(planAll(document.shownGraph(), model), {{words[0]}, {"python3"}}, post, {});

    const ModelProfile profile = modelProfileOf(*model, document.shown());
    for (const ProfileRow& row : profile.rows)
        std::cout << fmt::format("{} x {:24} {:20} {:8.1f}{:1} {:8.1f}\n", row.nodes.size(),
                                 row.layer, row.sizes, row.now.value_or(0), row.footnote,
                                 row.fused.value_or(0));
    std::cout << profile.summary << '\n';
    WorkspaceCopy(document).save(words[2]);
    return profile.savedMicroseconds ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
