#include "core/readers/text/LogLine.h"

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxLauncherBytes = 120;

/// In `shape`, 0 stands for any digit.
bool startsLike(std::string_view text, std::string_view shape) {
    return text.size() >= shape.size() &&
           std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char found) {
               return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
           });
}

/// Removes and returns the text up to `end`, and removes that too.
std::string_view takeUntil(std::string_view& text, char end) {
    const std::string_view taken = text.substr(0, text.find(end));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

/// What is inside the brackets that `text` starts with, or nothing.
std::string_view leadingTag(std::string_view text, char open, char close) {
    const auto end = text.starts_with(open) ? text.substr(0, kMaxLauncherBytes).find(close) : npos;
    return end == npos ? std::string_view() : text.substr(1, end - 1);
}

std::string_view digitsAt(std::string_view text, std::size_t at) {
    text.remove_prefix(std::min(at, text.size()));
    return text.substr(0, text.find_first_not_of(kDigits));
}

/// The length of one launcher's prefix, or 0.
std::size_t launcherPrefix(std::string_view text, std::string_view& rank) {
    const auto through = [&](std::size_t length, std::string_view gap) {
        return length + (text.substr(length).starts_with(gap) ? gap.size() : 0);
    };
    if (const auto tag = leadingTag(text, '[', ']');
        tag.starts_with("rank") || tag.starts_with("default")) {
        rank = digitsAt(tag, tag.find_first_of(kDigits));
        return through(tag.size() + 2, ":");
    }
    if (const auto tag = leadingTag(text, '(', ')'); contains(tag, " pid=")) {
        if (const auto at = tag.find("rank="); at != npos) rank = digitsAt(tag, at + 5);
        return through(tag.size() + 2, " ");
    }
    return 0;
}

/// srun --label pads the task's number on the left.
std::string_view taskOf(std::string_view text) {
    const std::size_t start = text.substr(0, 4).find_first_not_of(' ');
    const std::string_view task = digitsAt(text, start);
    return !task.empty() && text.substr(start + task.size()).starts_with(": ") ? task
                                                                               : std::string_view();
}

/// Where "V1225 05:42:27" starts.
std::size_t findStamp(std::string_view text) {
    const std::string_view front = text.substr(0, kMaxLauncherBytes);
    for (auto colon = front.find(':', 8); colon != npos; colon = front.find(':', colon + 1))
        if (startsLike(text.substr(colon - 7), "0000 00:00:00") &&
            std::string_view("VIWEC").find(text[colon - 8]) != npos)
            return colon - 8;
    return npos;
}

void readTags(LogLine& line) {
    while (true) {
        line.text = withoutPrefix(line.text, " ");
        const std::string_view tag = leadingTag(line.text, '[', ']');
        if (tag.starts_with("__")) {
            line.artifact = tag.substr(2);
        } else if (!tag.empty() && tag.find_first_not_of("0123456789/_!-") == npos) {
            line.attempt = tag;
            line.compileId = takeUntil(line.attempt, '_');
        } else {
            return;
        }
        line.text.remove_prefix(tag.size() + 2);
    }
}

}  // namespace

LogLine splitLogLine(std::string_view line) {
    LogLine result{.text = line};
    while (const std::size_t length = launcherPrefix(result.text, result.rank))
        result.text.remove_prefix(length);
    result.launcher = trimmed(line.substr(0, line.size() - result.text.size()));

    const std::size_t stamp = findStamp(result.text);
    const std::size_t end = stamp == npos ? npos : result.text.find(']', stamp);
    const std::string_view task = taskOf(result.text);
    if (end == npos) {
        result.task = task;
        return result;
    }
    if (!task.empty()) result.rank = task;
    if (const auto tag = result.text.substr(0, stamp).find("[rank"); tag != npos)
        result.rank = digitsAt(result.text, tag + 5);
    std::string_view fields = result.text.substr(stamp, end - stamp);
    takeUntil(fields, ' ');
    takeUntil(fields, ' ');
    fields = trimmed(fields);
    result.process = takeUntil(fields, ' ');
    result.source = fields;
    result.text.remove_prefix(end + 1);
    readTags(result);
    return result;
}

}  // namespace fxlens
