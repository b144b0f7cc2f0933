#include "core/rewrite/passes/Passes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/base/Strings.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

using Settings = const PassSettings&;

struct Switch {
    const char* name;
    bool PassSettings::* field;
    const char* summary;
};

constexpr Switch kConstantFolding{"constant_folding", &PassSettings::constantFolding,
                                  "Runs constant_fold_uniform_value."};
constexpr Switch kPatternMatcher{"pattern_matcher", &PassSettings::patternMatcher,
                                 "Runs the pattern rules, from pointless_view to fuse_attention."};
constexpr Switch kShapePadding{"shape_padding", &PassSettings::shapePadding, "Runs pad_mm."};
constexpr Switch kFallbackRandom{"fallback_random", &PassSettings::fallbackRandom,
                                 "Leaves out replace_random."};
constexpr Switch kFoldReductions{"fold_reductions", &PassSettings::foldReductions,
                                 "Also folds through reductions and cat, as PyTorch once did."};
constexpr Switch kAnyFloatCasts{"any_float_casts", &PassSettings::anyFloatCasts,
                                "Merges any two float casts, as PyTorch once did."};
constexpr Switch kEmulateCasts{"emulate_precision_casts", &PassSettings::emulatePrecisionCasts,
                               "Keeps every cast that rounds."};
constexpr Switch kAllowTf32{"allow_tf32", &PassSettings::allowTf32,
                            "Also fuses float32 attention on CUDA, whose kernels use TF32."};

struct Recipe {
    const char* name;
    const char* summary;
    const char* mirrors;
    Sweeps (*sweeps)(Settings);
    std::vector<Switch> switches;
};

Sweeps matching(std::vector<Rule> rules) { return {{.rules = std::move(rules)}}; }

const std::vector<Recipe>& recipes() {
    constexpr auto kTorch = "PyTorch 2.14.1";
    constexpr auto kCustomSdpa = "ExecuTorch's ReplaceSDPAWithCustomSDPAPass";
    static const std::vector<Recipe> all{
        {"joint_graph_passes",
         "Runs all that Inductor does to a joint graph, in its order.",
         kTorch,
         jointGraphPasses,
         {kConstantFolding, kPatternMatcher, kShapePadding, kFallbackRandom, kFoldReductions,
          kAnyFloatCasts, kEmulateCasts, kAllowTf32}},
        {"remove_noop_ops", "Removes copies, views, slices and casts that change nothing.", kTorch,
         [](Settings) { return removeNoopOps(); }},
        {"constant_fold_uniform_value",
         "Turns each tensor of one known value into a full, then runs remove_no_ops and "
         "remove_redundant_views.",
         kTorch,
         constantFoldUniformValue,
         {kFoldReductions}},
        {"remove_no_ops", "Removes + 0, - 0, * 1 and / 1.", kTorch,
         [](Settings) { return Sweeps{removeNoOps(), emptyMetaResults()}; }},
        {"remove_redundant_views", "Reuses an earlier view of a tensor as the same dtype.", kTorch,
         [](Settings) { return removeRedundantViews(); }},
        {"pointless_view", "Removes a view that keeps the shape.", kTorch,
         [](Settings) { return matching({pointlessView()}); }},
        {"pointless_view_pair", "Removes two views that lead back to the first shape.", kTorch,
         [](Settings) { return matching({pointlessViewPair()}); }},
        {"pointless_permute_pair", "Removes a permute that is followed by its inverse.", kTorch,
         [](Settings) { return matching({pointlessPermutePair()}); }},
        {"pointless_convert",
         "Merges two float casts, unless the first is to a narrower dtype than the second.",
         kTorch,
         [](Settings settings) { return matching({pointlessConvert(settings)}); },
         {kAnyFloatCasts, kEmulateCasts}},
        {"bmm_to_mm", "Turns a bmm of one batch on a GPU into an mm.", kTorch,
         [](Settings) { return matching({bmmToMm()}); }},
        {"pad_mm", "Pads the sizes of a GEMM on a GPU to multiples of 16 bytes.",
         "PyTorch 2.14.1 with force_shape_pad", [](Settings) { return matching(padMm()); }},
        {"fuse_attention",
         "Turns attention that is written out, with its backward, into one fused call.",
         kTorch,
         [](Settings settings) { return matching(fuseAttention(settings)); },
         {kAllowTf32}},
        {"misc_patterns", "Drops the bounds checks and atomics of indexing by a randperm.", kTorch,
         [](Settings) { return matching(randpermRules()); }},
        {"replace_random", "Turns rand, randn and randint into Inductor's own, with shared seeds.",
         kTorch, [](Settings) { return replaceRandom(); }},
        {"remove_redundant_transposes",
         "Removes a transpose or permute that is repeated, and then all dead code.",
         "ExecuTorch's RemoveRedundantTransposes",
         [](Settings) { return removeRedundantTransposes(); }},
        {"replace_sdpa_with_custom_sdpa",
         "Turns scaled_dot_product_attention into llama.custom_sdpa.", kCustomSdpa,
         [](Settings) { return replaceSdpaWithCustomSdpa(false); }},
        {"replace_sdpa_with_custom_sdpa_causal",
         "Turns scaled_dot_product_attention into a causal llama.custom_sdpa, whatever its mask.",
         kCustomSdpa, [](Settings) { return replaceSdpaWithCustomSdpa(true); }},
        {"fuse_flex_gemm",
         "Turns each GEMM and what one kernel can compute of its users into a flex_gemm.", "",
         [](Settings) { return fuseFlexGemm(); }},
        {"eliminate_dead_code", "Removes nodes that nothing uses and that have no side effect.",
         kTorch, [](Settings) { return eliminateDeadCode(); }},
        {"stable_topological_sort",
         "Moves each node after its inputs, and keeps the order otherwise.", kTorch,
         [](Settings) { return stableTopologicalSort(); }},
    };
    return all;
}

