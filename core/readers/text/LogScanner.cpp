#include "core/readers/text/LogScanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"
#include "core/readers/text/LineKinds.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t kMaxWriters = 4096, kMaxSignatures = 256;
constexpr std::size_t kMaxHeldBytes = 384 << 20, kBytesBetweenCounts = 8 << 20;

/// These quote the user's source or hold generated code.
bool holdsNoGraph(std::string_view artifact) {
    static constexpr std::array<std::string_view, 8> kinds{
        "output_code", "trace_source", "trace_call",       "graph_break",
        "guards",      "recompiles",   "recompile_reason", "kernel_code"};
    return std::ranges::any_of(kinds, [&](auto kind) { return contains(artifact, kind); });
}

/// The value after `"key": `, if it is a number or a plain string. A record of a trace can be
/// megabytes of JSON, of which four fields matter.
std::string_view fieldOf(std::string_view json, std::string_view quotedKey, bool last) {
    const auto at = last ? json.rfind(quotedKey) : json.find(quotedKey);
    if (at == npos) return {};
    json = withoutPrefix(json.substr(at + quotedKey.size()), "\"");
    return json.substr(0, json.find_first_of("\",}"));
}

int attemptNumbered(std::string_view digits) {
    return static_cast<int>(toInteger(digits).value_or(0));
}

LogPlace placeOfRecord(std::string_view json) {
    // The fields that every record has come after its own, which may use the same keys.
    const std::string_view common = json.substr(json.find_last_of("}]", json.size() - 2) + 1);
    LogPlace place{.rank = std::string(fieldOf(common, "\"rank\": ", true))};
    if (const auto id = fieldOf(common, "\"compiled_autograd_id\": ", true); !id.empty())
        place.compileId = "!" + std::string(id);
    for (const char* key : {"\"frame_id\": ", "\"frame_compile_id\": "})
        if (const auto id = fieldOf(common, key, true); !id.empty())
            place.compileId.append(place.compileId.empty() ? "" : "/").append(id);
    place.attempt = attemptNumbered(fieldOf(common, "\"attempt\": ", true));
    return place;
}

}  // namespace

std::string stageNamed(std::string_view title) {
    if (title.starts_with("__compiled_fn") || title == "dynamo_output_graph") return "Dynamo";
    if (title == "inductor_post_grad_graph") return "After post-grad";
    std::string words(title.substr(0, 80));
    for (char& c : words)
        c = c == '_' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    std::string stage;
    for (const std::string_view word : split(words, ' '))
        if (!word.empty() && word != "graph" && word != "aot" && word != "fx" && !toInteger(word))
            stage.append(stage.empty() ? "" : word == "grad" ? "-" : " ").append(word);
    if (!stage.empty())
        stage[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(stage[0])));
    return stage;
}

void LogScanner::add(std::string_view line, int number) {
    if (payload_ != Payload::None && line.starts_with('\t')) {
        if (payload_ == Payload::Read) feed(writerOf({}).cutter, line.substr(1), number);
        return;
    }
    if (line.empty()) return;
    const std::optional<std::string> plain = withoutHtml(line);
    if (!plain) return addPlain(line, number);
    for (std::string_view rest = *plain; !rest.empty();) addPlain(takeLine(rest), number);
}

void LogScanner::addPlain(std::string_view line, int number) {
    LogLine parts = splitLogLine(line);
    const bool logged = !parts.process.empty();
    if (logged && parts.artifact.empty() && parts.text.starts_with("{\""))
        return startTraceRecord(parts);
    // An editor may have turned the tabs of a trace into spaces.
    if (payload_ == Payload::Skipped && !logged && line.starts_with(' ')) return;
    if (holdsNoGraph(parts.artifact)) return writerOf(parts).cutter.finish();
    if (addQuoted(line, number, parts)) return;
    Writer& writer = writerBehindMargin(parts);
    if (writer.source != parts.source) {
        writer.cutter.finish();
        writer.source = parts.source;
    }
    LogPlace& place = writer.cutter.place;
    if (logged || payload_ == Payload::None) {
        place.rank = parts.rank;
        place.compileId = parts.compileId;
        place.attempt = attemptNumbered(parts.attempt);
        noteProcess(parts.process, place);
    }
    if (logged && parts.artifact.empty() && contains(parts.text, " cache hit "))
        listener_.cacheHit(place);
    readTitle(trimmed(parts.text), writer.cutter);
    feed(writer.cutter, parts.text, number);
}

bool LogScanner::addQuoted(std::string_view line, int number, const LogLine& parts) {
    if (quoteDepth_ == quoted_.size()) return false;
    QuotedText& quoted = quoted_[quoteDepth_];
    // A graph's own strings and comments may hold `\n`.
    if (!quoted.isOpen() &&
        (!QuotedText::mayStartAt(line) || writerOf(parts).cutter.isInsideGraph()))
        return false;
    const std::optional<std::string> text = quoted.read(line);
    if (!text) return false;
    ++quoteDepth_;
    CleanLines lines(ByteStream::of(*text));
    while (const auto inner = lines.next()) add(*inner, number);
    --quoteDepth_;
    return true;
}

