#include "core/learn/Lesson.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"

namespace fxlens::learn {
namespace {

/// A line `key: value` of a block, with the indented lines after it.
struct Entry {
    int line;
    std::string key, value;
};

std::string inQuotes(std::string_view text) { return "'" + abbreviated(text, 60) + "'"; }

/// A lesson may name only what lies in its own folder.
std::string fileName(std::string_view name, int line) {
    if (name.empty() || name.front() == '.' || name.find_first_of(":/\\") != std::string_view::npos)
        throw InputError(line, inQuotes(name) + " must be the name of a file beside lesson.md");
    return std::string(name);
}

/// The backticks or tildes with which the line opens or closes a block; else empty.
std::string_view fenceOf(std::string_view line) {
    line = trimmed(line);
    if (!line.starts_with("```") && !line.starts_with("~~~")) return {};
    return line.substr(0, line.find_first_not_of(line.front()));
}

bool isChosen(const Entry& entry, std::string_view yes, std::string_view no) {
    if (entry.value != yes && entry.value != no)
        throw InputError(entry.line, fmt::format("{} must be {} or {}", entry.key, yes, no));
    return entry.value == yes;
}

double toleranceOf(const Entry& entry) {
    double percent = 0;
    const char* end = entry.value.data() + entry.value.size();
    const char* rest = std::from_chars(entry.value.data(), end, percent).ptr;
    if (trimmed({rest, end}) != "%" || !(percent > 0 && percent < 100))
        throw InputError(entry.line, "within must be a percentage, such as 2%");
    return percent / 100;
}

class LessonParser {
public:
    explicit LessonParser(std::string_view text) : rest_(text) {}

    Script parse() && {
        readHead();
        while (!rest_.empty()) readLine(next());
        if (!firstPageHasSetup_)
            throw InputError(headLine_, "the first page needs a setup block that names a graph");
        for (Page& each : script_.pages) each.text = std::string(trimmed(each.text));
        return std::move(script_);
    }

private:
    std::string_view next() {
        ++line_;
        return takeLine(rest_);
    }

    Page& page() { return script_.pages.back(); }

    void readHead() {
        std::string_view line;
        while (line.empty() && !rest_.empty()) line = trimmed(next());
        headLine_ = std::max(line_, 1);
        if (!line.starts_with("# "))
            throw InputError(headLine_, "a lesson starts with its title, as in '# Title'");
        script_.title = trimmed(line.substr(2));
        script_.pages.push_back({script_.title});
        while (!rest_.empty()) {
            std::string_view ahead = rest_;
            line = trimmed(takeLine(ahead));
            if (line.starts_with('#') || !fenceOf(line).empty() ||
                (line.empty() && !script_.summary.empty()))
                break;
            script_.summary.append(script_.summary.empty() ? "" : " ").append(trimmed(next()));
        }
    }

    void readLine(std::string_view line) {
        if (line.starts_with("## ")) {
            hasSetup_ = false;
            return script_.pages.push_back(
                {std::string(trimmed(line.substr(3))), {}, page().setup});
        }
        if (page().exercise && !trimmed(line).empty())
            throw InputError(line_, "an exercise ends its page; start the next with '## Title'");
        const std::string_view fence = fenceOf(line);
        const std::string_view kind = trimmed(trimmed(line).substr(fence.size()));
        const int start = line_;
        if (fence.empty()) {
            collectLinks(line, start);
            page().text.append(line).append("\n");
        } else if (kind == "setup") {
            readSetup(entriesOf(blockUntil(fence), start), start);
        } else if (kind == "exercise") {
            readExercise(entriesOf(blockUntil(fence), start), start);
        } else {
            page().text += fmt::format("{}\n{}{}\n", line, blockUntil(fence), fence);
        }
    }

    std::string_view blockUntil(std::string_view fence) {
        const int start = line_;
        const std::string_view all = rest_;
        while (!rest_.empty()) {
            const std::size_t length = all.size() - rest_.size();
            const std::string_view line = trimmed(next());
            if (line.starts_with(fence) && line == fenceOf(line)) return all.substr(0, length);
        }
        throw InputError(start, fmt::format("this block is never closed with {}", fence));
    }

