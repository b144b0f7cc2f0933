#include "core/ir/print/Comment.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/Origin.h"
#include "core/ir/print/SourceLine.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

constexpr std::string_view kNoSource = "No stacktrace found for following nodes";
constexpr std::string_view kCustom = "custom.";
constexpr std::size_t kLongestAnnotation = 2000;

bool takePrefix(std::string_view& text, std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    if (found) text.remove_prefix(prefix.size());
    return found;
}

std::string_view takeUpTo(std::string_view& text, std::size_t end) {
    const std::string_view taken = text.substr(0, end);
    text = trimmed(text.substr(taken.size()));
    return taken;
}

std::size_t endOfAnnotation(std::string_view text) {
    std::size_t end = text.size();
    for (const char* next :
         {"} ac_graph_id: ", "} recompute: ", "} File: ", "} Backward ", "} No "})
        if (contains(text, next)) end = std::min(end, text.find(next) + 1);
    return end;
}

/// False, with no tag set, unless the text is a small dict with plain keys.
bool readAnnotation(std::string_view text, Origin& origin) {
    if (text.size() > kLongestAnnotation) return false;
    try {
        const Expr dict = Parser(text, 1).expressionLine();
        Origin tagged;
        for (std::size_t i = 0; dict.kind == Expr::Kind::Dict && i < dict.children.size(); i += 2) {
            if (dict.children[i].kind != Expr::Kind::String) return false;
            const std::string key = stringValue(dict.children[i]);
            if (key.find_first_of("\t\n") != std::string::npos) return false;
            setTag(tagged, std::string(kCustom) + key, dict.children.at(i + 1).source);
        }
        origin.tags = tagged.tags;
        return !origin.tags.empty();
    } catch (const InputError&) {
        return false;
    }
}

}  // namespace

Origin originOfComment(std::string_view text) {
    Origin origin;
    if (std::string_view rest = text; takePrefix(rest, "Annotation: ") &&
                                      readAnnotation(takeUpTo(rest, endOfAnnotation(rest)), origin))
        text = rest;
    const bool numbered = takePrefix(text, "ac_graph_id: ");
    if (numbered) setTag(origin, "ac_graph_id", takeUpTo(text, text.find(' ')));
    if (takePrefix(text, numbered ? "- " : "recompute: "))
        setTag(origin, "recompute", takeUpTo(text, text.find(' ')));
    origin.comment = text;
    if (const auto source = sourceLineOf(text); source && source->backward)
        origin.phase = Phase::Backward;
    return origin;
}

std::string commentOf(const Origin& origin) {
    std::string text;
    for (const auto& [key, value] : tagsOf(origin))
        if (key.starts_with(kCustom))
            text += fmt::format("{}{}: {}", text.empty() ? "Annotation: {" : ", ",
                                pythonRepr(key.substr(kCustom.size())), value);
    if (!text.empty()) text += "} ";
    const std::string_view number = tagOf(origin, "ac_graph_id");
    const std::string_view recompute = tagOf(origin, "recompute");
    if (!number.empty()) text += fmt::format("ac_graph_id: {} ", number);
    if (!recompute.empty())
        text += fmt::format("{} {} ", number.empty() ? "recompute:" : "-", recompute);
    return text.append(origin.comment.empty() ? kNoSource : origin.comment.text());
}

}  // namespace fxlens
