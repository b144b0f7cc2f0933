#include "core/readers/files/OutputCodeScanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/readers/files/OutputCode.h"
#include "core/readers/text/LogLine.h"

namespace fxlens {
namespace {

/// The first statement of every module.
constexpr std::string_view kFirstImport = "from ctypes import c_void_p, c_long, c_int";
constexpr std::size_t kMaxCodeBytes = 128 << 20, kBytesOfAModule = 1000;
/// How many graphs before a module in a log are looked at for the one that it belongs to.
constexpr std::size_t kMaxLookBack = 2000;

std::string_view folderOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string writerOf(const LogLine& line) { return std::string(line.rank).append(line.process); }

/// The benchmark that follows calls no kernel itself.
bool endsModule(std::string_view text) {
    return text.starts_with("def get_args(") || text.starts_with("def benchmark_compiled_module(");
}

bool isPostGrad(const GraphEntry& entry) {
    return entry.name.starts_with("After post-grad") ||
           entry.file.ends_with("/fx_graph_transformed.py");
}

}  // namespace

void OutputCodeScanner::add(const InputFile& input, std::string_view line, int number) {
    if (bytes_ > kMaxCodeBytes) return;
    if (line.ends_with("']") && contains(line, "# AOT ID: "))
        backwardFollows_ = line.ends_with("_backward']");
    if (line.ends_with(kFirstImport)) start(input, line, number);
    if (const auto json = withoutPrefix(line, "\t");
        json.starts_with(R"({"preToPost")") || json.starts_with(R"({"cppCodeToPost")"))
        return addProvenance(input, json);
    if (reading_.empty()) return;
    const LogLine parts = splitLogLine(line);
    const bool isLogged = !parts.process.empty();
    if (isLogged && parts.text.starts_with("{\"")) reading_.erase("");  // a trace's next record
    const auto open = reading_.find(writerOf(parts));
    if (open == reading_.end()) return;
    Module& module = modules_[open->second];
    const std::string_view text = withoutPrefix(parts.text, module.indent);
    if ((isLogged && parts.artifact != "output_code") || endsModule(text)) {
        reading_.erase(open);
        return;
    }
    module.code.append(text) += '\n';
    bytes_ += text.size() + 1;
}

void OutputCodeScanner::start(const InputFile& input, std::string_view line, int number) {
    const LogLine parts = splitLogLine(line);
    if (trimmed(parts.text) != kFirstImport) return;
    reading_[writerOf(parts)] = modules_.size();
    modules_.push_back({.input = input,
                        .rank = std::string(parts.rank),
                        .compileId = std::string(parts.compileId),
                        .indent = std::string(parts.text.substr(0, parts.text.find('f'))),
                        .line = number,
                        .isBackward = std::exchange(backwardFollows_, false)});
    bytes_ += kBytesOfAModule;
}

void OutputCodeScanner::addProvenance(const InputFile& input, std::string_view json) {
    bytes_ += json.size();
    if (!modules_.empty() && modules_.back().input.name == input.name)
        modules_.back().provenance = json;
    else
        provenanceOfFolder_[std::string(folderOf(input.name))] = json;
}

std::string_view OutputCodeScanner::provenanceOf(const Module& module) const {
    const auto beside = provenanceOfFolder_.find(folderOf(module.input.name));
    const bool isBeside =
        beside != provenanceOfFolder_.end() && module.input.name.ends_with("/output_code.py");
    return isBeside ? beside->second : module.provenance;
}

void OutputCodeScanner::attachTo(GraphFile& file) const {
    if (modules_.empty()) return;
    std::map<std::string_view, std::vector<GraphEntry*>> byFile;
    for (GraphEntry& entry : file.graphs) byFile[entry.file].push_back(&entry);
    const auto ownerOf = [&](const Module& module) -> GraphEntry* {
        const auto own = byFile.find(module.input.name);
        if (own == byFile.end()) {
            const auto beside =
                byFile.find(std::string(folderOf(module.input.name)) + "fx_graph_transformed.py");
            const bool isOfFolder = module.input.name.ends_with("/output_code.py");
            return isOfFolder && beside != byFile.end() ? beside->second.front() : nullptr;
        }
        const auto isIn = [](const GraphEntry* entry, const char* kind, const std::string& name) {
            return name.empty() || std::ranges::count(entry->group, kind + name) > 0;
        };
        const std::vector<GraphEntry*>& entries = own->second;
        auto at = std::ranges::partition_point(
            entries, [&](const GraphEntry* entry) { return entry->line < module.line; });
        GraphEntry* nearest = nullptr;
        for (std::size_t seen = 0; at != entries.begin() && seen < kMaxLookBack; ++seen) {
            GraphEntry* entry = *--at;
            if (!isIn(entry, "rank ", module.rank) ||
                !isIn(entry, "compilation ", module.compileId))
                continue;
            // AOTAutograd prints both halves before the first is compiled.
            if (!nearest && isPostGrad(*entry)) return entry;
            if (module.isBackward == contains(entry->name, "ackward")) return entry;
            if (!nearest) nearest = entry;
        }
        return nearest;
    };
    std::map<GraphEntry*, KernelCalls> found;
    for (const Module& module : modules_) {
        GraphEntry* entry = ownerOf(module);
        if (!entry) continue;
        // Other graphs have nodes of the same names, which need not be the same nodes.
        const bool namesFit = isPostGrad(*entry) && !found.contains(entry);
        std::vector<KernelCall>& calls = found[entry].calls;
        for (KernelCall& call : kernelCallsIn(module.code, provenanceOf(module)).calls) {
            if (!namesFit) call.nodes.clear();
            calls.push_back(std::move(call));
        }
    }
    for (auto& [entry, kernels] : found)
        entry->kernels = std::make_shared<const KernelCalls>(std::move(kernels));
    if (bytes_ > kMaxCodeBytes)
        file.gaps.push_back(
            {.title = "Kernels left out",
             .text = fmt::format("Only the first {} MiB of generated code were read, the limit.",
                                 kMaxCodeBytes >> 20)});
}

void OutputCodeScanner::addCallGraphs(Catalog& catalog) const {
    for (const Module& module : modules_) {
        auto [graph, kernels] = callGraphOf(module.code, module.line);
        if (kernels.calls.empty()) continue;
        const Excerpt source{.text = module.code,
                             .line = module.line,
                             .place = {.rank = module.rank, .compileId = module.compileId}};
        catalog.addGraph(module.input, source, std::move(graph),
                         "Generated code holds no FX graph. Each node here is one of its calls.");
        catalog.file().graphs.back().kernels =
            std::make_shared<const KernelCalls>(std::move(kernels));
    }
}

}  // namespace fxlens
