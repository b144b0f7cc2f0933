#include "core/readers/text/ExcerptCutter.h"

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/readers/text/ReadableReader.h"

namespace fxlens {
namespace {

using Form = Excerpt::Form;

/// A function that this many lines of other text follow will not go on.
constexpr int kMaxStrayLines = 50;
constexpr std::size_t kMaxSubmodules = 100'000, kMaxSubmoduleBytes = 500;

std::size_t indentOf(std::string_view line, std::string_view text) {
    return static_cast<std::size_t>(text.data() - line.data());
}

int bracketBalance(std::string_view text) {
    int balance = 0;
    for (const char c : text)
        balance += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    return balance;
}

bool isReturn(std::string_view text) {
    return text.starts_with("return ") || text.starts_with("return(") || text == "return";
}

/// What may stand between a graph, a `class` line and its `def`.
bool isFiller(std::string_view text) {
    return text.starts_with('#') || text.starts_with("torch.fx._symbolic_trace.");
}

bool isListedNode(std::string_view text) {
    return text.starts_with('%') && contains(text, "users=") && contains(text, "[target=");
}

bool isTableHeader(std::string_view text) {
    return text.starts_with("opcode ") && text.ends_with(" kwargs") && contains(text, " target ");
}

bool isDotHeader(std::string_view text) {
    return withoutPrefix(text, "strict ").starts_with("digraph") && contains(text, "{");
}

}  // namespace

void ExcerptCutter::add(std::string_view line, int number) {
    const std::string_view text = trimmed(line);
    // Blank lines come back as padding.
    if (text.empty()) return;
    if (excerpt_ && excerpt_->form == Form::Python && complete_ && openBrackets_ <= 0) {
        if (isFiller(text)) return;
        const bool subgraph =
            !classLine_.empty() && isForward(text) && indentOf(line, text) > indent_;
        if (subgraph) {
            append(std::exchange(classLine_, {}), classNumber_);
            complete_ = false;
            return append(line, number);
        }
        if (!classLine_.empty() || className(text).empty()) finish();
    } else if (excerpt_) {
        if (continues(line, text)) return append(line, number);
        finish();
    }
    lookForStart(line, text, number);
}

void ExcerptCutter::finish() {
    std::optional<Excerpt> excerpt = std::exchange(excerpt_, std::nullopt);
    if (excerpt && (excerpt->form != Form::Repro || contains(excerpt->text, "def forward(")))
        found_(std::move(*excerpt));
}

std::size_t ExcerptCutter::bytesHeld() const {
    return (excerpt_ ? excerpt_->text.size() : 0) + classLine_.size() +
           moduleTree_.size() * kMaxSubmoduleBytes;
}

bool ExcerptCutter::continues(std::string_view line, std::string_view text) {
    if (text.starts_with("```") || excerpt_->overLimit) return false;
    switch (excerpt_->form) {
        case Form::Python: return continuesPython(line, text);
        case Form::Listing: return continuesListing(text);
        case Form::Dot: return continuesDot(text);
        case Form::Repro:
            return indentOf(line, text) > indent_ || text.starts_with('#') ||
                   text.starts_with(')') || text.starts_with("def load_args(") ||
                   (text.starts_with("class ") && !contains(excerpt_->text, "class Repro("));
        case Form::Table: break;
    }
    if (complete_) return false;
    complete_ = text.starts_with("output ");
    return complete_ || text.starts_with("--") || text.starts_with("placeholder ") ||
           text.starts_with("get_attr ") || text.starts_with("call_");
}

bool ExcerptCutter::continuesPython(std::string_view line, std::string_view text) {
    if (text.starts_with("def ") ||
        (text.ends_with("):") && !className(text).empty() && !text.starts_with('#')))
        return false;
    if (!complete_ && isReturn(text)) {
        complete_ = true;
        openBrackets_ = 0;
    }
    if (complete_) openBrackets_ += bracketBalance(text);
    const bool stray = indentOf(line, text) <= indent_ && !contains(text, " = ");
    strayLines_ = stray ? strayLines_ + 1 : 0;
    return strayLines_ < kMaxStrayLines;
}

bool ExcerptCutter::continuesListing(std::string_view text) {
    if (complete_ || text.starts_with("graph(")) return false;
    complete_ = isReturn(text);
    strayLines_ = text.starts_with('%') ? 0 : strayLines_ + 1;
    return strayLines_ < kMaxStrayLines;
}

bool ExcerptCutter::continuesDot(std::string_view text) {
    if (complete_) return false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\\')
            ++i;
        else if (text[i] == '"')
            inString_ = !inString_;
        else if (!inString_)
            openBrackets_ += (text[i] == '{') - (text[i] == '}');
    }
    complete_ = openBrackets_ <= 0;
    return true;
}

void ExcerptCutter::lookForStart(std::string_view line, std::string_view text, int number) {
    if (isFiller(text)) return;
    const std::string heading = std::exchange(classLine_, {});
    if (isSubmodule(text) && moduleTree_.size() < kMaxSubmodules)
        moduleTree_.emplace_back(line.substr(0, kMaxSubmoduleBytes), number);
    if (isSubmodule(text) || text == ")") return;
    const auto tree = std::exchange(moduleTree_, {});
    if (isForward(text)) {
        start(Form::Python, !tree.empty()     ? tree[0].second
                            : heading.empty() ? number
                                              : classNumber_);
        for (const auto& [submodule, itsNumber] : tree) append(submodule, itsNumber);
        if (!heading.empty()) append(heading, classNumber_);
    } else if (text == "from torch.nn import *" || text.starts_with("class Repro(")) {
        start(Form::Repro, number);
    } else if (isListedNode(text)) {
        start(Form::Listing, number);
    } else if (isTableHeader(text)) {
        start(Form::Table, number);
    } else if (isDotHeader(text)) {
        start(Form::Dot, number);
        continuesDot(text);
    } else {
        if (!className(text).empty()) classLine_ = line;
        classNumber_ = number;
        return;
    }
    indent_ = indentOf(line, text);
    append(line, number);
}

void ExcerptCutter::start(Form form, int number) {
    finish();
    excerpt_ = Excerpt{.form = form, .line = number, .place = place};
    place.stage.clear();
    lastLine_ = number - 1;
    openBrackets_ = strayLines_ = 0;
    complete_ = inString_ = false;
}

void ExcerptCutter::append(std::string_view line, int number) {
    const auto skipped = static_cast<std::size_t>(std::max(number - lastLine_ - 1, 0));
    lastLine_ = number;
    if (excerpt_->text.size() + skipped + line.size() > kMaxExcerptBytes)
        excerpt_->overLimit = true;
    else
        excerpt_->text.append(skipped, '\n').append(line).push_back('\n');
}

}  // namespace fxlens