    static std::vector<Entry> entriesOf(std::string_view block, int number) {
        std::vector<Entry> entries;
        std::set<std::string> seen;
        while (!block.empty()) {
            const std::string_view line = takeLine(block);
            ++number;
            if (trimmed(line).empty()) continue;
            if ((line[0] == ' ' || line[0] == '\t') && !entries.empty()) {
                std::string& value = entries.back().value;
                value.append(value.empty() ? "" : " ").append(trimmed(line));
                continue;
            }
            const std::size_t colon = line.find(':');
            if (colon == std::string_view::npos)
                throw InputError(number, "expected 'key: value', or an indented line that goes on");
            entries.push_back({number, std::string(trimmed(line.substr(0, colon))),
                               std::string(trimmed(line.substr(colon + 1)))});
            if (const std::string& key = entries.back().key;
                key != "hint" && key != "hidden" && !seen.insert(key).second)
                throw InputError(number, inQuotes(key) + " is given twice");
        }
        for (const Entry& entry : entries)
            if (entry.value.empty())
                throw InputError(entry.line, inQuotes(entry.key) + " is empty");
        return entries;
    }

    void readSetup(const std::vector<Entry>& entries, int start) {
        if (hasSetup_) throw InputError(start, "this page has a setup block already");
        Setup setup{start, script_.setups.empty() ? "" : script_.setups.back().graph};
        for (const Entry& entry : entries) {
            if (entry.key == "graph")
                setup.graph = fileName(entry.value, entry.line);
            else if (entry.key == "rules")
                setup.rules = fileName(entry.value, entry.line);
            else if (entry.key == "passes")
                setup.passes = entry.value;
            else if (entry.key == "repeat")
                setup.repeat = isChosen(entry, "yes", "no");
            else
                throw InputError(
                    entry.line,
                    "a setup has graph, rules, passes and repeat, but no " + inQuotes(entry.key));
        }
        if (setup.graph.empty()) throw InputError(start, "the first setup must name a graph");
        hasSetup_ = true;
        firstPageHasSetup_ = firstPageHasSetup_ || script_.pages.size() == 1;
        page().setup = script_.setups.size();
        script_.setups.push_back(std::move(setup));
    }

    void readExercise(const std::vector<Entry>& entries, int start) {
        Exercise exercise;
        for (const Entry& entry : entries) readEntry(entry, exercise);
        if (exercise.question.empty()) throw InputError(start, "the exercise lacks its 'ask'");
        if (exercise.answer.empty())
            throw InputError(start, "the exercise needs one of 'nodes', 'number' and 'solution'");
        if (exercise.tolerance > 0 && exercise.kind != Exercise::Kind::Number)
            throw InputError(exercise.line, "'within' goes with 'number' only");
        if (exercise.anySites && exercise.kind != Exercise::Kind::Rules)
            throw InputError(exercise.line, "'sites' goes with 'solution' only");
        if (!exercise.hiddenGraphs.empty() && exercise.kind != Exercise::Kind::Rules)
            throw InputError(exercise.line, "'hidden' goes with 'solution' only");
        if (exercise.kind == Exercise::Kind::Rules &&
            (script_.setups.empty() || script_.setups.back().rules.empty()))
            throw InputError(exercise.line, "a solution needs a setup with 'rules' to start from");
        page().exercise = std::move(exercise);
    }

    void readEntry(const Entry& entry, Exercise& exercise) {
        using enum Exercise::Kind;
        if (entry.key == "within") {
            exercise.tolerance = toleranceOf(entry);
        } else if (entry.key == "sites") {
            exercise.anySites = isChosen(entry, "any", "same");
        } else if (entry.key == "hidden") {
            exercise.hiddenGraphs.push_back(fileName(entry.value, entry.line));
        } else if (entry.key == "nodes" || entry.key == "number" || entry.key == "solution") {
            if (!exercise.answer.empty())
                throw InputError(entry.line, "the exercise has an answer already");
            exercise.kind = entry.key == "nodes" ? Nodes : entry.key == "number" ? Number : Rules;
            exercise.line = entry.line;
            exercise.answer =
                exercise.kind == Rules ? fileName(entry.value, entry.line) : entry.value;
        } else {
            readProse(entry, exercise);
        }
    }

