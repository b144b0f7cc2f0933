#include "core/verify/Verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/GraphAt.h"
#include "core/ops/Operator.h"
#include "core/verify/Comparison.h"
#include "core/verify/Followers.h"
#include "core/verify/Outputs.h"
#include "core/verify/Writes.h"

namespace fxlens {
namespace {

using namespace eval;
using Kind = Verdict::Kind;
using Cache = std::unordered_map<std::string, Comparison>;

/// A site that agrees on arbitrary inputs agrees on any. One that does not is tried again with more
/// and more of what feeds it.
constexpr auto kReaches = std::to_array<Reach>({{12, 0}, {60, 0}, {160, 2}});

/// A product makes large values of ordinary ones, so what fails only on those may fail after it.
constexpr Reach kBehindProducts{12, 1};

struct SiteVerdict {
    Comparison comparison;
    std::string name;  ///< Of the value that it is about.
    std::string note;  ///< A further sentence.

    Kind kind() const { return comparison.kind; }
};

std::string sentences(std::vector<std::string> parts) {
    std::erase(parts, "");
    return joined(parts, " ");
}

std::string messageOf(const SiteVerdict& finding) {
    const Comparison& comparison = finding.comparison;
    const std::string head = comparison.kind == Kind::Equal ? "The values are the same."
                             : comparison.kind == Kind::NotChecked
                                 ? "It could not be evaluated: " + comparison.what + "."
                                 : fmt::format("{} {}.", finding.name, comparison.what);
    return sentences({head, finding.note, comparison.sizes});
}

/// Judges one step.
class Judge {
public:
    Judge(Sides sides, const Step& step, Cache& cache, ComparisonOptions options)
        : sides_(sides), step_(step), cache_(cache), options_(std::move(options)) {
        options_.guarded = &sides.after.graph();
    }

    /// A recording may hold any graph, and one that breaks an assumption must not end the rest.
    Verdict judge() {
        try {
            return judgeSites();
        } catch (const Cancelled&) {
            throw;
        } catch (const std::exception& error) {
            counterexample.reset();
            return {Kind::NotChecked, fmt::format("It could not be evaluated: {}.", error.what())};
        }
    }

    std::shared_ptr<Counterexample> counterexample;

private:
    Verdict judgeSites() {
        StepSites found = sitesOf(sides_, step_);
        Verdict verdict = judgeValues(found);
        if (!found.fault.empty()) verdict = {Kind::Differs, found.fault};
        if (verdict.kind != Kind::Differs && !found.doubt.empty())
            verdict = {Kind::NotChecked, found.doubt};
        if (verdict.kind != Kind::Differs) addCaveats(found, verdict);
        std::string design = step_.cause.byDesign.text();
        if (design.empty() && verdict.kind == Kind::Caveat && drawsOtherwise_ &&
            drawsFromSeeds(found))
            design = "Inductor draws from seeds of its own.";
        if (!design.empty() && verdict.kind != Kind::Equal) {
            verdict.byDesign = true;
            verdict.message = sentences({"It changes results by design.", design, verdict.message});
        }
        if (counterexample) counterexample->message = verdict.message;
        return verdict;
    }

    bool drawsFromSeeds(const StepSites& found) const {
        return std::ranges::any_of(found.touched, [&](NodeId id) {
            return !sides_.before.has(id) &&
                   sides_.after.graph()[id].call.shortTarget().starts_with("prims.inductor_rand");
        });
    }

    /// Whether the site is a buffer for an operator that may do no more than fill it.
    bool isBufferOfUnknown(const Site& site) const {
        return std::ranges::all_of(site.observations, [&](const Observation& each) {
            const Graph& graph = sides_.after.graph();
            const NodeId id = each.after.node();
            const auto isUnknown = [&](NodeId user) {
                const Call& call = graph[user].call;
                return !wrappedOperator(call).empty() ||
                       higherOrderName(call).starts_with("triton");
            };
            return id != NodeId::None && graph.contains(id) && !graph.users(id).empty() &&
                   familyOf(graph[id].call) == Family::Factory &&
                   std::ranges::all_of(graph.users(id), isUnknown);
        });
    }