template <class Range>
std::string namesOf(const Range& things) {
    return joined(things, ", ", [](const auto& thing) { return thing.name.text(); });
}

/// From "name" or "name=off".
void setOption(Pass& pass, std::string_view text) {
    const std::size_t equals = text.find('=');
    const std::string_view name = trimmed(text.substr(0, equals));
    const std::string_view value = equals == text.npos ? "on" : trimmed(text.substr(equals + 1));
    const auto option = std::ranges::find(pass.options, Name(name), &PassOption::name);
    if (option == pass.options.end())
        throw std::invalid_argument(fmt::format(
            "{} has no option '{}'; {}", pass.name.text(), name,
            pass.options.empty() ? "it has none" : "its options are " + namesOf(pass.options)));
    if (value != "on" && value != "off")
        throw std::invalid_argument(
            fmt::format("the option {} is 'on' or 'off', not '{}'", name, value));
    option->on = value == "on";
}

std::shared_ptr<const Pass> parsePass(std::string_view text) {
    const std::size_t colon = text.find(':');
    const Name name = trimmed(text.substr(0, colon));
    const auto found = std::ranges::find(passCatalog(), name, &Pass::name);
    if (found == passCatalog().end() && name != repeatPass()->name)
        throw std::invalid_argument(fmt::format("there is no pass '{}'; the passes are {}, repeat",
                                                name.text(), namesOf(passCatalog())));
    Pass pass = found == passCatalog().end() ? *repeatPass() : *found;
    if (colon != text.npos)
        for (const std::string_view option : split(text.substr(colon + 1), ':'))
            setOption(pass, option);
    return builtInPass(pass);
}

std::string passText(const Pass& pass) {
    std::string text = pass.name.text();
    for (const PassOption& option : pass.options)
        if (option.on != option.byDefault)
            text += fmt::format(":{}{}", option.name.text(), option.on ? "" : "=off");
    return text;
}

}  // namespace

const std::vector<Pass>& passCatalog() {
    static const std::vector<Pass> catalog = [] {
        const PassSettings defaults;
        std::vector<Pass> passes;
        for (const Recipe& recipe : recipes()) {
            Pass& pass = passes.emplace_back(Pass{recipe.name, recipe.summary, recipe.mirrors});
            for (const Switch& each : recipe.switches)
                pass.options.push_back({each.name, each.summary, defaults.*each.field});
        }
        return passes;
    }();
    return catalog;
}

std::shared_ptr<const Pass> builtInPass(const Pass& described) {
    if (described.repeats) return repeatPass();
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<const Pass>> built;
    const std::lock_guard lock(mutex);
    const std::string text = passText(described);
    if (const auto found = built.find(text); found != built.end()) return found->second;

    const auto place = std::ranges::find(passCatalog(), described.name, &Pass::name);
    const Recipe& recipe = recipes().at(static_cast<std::size_t>(place - passCatalog().begin()));
    PassSettings settings;
    for (std::size_t i = 0; i < recipe.switches.size(); ++i)
        settings.*recipe.switches[i].field = described.options.at(i).on;
    Pass pass = described;
    pass.sweeps = recipe.sweeps(settings);
    pass.builtIn = true;
    return built[text] = std::make_shared<const Pass>(std::move(pass));
}

std::shared_ptr<const Pass> repeatPass() {
    static const auto pass = std::make_shared<const Pass>(
        Pass{.name = "repeat",
             .summary = "Runs the passes before it again until nothing changes.",
             .repeats = true,
             .builtIn = true});
    return pass;
}

Pipeline parsePipeline(std::string_view text) {
    Pipeline pipeline;
    for (const std::string_view pass : split(text, ',')) pipeline.push_back(parsePass(pass));
    return pipeline;
}

std::string pipelineText(const Pipeline& pipeline) {
    return joined(pipeline, ",", [](const auto& pass) { return passText(*pass); });
}

std::string passesHelp() {
    std::string help = "Passes, each with its options as in PASS:OPTION or PASS:OPTION=off:";
    const auto describe = [&](const Pass& pass) {
        help += fmt::format("\n  {}\n      {}", pass.name.text(), pass.summary);
        for (const PassOption& option : pass.options)
            help += fmt::format("\n      :{} ({})  {}", option.name.text(),
                                option.byDefault ? "on" : "off", option.summary);
    };
    std::ranges::for_each(passCatalog(), describe);
    describe(*repeatPass());
    return help;
}

Pipeline cleanupPipeline() {
    return parsePipeline(
        "pointless_view,pointless_view_pair,pointless_permute_pair,remove_redundant_transposes");
}

}  // namespace fxlens
