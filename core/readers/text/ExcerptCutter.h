#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/readers/text/Excerpt.h"

namespace fxlens {

/// Finds where graphs start and end among the lines of one writer. It parses nothing.
class ExcerptCutter {
public:
    explicit ExcerptCutter(std::function<void(Excerpt)> found) : found_(std::move(found)) {}

    void add(std::string_view line, int number);
    /// Ends the graph under way, if any.
    void finish();

    /// Whether the graph under way could end here, and did not go on after line `number`.
    bool wasCompleteBefore(int number) const { return excerpt_ && complete_ && lastLine_ < number; }
    /// Whether the next line is expected to go on with a graph whose start was seen.
    bool isInsideGraph() const;
    bool isInsideFragment() const { return excerpt_ && isFragment_ && !complete_; }
    /// Whether a `class` line waits for its `def`, or a listing for its first node.
    bool hasHeading() const {
        return !classLine_.empty() ||
               (excerpt_ && excerpt_->form == Excerpt::Form::Listing && !hasNodes_);
    }
    /// Of the graph under way; 0 if there is none.
    int firstLine() const { return excerpt_ ? excerpt_->line : 0; }
    std::size_t bytesHeld() const;

    /// Given to the next graph. The stage holds for that one only.
    LogPlace place;

private:
    /// Each of these says whether the line belongs to the graph under way.
    bool continues(std::string_view line, std::string_view text);
    bool continuesPython(std::string_view line, std::string_view text);
    bool continuesListing(std::string_view line, std::string_view text);
    bool continuesDot(std::string_view text);

    /// The `return` that a warning quotes is none of the graph's.
    bool isOwnReturn(std::string_view line, std::string_view text) const;
    void lookForSubgraph(std::string_view line, std::string_view text, int number);
    void lookForStart(std::string_view line, std::string_view text, int number);
    void start(Excerpt::Form form, int number);
    void append(std::string_view line, int number);

    std::function<void(Excerpt)> found_;
    std::optional<Excerpt> excerpt_;
    int lastLine_ = 0;
    /// A `class` line that waits for its `def forward`.
    std::string classLine_;
    int classNumber_ = 0;
    /// The lines of `print(module)` that wait for theirs, with their numbers.
    std::vector<std::pair<std::string, int>> moduleTree_;
    std::size_t indent_ = 0;  ///< Of the graph's first `def`: a log may put text before `class`.
    std::size_t bodyIndent_ = 0;  ///< Of the line before the stray ones.
    /// The comment before the first node of a fragment.
    std::string comment_;
    int commentNumber_ = 0;
    int openBrackets_ = 0, strayLines_ = 0, openDelegates_ = 0;
    bool complete_ = false, inString_ = false, isFragment_ = false, hasNodes_ = false;
};

}  // namespace fxlens