LogScanner::Writer& LogScanner::writerBehindMargin(LogLine& line) {
    Writer& first = writerOf(line);
    const std::string_view whole = line.text;
    const bool inside = first.cutter.isInsideGraph();
    if (first.margin.empty() && inside && !whole.ends_with(':')) return first;

    std::size_t length = first.margin.lengthIn(whole);
    std::optional<Landmark> landmark = landmarkIn(whole);
    if (landmark && landmark->kind == Landmark::Kind::Node && inside) landmark.reset();
    if (landmark) {
        const std::string_view before = trimmed(whole.substr(0, landmark->column));
        const std::size_t end =
            before.empty() ? 0 : static_cast<std::size_t>(before.end() - whole.begin());
        if (end != length || before.empty()) {
            // Among the nodes of a fragment, this is the old side of a diff and no margin.
            if (before == "-" && first.cutter.isInsideFragment()) return first;
            if (first.margin.lengthIn("-") > 0 && first.cutter.isInsideFragment())
                first.cutter.finish();
            first.margin = Margin(before);
            first.signatures.clear();
            first.latest = 0;
            length = end;
        }
    }
    if (length == 0) return writerOf(line, first.latest);
    line.text = first.margin.withoutEdge(whole.substr(length));

    // Signatures that never repeat are line numbers or times, and tell no processes apart.
    std::string signature = signatureOf(whole.substr(0, length));
    std::vector<std::string>& known = first.signatures;
    if (const auto same = std::ranges::find(known, signature); same != known.end()) {
        first.latest = static_cast<std::size_t>(same - known.begin());
        if (!line.task.empty()) line.rank = line.task;
    } else if (landmark && landmark->kind != Landmark::Kind::Node) {
        const ExcerptCutter& latest = writerOf(line, first.latest).cutter;
        const bool isBusy = latest.isInsideGraph() ||
                            (landmark->kind == Landmark::Kind::Heading && latest.hasHeading());
        if (known.empty() || (isBusy && known.size() < kMaxSignatures)) {
            first.latest = known.size();
            known.emplace_back();
        }
        known[first.latest] = std::move(signature);
    }
    return writerOf(line, first.latest);
}

void LogScanner::feed(ExcerptCutter& cutter, std::string_view line, int number) {
    const std::size_t before = cutter.bytesHeld();
    cutter.add(line, number);
    bytesSinceCount_ += std::max(cutter.bytesHeld(), before) - before;
    if (bytesSinceCount_ < kBytesBetweenCounts) return;
    bytesSinceCount_ = 0;
    std::size_t held = 0;
    for (const auto& [key, writer] : writers_) held += writer.cutter.bytesHeld();
    if (held <= kMaxHeldBytes) return;
    writers_.clear();
    throw InputError(
        number,
        fmt::format("the graphs that are being printed at once are over the limit of {} MiB",
                    kMaxHeldBytes >> 20));
}

void LogScanner::finish() {
    std::vector<ExcerptCutter*> cutters;
    cutters.reserve(writers_.size());
    for (auto& [key, writer] : writers_) cutters.push_back(&writer.cutter);
    std::ranges::sort(cutters, {}, &ExcerptCutter::firstLine);
    for (ExcerptCutter* cutter : cutters) cutter->finish();
    writers_.clear();
}

LogScanner::Writer& LogScanner::writerOf(const LogLine& line, std::size_t signature) {
    key_.assign(line.process.empty() ? line.launcher : line.rank).append(line.process);
    if (signature > 0) key_.append("\n").append(std::to_string(signature));
    if (const auto known = writers_.find(key_); known != writers_.end()) return known->second;
    if (writers_.size() >= kMaxWriters && signature == 0) finish();
    const ExcerptCutter cutter([this](Excerpt excerpt) { found(std::move(excerpt)); });
    return writers_.emplace(key_, Writer{cutter}).first->second;
}

void LogScanner::startTraceRecord(const LogLine& line) {
    const std::string_view json = trimmed(line.text);
    std::string_view name = json.substr(2, json.find('"', 2) - 2);
    const bool named =
        name == "artifact" || name == "graph_dump" || name == "optimize_ddp_split_child";
    if (named) name = fieldOf(json, "\"name\": ", false);
    const bool wanted = !holdsNoGraph(name) && name != "chromium_event" && name != "dump_file" &&
                        !(named && fieldOf(json, "\"encoding\": ", false) == "json");
    payload_ = wanted ? Payload::Read : Payload::Skipped;
    ExcerptCutter& cutter = writerOf({}).cutter;
    cutter.finish();
    cutter.place = placeOfRecord(json);
    noteProcess(line.process, cutter.place);
    if (name.ends_with("cache_hit")) listener_.cacheHit(cutter.place);
    if (wanted && contains(json, "\"has_payload\"")) cutter.place.stage = stageNamed(name);
}

void LogScanner::noteProcess(std::string_view process, LogPlace& place) {
    const bool later = !place.compileId.empty() &&
                       firstProcesses_.try_emplace(place.rank, process).first->second != process;
    place.process = later ? process : "";
}

void LogScanner::readTitle(std::string_view text, ExcerptCutter& cutter) const {
    constexpr std::string_view kRule = "=====", kCached = " graph (from cache)";
    // A margin is not known before the first graph.
    if (text.ends_with(" =====") && !text.starts_with('#'))
        text.remove_prefix(std::min(text.find("===== "), text.size()));
    if (text.starts_with("===== ") && text.ends_with(" =====") && text.size() > 12) {
        text = trimmed(text.substr(kRule.size(), text.size() - 2 * kRule.size()));
    } else if (text.ends_with(kCached)) {
        text.remove_suffix(kCached.size());
        listener_.cacheHit(cutter.place);
    } else {
        return;
    }
    cutter.finish();
    cutter.place.stage = stageNamed(text);
}

void LogScanner::found(Excerpt excerpt) {
    // A writer that has fallen silent still waits for a subgraph, but its graph came first.
    std::vector<ExcerptCutter*> earlier;
    for (auto& [key, writer] : writers_)
        if (writer.cutter.wasCompleteBefore(excerpt.line)) earlier.push_back(&writer.cutter);
    std::ranges::sort(earlier, {}, &ExcerptCutter::firstLine);
    for (ExcerptCutter* cutter : earlier) cutter->finish();
    listener_.graph(std::move(excerpt));
}

}  // namespace fxlens