    void noteFlippedZeros(const Site& site) {
        std::vector<NodeId> values;
        values.reserve(site.observations.size());
        for (const Observation& each : site.observations) values.push_back(each.after.node());
        if (const NodeId reader = readerOfSign(sides_.after.graph(), values);
            reader != NodeId::None)
            readerOfSign_ = reader;
    }

    Verdict judgeValues(StepSites& found) {
        if (found.sites.empty())
            return {Kind::Equal, step_.edits.empty() ? "It changes nothing."
                                 : found.swapsEqualViews
                                     ? "The values are the same."
                                     : "No value that is used comes from other nodes."};
        SiteVerdict worst, worstRight;
        std::vector<const Site*> failed;
        for (Site& site : found.sites) {
            SiteVerdict finding = judgeSite(site);
            if (finding.kind() == Kind::Differs && std::exchange(site.omitsWrites, false)) {
                addAliases(sides_, site);
                if (!site.writers.empty()) finding = judgeSite(site);
            }
            if (finding.kind() == Kind::Differs && isBufferOfUnknown(site))
                finding.comparison = {
                    Kind::NotChecked, 0,
                    "it rests on whether an unknown operator reads " + finding.name};
            if (finding.comparison.flipsZero) noteFlippedZeros(site);
            if (finding.kind() == Kind::Differs) failed.push_back(&site);
            if (finding.kind() != Kind::Differs && finding.kind() >= worstRight.kind())
                worstRight = finding;
            if (finding.kind() > worst.kind() || &site == found.sites.data())
                worst = std::move(finding);
        }
        if (!failed.empty() && step_.cause.byDesign.empty()) {
            if (auto later = judgeFurtherOn(found, failed)) {
                later->note =
                    fmt::format("{} is not the same, but what is computed from it is.", worst.name);
                worst = worstRight.kind() > later->kind() ? worstRight : *later;
            } else if (auto clearer = judgeAtNewUsers(failed)) {
                worst = std::move(*clearer);
            }
        }
        counterexample = worst.comparison.counterexample;
        return {worst.kind(), messageOf(worst)};
    }

    /// The users of a value may not show its difference, or the step may make up for it later.
    std::optional<SiteVerdict> judgeFurtherOn(const StepSites& found,
                                              const std::vector<const Site*>& failed) {
        std::size_t tried = 0;
        for (const std::size_t distance : {0U, 16U, 200U}) {
            const std::vector<const Site*> sites =
                withFollowers(sides_, found.sites, failed, distance);
            if (std::exchange(tried, sites.size()) == sites.size()) continue;
            if (const auto further = siteAfter(sides_, sites))
                if (SiteVerdict finding = judgeSite(*further); finding.comparison.agrees)
                    return finding;
        }
        return std::nullopt;
    }

    /// A node that is changed in place and given other users is meant to have another value. The
    /// difference to show is then in what those users compute.
    std::optional<SiteVerdict> judgeAtNewUsers(const std::vector<const Site*>& failed) {
        const std::vector<Observation>& first = failed.front()->observations;
        const auto repurposed = std::ranges::find_if(first, [&](const Observation& each) {
            const NodeId id = each.after.node();
            return each.user == NodeId::None && sides_.isCommon(id) &&
                   sides_.before.graph().users(id) != sides_.after.graph().users(id);
        });
        if (repurposed == first.end()) return std::nullopt;
        Site narrow{.opened = failed.front()->opened, .writers = failed.front()->writers};
        for (const Site* site : failed)
            for (const Observation& each : site->observations)
                if (each.after == repurposed->after) narrow.observations.push_back(each);
        const auto further = siteAfter(sides_, {&narrow});
        if (!further) return std::nullopt;
        SiteVerdict finding = judgeSite(*further);
        return finding.kind() == Kind::Differs ? std::optional(std::move(finding)) : std::nullopt;
    }

