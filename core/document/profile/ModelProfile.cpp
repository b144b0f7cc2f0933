#include "core/document/profile/ModelProfile.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "core/base/Strings.h"
#include "core/document/profile/Baselines.h"

namespace fxlens {
namespace {

constexpr std::string_view kOwn = "*", kShared = "†", kDisturbed = "‡";

/// The parts in which two paths differ become `*`.
std::string commonPath(const std::string& first, const std::string& second) {
    if (!contains(first + second, ".")) {
        const bool isListed = contains(", " + first + ",", ", " + second + ",");
        return isListed ? first : first + ", " + second;
    }
    std::vector<std::string_view> parts = split(first, '.');
    const std::vector<std::string_view> others = split(second, '.');
    if (parts.size() != others.size()) return first;
    for (std::size_t at = 0; at < parts.size(); ++at)
        if (parts[at] != others[at]) parts[at] = "*";
    return joined(parts, ".");
}

std::string layerOf(const Graph& graph, const ModelGemm& gemm) {
    return gemm.module.empty() ? graph.pathOf(gemm.node) : gemm.module;
}

std::string productText(Sizes sizes) {
    if (!sizes.empty() && sizes[0] == 1) sizes.erase(sizes.begin());
    return joined(sizes, "×", &Sym::text);
}

/// Null unless it was run as it stands in the graph.
const ProfileState* stateOf(const OpenGraph& open, NodeId node) {
    const auto state = open.profiles.find(node);
    return state == open.profiles.end() || state->second->edited ? nullptr : state->second.get();
}

class ProfileBuilder {
public:
    ProfileBuilder(const ModelGemms& model, const OpenGraph& open)
        : model_(model), open_(open), baselines_(baselinesOf(open)) {}

    ModelProfile run() && {
        std::map<std::tuple<std::size_t, const ProfileState*, bool>, std::size_t> places;
        for (const ModelGemm& gemm : model_.gemms) {
            if (gemm.joinedWith != NodeId::None) continue;
            const ProfileState* state = stateOf(open_, gemm.node);
            const auto [place, isNew] = places.try_emplace(
                {gemm.firstEqual, state, gemm.recorded.has_value()}, profile_.rows.size());
            if (isNew) profile_.rows.push_back(rowOf(gemm, state));
            add(profile_.rows[place->second], gemm, state);
        }
        for (const ProfileRow& row : profile_.rows) timed_ += row.now.value_or(0);
        for (ProfileRow& row : profile_.rows)
            if (model_.recordedOn.empty() && row.now && timed_ > 0) row.share = *row.now / timed_;
        std::ranges::stable_sort(profile_.rows, std::greater(),
                                 [](const ProfileRow& row) { return row.now.value_or(0); });
        profile_.summary = summary();
        return std::move(profile_);
    }

private:
    ProfileRow rowOf(const ModelGemm& gemm, const ProfileState* state) const {
        ProfileRow row{.layer = layerOf(model_.graph, gemm),
                       .sizes = productText(gemm.sizes),
                       .why = gemm.stops};
        if (gemm.region.size() > 1 && !(state && state->report))
            row.why = regionText(gemm) + " " + row.why;
        const auto partner = std::ranges::find(model_.gemms, gemm.node, &ModelGemm::joinedWith);
        if (partner != model_.gemms.end())
            row.why =
                fmt::format("One kernel with {}. {}", layerOf(model_.graph, *partner), row.why);
        if (!gemm.isFused()) row.why = "Not fused. " + row.why;
        if (state && state->failure && state->failure->kind != gpu::Failure::Kind::NoGpu)
            row.why = fmt::format("Not timed: {}. {}", state->failure->message, row.why);
        return row;
    }

