#pragma once

#include <array>
#include <map>

#include "core/readers/text/Escapes.h"
#include "core/readers/text/ExcerptCutter.h"
#include "core/readers/text/LogLine.h"
#include "core/readers/text/Margin.h"

namespace fxlens {

/// Finds the graphs in any text, line by line: a dump, a bug report, the output of TORCH_LOGS or a
/// TORCH_TRACE log. The lines of several processes may be mixed.
class LogScanner {
public:
    struct Listener {
        std::function<void(Excerpt)> graph;
        /// That compilation took its result from PyTorch's cache.
        std::function<void(const LogPlace&)> cacheHit;
    };

    explicit LogScanner(Listener listener) : listener_(std::move(listener)) {}
    LogScanner(const LogScanner&) = delete;
    LogScanner& operator=(const LogScanner&) = delete;

    void add(std::string_view line, int number);
    void finish();

private:
    struct Writer {
        ExcerptCutter cutter;
        std::string source;  ///< A change of it starts another record.
        Margin margin;
        /// Of each process that writes with this margin. The first is this writer itself.
        std::vector<std::string> signatures;
        std::size_t latest = 0;  ///< Which of them wrote last.
    };
    /// What follows a line of a trace, indented by a tab.
    enum class Payload : std::uint8_t { None, Read, Skipped };

    void addPlain(std::string_view line, int number);
    bool addQuoted(std::string_view line, int number, const LogLine& parts);
    Writer& writerOf(const LogLine& line, std::size_t signature = 0);
    /// Takes the margin off the line's text, and learns a new one where a graph starts.
    Writer& writerBehindMargin(LogLine& line);
    void feed(ExcerptCutter& cutter, std::string_view line, int number);
    void startTraceRecord(const LogLine& line);
    void noteProcess(std::string_view process, LogPlace& place);
    void readTitle(std::string_view text, ExcerptCutter& cutter) const;
    void found(Excerpt excerpt);

    Listener listener_;
    std::map<std::string, Writer, std::less<>> writers_;
    std::map<std::string, std::string> firstProcesses_;  ///< Of each rank.
    std::string key_;
    std::size_t bytesSinceCount_ = 0;
    /// A notebook's string may hold the repr() of another.
    std::array<QuotedText, 3> quoted_;
    std::size_t quoteDepth_ = 0;
    Payload payload_ = Payload::None;
};

/// "After post-grad" for "AFTER POST GRAD" and "inductor_post_grad_graph".
std::string stageNamed(std::string_view title);

}  // namespace fxlens