    SiteVerdict judgeSite(const Site& site) {
        bool isCut = true;
        SiteVerdict finding = judgeAt(site, {}, isCut);
        const bool constrained = finding.kind() == Kind::Differs;
        for (const Reach reach : kReaches) {
            if (finding.kind() <= Kind::Rounding || !isCut) break;
            // Only a difference is worth the longer reaches.
            if (finding.kind() != Kind::Differs && reach.nodes > kReaches[0].nodes) break;
            SiteVerdict wider = judgeAt(site, reach, isCut);
            const bool excused =
                wider.comparison.agrees || (wider.kind() == Kind::NotChecked && doubted_);
            if (finding.kind() == Kind::Differs ? !excused && wider.kind() != Kind::Differs
                                                : wider.kind() == Kind::NotChecked)
                continue;
            if (finding.kind() == Kind::Differs && wider.kind() == Kind::Differs &&
                reach.nodes > kReaches[0].nodes)
                continue;
            finding = std::move(wider);
            if (constrained && finding.comparison.agrees)
                finding.note = "That holds for what feeds it here, and not for any input.";
        }
        if (finding.kind() == Kind::Caveat && isCut)
            if (SiteVerdict wider = judgeAt(site, kBehindProducts, isCut);
                wider.kind() == Kind::Differs)
                finding = std::move(wider);
        drawsOtherwise_ = drawsOtherwise_ || finding.comparison.drawsOtherwise;
        return finding;
    }

    SiteVerdict judgeAt(const Site& site, Reach reach, bool& isCut) {
        const auto unchecked = [](std::string why) {
            return SiteVerdict{{.kind = Kind::NotChecked, .what = std::move(why), .agrees = false}};
        };
        if (options_.stop.stop_requested()) throw Cancelled();
        doubted_ = false;
        try {
            const Region region = regionOf(sides_, site, reach);
            isCut = region.isCut;
            std::string structure = region.structure();
            auto known = cache_.find(structure);
            if (known == cache_.end())
                known = cache_.emplace(std::move(structure), compare(region, options_)).first;
            const Comparison& comparison = known->second;
            const bool differs = comparison.kind == Kind::Differs && !region.doubt.empty();
            doubted_ = differs || comparison.isInconclusive;
            if (differs) return unchecked(region.doubt);
            return {comparison, region.resultNames.at(comparison.result)};
        } catch (const NotEvaluable& error) {
            return unchecked(error.what());
        }
    }

    void addCaveats(const StepSites& found, Verdict& verdict) {
        std::vector<std::string> caveats;
        if (drawsOtherwise_) caveats.emplace_back("A seed now gives other random numbers.");
        if (readerOfSign_ != NodeId::None)
            caveats.push_back(fmt::format("A zero may now have the other sign, which {} can tell.",
                                          sides_.after.graph()[readerOfSign_].name));
        if (auto refusal = refusedView(sides_, found.touched))
            caveats.push_back(std::move(*refusal));
        if (const auto change = step_.edits.empty() ? std::nullopt : changeOfOutputs(sides_)) {
            caveats.push_back(change->sentence);
            if (options_.keepCounterexample && !counterexample) showOutput(*change);
        }
        if (caveats.empty()) return;
        // What was not evaluated must not pass for right on ordinary inputs.
        if (verdict.kind != Kind::NotChecked) verdict.kind = Kind::Caveat;
        caveats.push_back(verdict.message);
        verdict.message = sentences(std::move(caveats));
    }

    /// The elements are the same, but a script can show the strides and the aliasing.
    void showOutput(const OutputChange& change) {
        Site site{.opened = {change.nodes[0].first, change.nodes[0].second}};
        for (const auto& [before, after] : change.nodes)
            site.observations.push_back({before, after});
        try {
            counterexample = exampleOf(regionOf(sides_, site, kReaches[0]), options_);
        } catch (const NotEvaluable&) {
            counterexample.reset();
        }
    }