    void add(ProfileRow& row, const ModelGemm& gemm, const ProfileState* state) {
        if (!row.nodes.empty() && !gemm.module.empty())
            row.layer = commonPath(row.layer, gemm.module);
        row.nodes.push_back(gemm.node);
        regions_ += gemm.isFused() ? 1 : 0;
        if (gemm.recorded) row.share = row.share.value_or(0) + model_.shareOf(*gemm.recorded);
        if (state && state->report) {
            addTimed(row, gemm, *state->report);
        } else if (gemm.recorded) {
            row.now = row.now.value_or(0) + gemm.recorded->microseconds;
            if (!gemm.recorded->isWhole) row.footnote = kShared;
            row.source = fmt::format("Now is the time of {} on {}.",
                                     joined(gemm.recorded->kernels, ", "), model_.recordedOn);
        }
    }

    void addTimed(ProfileRow& row, const ModelGemm& gemm, const gpu::Report& report) {
        const Baselines& baselines = baselines_[gemm.node];
        const Way today = todaysWay(report, baselines);
        row.now = row.now.value_or(0) + microsecondsOf(today.timing);
        if (today.source == Way::Source::Own) row.footnote = kOwn;
        if (today.source == Way::Source::Recording && baselines.recordedInPart)
            row.footnote = kShared;
        if (row.footnote.empty() && (isDisturbed(today.timing) || isDisturbed(report.fused)))
            row.footnote = kDisturbed;
        row.source = fmt::format("Now is the time of {} on {}.", today.name, report.device);
        if (!gemm.isFused()) return;
        row.fused = row.fused.value_or(0) + microsecondsOf(report.fused);
        const double saved = microsecondsOf(today.timing) - microsecondsOf(report.fused);
        profile_.savedMicroseconds =
            profile_.savedMicroseconds.value_or(0) + (gemm.isTied ? saved : std::max(saved, 0.0));
        devices_.insert(report.device);
        sources_.insert(today.source);
        ++timedRegions_;
    }

    std::string summary() const {
        if (model_.gemms.empty()) return {};
        std::vector<std::string> sentences;
        if (const auto& saved = profile_.savedMicroseconds) {
            static constexpr std::array kNames{"the recorded kernels", "PyTorch",
                                               "fxlens's own baseline"};
            sentences.push_back(fmt::format(
                "The regions that win save {:.1f} µs in all, each timed alone on {} against {}.",
                *saved, joined(devices_, " and "), joined(sources_, " or ", [](Way::Source source) {
                    return kNames.at(indexOf(source));
                })));
        }
        if (timedRegions_ < regions_)
            sentences.push_back(fmt::format("No fused time yet for {} of {}.",
                                            regions_ - timedRegions_, counted(regions_, "region")));
        if (!model_.recordedOn.empty())
            sentences.push_back(
                fmt::format("Shares are of the graph's {:.1f} µs, as recorded on {}.",
                            model_.recordedMicroseconds, model_.recordedOn));
        else if (timed_ > 0)
            sentences.emplace_back(
                "Shares are of these rows, as no recording has the step's time.");
        for (const auto& [mark, meaning] :
             {std::pair{kOwn, "fxlens's own baseline, not PyTorch's time."},
              {kShared,
               "It shares a recorded kernel with other work; that counts for one row at most."},
              {kDisturbed, "Its calls varied widely, as on a shared GPU, so the fastest counts."}})
            if (std::ranges::count(profile_.rows, mark, &ProfileRow::footnote) > 0)
                sentences.push_back(fmt::format("{} {}", mark, meaning));
        return joined(sentences, " ");
    }

    const ModelGemms& model_;
    const OpenGraph& open_;
    std::map<NodeId, Baselines> baselines_;
    ModelProfile profile_;
    std::set<std::string> devices_;
    std::set<Way::Source> sources_;
    std::size_t regions_ = 0, timedRegions_ = 0;
    double timed_ = 0;
};

}  // namespace

ModelProfile modelProfileOf(const ModelGemms& model, const OpenGraph& open) {
    return ProfileBuilder(model, open).run();
}

}  // namespace fxlens
