#include "core/readers/text/ExcerptCutter.h"

#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/readers/text/LineKinds.h"
#include "core/readers/text/ReadableReader.h"

namespace fxlens {
namespace {

using Form = Excerpt::Form;

/// A function that this many lines of other text follow will not go on.
constexpr int kMaxStrayLines = 50;
/// This many may stand between a graph and its next subgraph.
constexpr int kMaxStrayLinesBetween = 8;
constexpr std::size_t kMaxSearchedBytes = 256 << 10;
constexpr std::size_t kMaxSubmodules = 100'000, kMaxSubmoduleBytes = 500;

/// What may stand between a graph, a `class` line and its `def`.
bool isFiller(std::string_view text) {
    return text.starts_with('#') || text.starts_with("torch.fx._symbolic_trace.");
}

bool isDotHeader(std::string_view text) {
    return withoutPrefix(text, "strict ").starts_with("digraph") && contains(text, "{");
}

bool isReproHeader(std::string_view text) {
    return text == "from torch.nn import *" || text.starts_with("class Repro(");
}

bool startsOtherForm(std::string_view text) {
    return text == "graph():" || isTableHeader(text) || isDotHeader(text) || isReproHeader(text);
}

bool startsFunction(std::string_view text) {
    return text.starts_with("def ") ||
           (text.ends_with("):") && !className(text).empty() && !text.starts_with('#'));
}

}  // namespace

void ExcerptCutter::add(std::string_view line, int number) {
    const std::string_view text = trimmed(line);
    // Blank lines come back as padding.
    if (text.empty()) return;
    if (excerpt_ && excerpt_->form == Form::Python && complete_ && openBrackets_ <= 0)
        return lookForSubgraph(line, text, number);
    if (excerpt_ && continues(line, text)) return append(line, number);
    finish();
    lookForStart(line, text, number);
}

void ExcerptCutter::lookForSubgraph(std::string_view line, std::string_view text, int number) {
    if (isFiller(text)) return;
    if (!classLine_.empty() && isForward(text)) {
        // After other output, or if the indents are lost, the name must tell: FX numbers subgraphs.
        const std::string name(className(trimmed(classLine_)));
        const bool numbered = name.back() >= '0' && name.back() <= '9';
        if (indentOf(line) > indent_
                ? strayLines_ == 0 || numbered
                : numbered && bodyIndent_ == indent_ && excerpt_->text.size() < kMaxSearchedBytes &&
                      contains(excerpt_->text, "= self." + name)) {
            append(std::exchange(classLine_, {}), classNumber_);
            complete_ = false;
            strayLines_ = 0;
            return append(line, number);
        }
    }
    if (!classLine_.empty() || text.starts_with("```") ||
        (className(text).empty() && ++strayLines_ > kMaxStrayLinesBetween))
        finish();
    lookForStart(line, text, number);
}

void ExcerptCutter::finish() {
    std::optional<Excerpt> excerpt = std::exchange(excerpt_, std::nullopt);
    if (excerpt && (excerpt->form != Form::Listing || hasNodes_) &&
        (excerpt->form != Form::Repro || contains(excerpt->text, "def forward(")))
        found_(std::move(*excerpt));
}

bool ExcerptCutter::isInsideGraph() const {
    return excerpt_ && (!complete_ || openBrackets_ > 0) && !isFragment_ && strayLines_ < 3 &&
           (excerpt_->form != Form::Listing || hasNodes_);
}

std::size_t ExcerptCutter::bytesHeld() const {
    return (excerpt_ ? excerpt_->text.size() : 0) + classLine_.size() +
           moduleTree_.size() * kMaxSubmoduleBytes;
}

bool ExcerptCutter::continues(std::string_view line, std::string_view text) {
    if (text.starts_with("```") || excerpt_->overLimit) return false;
    switch (excerpt_->form) {
        case Form::Python: return continuesPython(line, text);
        case Form::Listing: return continuesListing(line, text);
        case Form::Dot: return continuesDot(text);
        case Form::Repro:
            return indentOf(line) > indent_ || text.starts_with('#') || text.starts_with(')') ||
                   text.starts_with("def load_args(") ||
                   (text.starts_with("class ") && !contains(excerpt_->text, "class Repro("));
        case Form::Table: break;
    }
    if (complete_) return false;
    const bool isRow = isTableRow(text);
    complete_ = isRow && text.starts_with("output ");
    strayLines_ = isRow || text.starts_with("--") ? 0 : strayLines_ + 1;
    return strayLines_ <= kMaxStrayLinesBetween && !startsFunction(text) && !startsOtherForm(text);
}

bool ExcerptCutter::continuesPython(std::string_view line, std::string_view text) {
    if (startsFunction(text)) return false;
    if (!complete_ && isOwnReturn(line, text)) {
        complete_ = true;
        openBrackets_ = strayLines_ = 0;
    }
    if (complete_) {
        openBrackets_ += bracketBalance(text);
        return true;
    }
    const std::size_t indent = indentOf(line);
    const bool stray = (indent <= indent_ || (strayLines_ > 0 && indent < bodyIndent_)) &&
                       !contains(text, " = ") && !contains(text, ": \"") && !text.starts_with('#');
    if ((stray || isFragment_) &&
        (startsOtherForm(text) || isSubmodule(text) || isListedNode(text)))
        return false;
    strayLines_ = stray ? strayLines_ + 1 : 0;
    if (!stray && indent > indent_) bodyIndent_ = indent;
    return strayLines_ < kMaxStrayLines;
}

bool ExcerptCutter::continuesListing(std::string_view line, std::string_view text) {
    if (complete_ && openBrackets_ <= 0) return false;
    if (unmarked(text).starts_with('%')) {
        hasNodes_ = true;
        strayLines_ = 0;
        bodyIndent_ = indentOf(line);
        return true;
    }
    if (!hasNodes_) return isGap(text);
    if (startsFunction(text) || startsOtherForm(text) || text.starts_with("graph(")) return false;
    if (text == kDelegateHeader) ++openDelegates_;
    if (!complete_ && isOwnReturn(line, text)) {
        complete_ = openDelegates_-- == 0;
        strayLines_ = 0;
        if (!complete_) return true;
    }
    if (complete_) openBrackets_ += bracketBalance(text);
    return complete_ || ++strayLines_ < kMaxStrayLines;
}

bool ExcerptCutter::isOwnReturn(std::string_view line, std::string_view text) const {
    if (text[0] == '-' || text[0] == '+') return isReturn(unmarked(text));
    if (!isReturn(text)) return false;
    const std::size_t indent = indentOf(line);
    return indent + 1 >= bodyIndent_ ||
           (strayLines_ == 0 && (indent > indent_ || excerpt_->form == Form::Listing));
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
    if (text.starts_with("# File: ")) {
        comment_ = line.substr(0, kMaxSubmoduleBytes);
        commentNumber_ = number;
    }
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
    } else if (isReproHeader(text)) {
        start(Form::Repro, number);
    } else if (text == "graph():" || isListedNode(unmarked(text))) {
        start(Form::Listing, number);
        hasNodes_ = text != "graph():";
        isFragment_ = hasNodes_;
    } else if (isPrintedNode(text)) {
        const bool commented = commentNumber_ > 0 && commentNumber_ == number - 1;
        start(Form::Python, commented ? commentNumber_ : number);
        if (commented) append(comment_, commentNumber_);
        isFragment_ = true;
    } else if (isTableHeader(text) || (text.ends_with('}') && isTableRow(text))) {
        start(Form::Table, number);
    } else if (isDotHeader(text)) {
        start(Form::Dot, number);
        continuesDot(text);
    } else {
        if (!className(text).empty()) classLine_ = line;
        classNumber_ = number;
        return;
    }
    indent_ = bodyIndent_ = indentOf(line);
    // A fragment's `def` would be further out than its nodes.
    if (isFragment_) indent_ -= std::min<std::size_t>(indent_, 4);
    append(line, number);
}

void ExcerptCutter::start(Form form, int number) {
    finish();
    excerpt_ = Excerpt{.form = form, .line = number, .place = place};
    place.stage.clear();
    lastLine_ = number - 1;
    openBrackets_ = strayLines_ = openDelegates_ = 0;
    complete_ = inString_ = isFragment_ = hasNodes_ = false;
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