    Sides sides_;
    const Step& step_;
    Cache& cache_;
    ComparisonOptions options_;
    bool drawsOtherwise_ = false;
    NodeId readerOfSign_ = NodeId::None;
    bool doubted_ = false;  ///< The last region differed, in a way that proves nothing.
};

}  // namespace

struct Verifier::State {
    Replica before, after;
    Bindings hints;
    Cache cache;

    /// `before` catches up whatever happens.
    template <class Look>
    auto across(const Step& step, const Look& look) {
        after.apply(step.edits);
        try {
            auto result = look(Sides{before, after});
            before.apply(step.edits);
            return result;
        } catch (const Cancelled&) {
            before.apply(step.edits);
            throw;
        }
    }
};

std::string_view nameOf(Verdict::Kind kind) {
    static constexpr std::array<std::string_view, 5> names{"equal", "rounding", "not_checked",
                                                           "caveat", "differs"};
    return names.at(indexOf(kind));
}

Verifier::Verifier(const Graph& start, Bindings hints) {
    Replica replica(start);
    state_ = std::make_unique<State>(State{replica, std::move(replica), std::move(hints)});
}

Verifier::~Verifier() = default;

void Verifier::moveBy(const Edits& edits) {
    state_->before.apply(edits);
    state_->after.apply(edits);
}

Verdict Verifier::judge(const Step& step, const Progress& progress) {
    return state_->across(step, [&](Sides sides) {
        return Judge(sides, step, state_->cache, {state_->hints, false, progress.stop}).judge();
    });
}

std::shared_ptr<const Counterexample> Verifier::refute(const Step& step, const Progress& progress) {
    return state_->across(step, [&](Sides sides) {
        Cache withNames;
        Judge judge(sides, step, withNames, {state_->hints, true, progress.stop});
        if (judge.judge().kind < Kind::Caveat) judge.counterexample.reset();
        if (judge.counterexample) cutToTheChange(*judge.counterexample);
        return judge.counterexample;
    });
}

std::string titleOf(const History& history, StepId step) {
    const Cause& cause = history.step(step).cause;
    std::string title = cause.pass.text();
    if (!cause.rule.empty() && cause.rule != cause.pass) title += ": " + cause.rule.text();
    if (indexOf(cause.anchor) < history.graph().idLimit() &&
        !history.graph()[cause.anchor].name.empty())
        title += " at " + history.graph()[cause.anchor].name;
    return title;
}

std::string_view nameOf(Verdict::Evidence evidence) {
    return evidence == Verdict::Evidence::Run ? "run" : "reference";
}

std::string tallyOf(const std::vector<Verdict>& verdicts) {
    std::vector<std::string> counts;
    for (const Kind kind :
         {Kind::Equal, Kind::Rounding, Kind::Caveat, Kind::Differs, Kind::NotChecked})
        if (const auto count = std::ranges::count(verdicts, kind, &Verdict::kind); count > 0)
            counts.push_back(fmt::format("{} {}", count, nameOf(kind)));
    return fmt::format("{}{}{}.", counted(verdicts.size(), "step"), counts.empty() ? "" : ": ",
                       joined(counts, ", "));
}

std::vector<Verdict> judgeLine(const History& history, const Bindings& hints,
                               const Progress& progress) {
    const std::vector<StepId> line = history.line();
    std::vector<Verdict> verdicts;
    if (line.empty()) return verdicts;
    verdicts.reserve(line.size());
    Verifier verifier(graphAt(history, StepId::Start), hints);
    for (const StepId id : line) {
        progress.report(verdicts.size(), line.size());
        verdicts.push_back(verifier.judge(history.step(id), progress));
    }
    return verdicts;
}

std::optional<std::size_t> firstWrong(const std::vector<Verdict>& verdicts, bool strict) {
    for (std::size_t i = 0; i < verdicts.size(); ++i)
        if (verdicts[i].fails(strict) && !verdicts[i].byDesign) return i;
    return std::nullopt;
}

}  // namespace fxlens