    void readProse(const Entry& entry, Exercise& exercise) {
        if (entry.key == "ask")
            exercise.question = entry.value;
        else if (entry.key == "hint")
            exercise.hints.push_back(entry.value);
        else if (entry.key == "done")
            exercise.afterword = entry.value;
        else if (entry.key.starts_with("if "))
            exercise.notes.push_back(
                {entry.line, std::string(trimmed(entry.key.substr(3))), entry.value});
        else
            throw InputError(entry.line,
                             "an exercise has ask, nodes, number, solution, within, sites, hidden, "
                             "hint, if and done, but no " +
                                 inQuotes(entry.key));
        collectLinks(entry.value, entry.line);
    }

    /// Finds each `[text](destination)` outside code.
    void collectLinks(std::string_view text, int line) {
        constexpr auto kEnd = std::string_view::npos;
        bool inCode = false, isImage = false;
        for (std::size_t at = 0; at < text.size(); ++at) {
            if (text[at] == '`') inCode = !inCode;
            if (inCode) continue;
            if (text[at] == '\\') {
                ++at;
            } else if (text[at] == '[') {
                isImage = at > 0 && text[at - 1] == '!';
            } else if (text.substr(at).starts_with("](")) {
                const bool angled = text.substr(at + 2).starts_with('<');
                const std::size_t start = at + (angled ? 3 : 2);
                at = text.find(angled ? '>' : ')', start);
                if (at == kEnd) throw InputError(line, "a link must end on the line it starts on");
                const std::string_view target = text.substr(start, at - start);
                if (!angled && contains(target, " "))
                    throw InputError(line, "a link with a space is written as [text](<a b>)");
                page().links.push_back(isImage
                                           ? Link{Link::Kind::Image, fileName(target, line), line}
                                           : parseLink(target, line));
            }
        }
    }

    std::string_view rest_;
    int line_ = 0, headLine_ = 1;
    bool hasSetup_ = false, firstPageHasSetup_ = false;
    Script script_;
};

}  // namespace

Script parseLesson(std::string text) {
    if (text.size() <= kMaxLessonBytes) text = cleanText(std::move(text));
    if (text.size() > kMaxLessonBytes) throw InputError(1, "the lesson is over the limit of 1 MiB");
    return LessonParser(text).parse();
}

Link parseLink(std::string_view destination, int line) {
    using enum Link::Kind;
    const std::size_t colon = destination.find(':');
    const std::string_view scheme = destination.substr(0, colon);
    const std::string target(destination.substr(std::min(scheme.size() + 1, destination.size())));
    const auto oneOf = [&](Link::Kind kind, const auto& choices) {
        if (std::ranges::count(choices, target) == 0)
            throw InputError(line,
                             fmt::format("there is no link {}; after {}: comes one of {}",
                                         inQuotes(destination), scheme, joined(choices, ", ")));
        return Link{kind, target, line};
    };
    if (scheme == "do") return oneOf(Do, kVerbs);
    if (scheme == "color") return oneOf(Color, kColorings);
    if (scheme == "panel") return oneOf(Panel, kPanels);
    if (!target.empty()) {
        if (scheme == "node") return {Node, target, line};
        if (scheme == "why") return {Why, target, line};
        if (scheme == "code") return {Code, target, line};
        if (scheme == "https" || scheme == "http") return {Web, std::string(destination), line};
    }
    throw InputError(line, inQuotes(destination) +
                               " is no link; one starts with node:, why:, code:, do:, panel:, "
                               "color: or https:");
}

}  // namespace fxlens::learn
