#include "core/report/Report.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/Strings.h"
#include "core/report/Markup.h"

namespace fxlens::embedded {
std::string_view reportStyle();
std::string_view reportScript();
}  // namespace fxlens::embedded

namespace fxlens::report {
namespace {

constexpr std::size_t kMostNameBytes = 120, kMostCodeBytes = 400, kMostProseBytes = 2000;

std::string name(std::string_view text) { return asMarkup(abbreviated(text, kMostNameBytes)); }

/// Nothing for an empty text.
std::string paragraph(std::string_view text, std::string_view classes = "") {
    if (text.empty()) return {};
    return fmt::format(R"(<p class="{}">{}</p>)", classes,
                       asMarkup(abbreviated(text, kMostProseBytes)));
}

/// The class of a verdict: "wrong", "doubtful" or "fine".
std::string_view weightOf(const Verdict& verdict) {
    if (verdict.fails() && !verdict.byDesign) return "wrong";
    return verdict.kind > Verdict::Kind::Rounding ? "doubtful" : "fine";
}

std::string badgeOf(const Slide& slide) {
    const Verdict& verdict = slide.verdict;
    std::string words(slide.cause.skipped ? "skipped"
                      : verdict.byDesign  ? "by design"
                                          : nameOf(verdict.kind));
    std::ranges::replace(words, '_', ' ');
    return fmt::format(R"(<span class="badge {}">{}</span>)", weightOf(verdict), words);
}

std::string headingOf(const Slide& slide) {
    const Name what = slide.cause.rule.empty() ? slide.cause.pass : slide.cause.rule;
    return name(what.text()) + (slide.anchor.empty() ? "" : " at " + name(slide.anchor));
}

std::string passOf(const Cause& cause) {
    return (cause.stage.empty() ? "" : name(cause.stage.text()) + " › ") + name(cause.pass.text());
}

class PageWriter {
public:
    PageWriter(std::string title, const std::vector<Chapter>& chapters)
        : title_(std::move(title)), chapters_(chapters) {}

    std::string write() && {
        for (const Chapter& chapter : chapters_) {
            writeOverview(chapter);
            for (const Slide& slide : chapter.slides) writeSlide(chapter, slide);
        }
        return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>Steps in {0}</title>
<style>{1}</style></head><body>
<header><b>{0}</b>
<button id="previous" title="Left arrow, or P">‹ Previous</button>
<button id="next" title="Right arrow, or N">Next ›</button>
<button id="suspect" title="W">Next wrong step</button></header>
<nav>{2}</nav>
<main>{3}</main>
<script>{4}</script></body></html>
)",
                           name(title_), embedded::reportStyle(), contents_, slides_,
                           embedded::reportScript());
    }

private:
    std::string idOf(const Chapter& chapter) const {
        return fmt::format("run-{}", &chapter - chapters_.data() + 1);
    }

    std::string idOf(const Chapter& chapter, const Slide& slide) const {
        return fmt::format("{}step-{}", chapters_.size() > 1 ? idOf(chapter) + "-" : "",
                           slide.number);
    }

    /// A row for each run of steps of one pass.
    std::string passTableOf(const Chapter& chapter) const {
        std::string rows;
        const std::vector<Slide>& slides = chapter.slides;
        for (auto first = slides.begin(); first != slides.end();) {
            const auto end = std::find_if(first, slides.end(), [&](const Slide& slide) {
                return passOf(slide.cause) != passOf(first->cause);
            });
            const auto worst = std::max_element(first, end, [](const Slide& a, const Slide& b) {
                return a.verdict.kind < b.verdict.kind;
            });
            rows += fmt::format(R"(<tr><td><a href="#{}">{}</a><td>{}<td><a href="#{}">{}</a>)",
                                idOf(chapter, *first), passOf(first->cause), end - first,
                                idOf(chapter, *worst), badgeOf(*worst));
            first = end;
        }
        return "<table><tr><th>Pass<th>Steps<th>Worst verdict" + rows + "</table>";
    }

    void writeOverview(const Chapter& chapter) {
        std::vector<Verdict> verdicts;
        std::ranges::transform(chapter.slides, std::back_inserter(verdicts), &Slide::verdict);
        std::string summary = fmt::format("{} The graph goes from {} to {}.", tallyOf(verdicts),
                                          chapter.nodesBefore, counted(chapter.nodesAfter, "node"));
        if (chapter.idle > 0)
            summary +=
                fmt::format(" Left out: {} that changed nothing.", counted(chapter.idle, "firing"));
        contents_ +=
            fmt::format(R"(<a class="graph" href="#{}">{}</a>)", idOf(chapter), name(chapter.name));
        pass_.clear();
        slides_ += fmt::format(R"(<section id="{}"><h1>{}</h1>{})", idOf(chapter),
                               name(chapter.name), paragraph(summary));
        if (const auto first = firstWrong(verdicts)) {
            const Slide& slide = chapter.slides[*first];
            slides_ += fmt::format(
                R"(<p class="verdict wrong">The first wrong one is <a href="#{}">step {}, {}</a>.</p>)",
                idOf(chapter, slide), slide.number, headingOf(slide));
        }
        slides_ += passTableOf(chapter);
        slides_ += paragraph(
            "The left and right arrows go through the steps, W to the next wrong one, and Home "
            "back here. fxlens judged each step by evaluating what it changed on random inputs.",
            "faint");
        slides_ += R"(<div class="figures">)" + chapter.overview + "</div></section>\n";
    }

    void writeSlide(const Chapter& chapter, const Slide& slide) {
        const Cause& cause = slide.cause;
        const std::string id = idOf(chapter, slide), pass = passOf(cause);
        const std::string_view weight = weightOf(slide.verdict);
        if (std::exchange(pass_, pass) != pass) contents_ += "<p>" + pass + "</p>";
        contents_ +=
            fmt::format(R"(<a href="#{}"><i>{}</i><span>{}</span>{}</a>)", id, slide.number,
                        headingOf(slide), weight == "fine" && !cause.skipped ? "" : badgeOf(slide));
        slides_ += fmt::format(
            R"(<section id="{}" class="step {}"><p class="faint">Step {} · {} · {} added, {} removed, {} changed</p><h1>{}</h1>)",
            id, weight, slide.number, pass, slide.added, slide.removed, slide.changed,
            headingOf(slide));
        slides_ += paragraph(cause.reason);
        slides_ += fmt::format(R"(<p class="verdict {}">{} {}</p>)", weight, badgeOf(slide),
                               asMarkup(abbreviated(slide.verdict.message, kMostProseBytes)));
        slides_ += R"(<div class="figures">)" + slide.figures + "</div>";
        slides_ += paragraph(slide.omission, "faint");
        writeCode(slide.code);
        if (!slide.modelLine.empty()) slides_ += paragraph("Model: " + slide.modelLine, "faint");
        if (!cause.source.empty())
            slides_ += paragraph("Pass: " + fileNameIn(cause.source.text()), "faint");
        slides_ += "</section>\n";
    }

    void writeCode(const std::vector<DiffLine>& lines) {
        if (lines.empty()) return;
        slides_ += "<pre>";
        for (const DiffLine& line : lines)
            slides_ += fmt::format("<{0}>{1} {2}</{0}>", line.added ? "ins" : "del",
                                   line.added ? "+" : "−",
                                   asMarkup(abbreviated(line.code, kMostCodeBytes)));
        slides_ += "</pre>";
    }

    std::string title_;
    const std::vector<Chapter>& chapters_;
    std::string contents_, slides_;
    std::string pass_;  ///< Of the last entry of the contents.
};

}  // namespace

std::vector<Run> runsOf(const OpenFile& file) {
    std::vector<Run> runs;
    for (std::size_t at = 0; at < file.graphs.size(); ++at) {
        if (!file.graphs[at]) continue;
        const Stepper& stepper = file.graphs[at]->stepper();
        if (stepper.history().size() == 1) continue;
        const std::string& graph = file.entries[at].name;
        runs.emplace_back(file.graphs.size() > 1 ? fmt::format("Graph {}: {}", at, graph) : graph,
                          stepper.history(), stepper.hints());
    }
    return runs;
}

std::string htmlOf(const std::string& path, const std::vector<Run>& runs, StepRange range,
                   const Command& layoutWorker, const Progress& progress) {
    std::size_t total = 0, done = 0, room = kMostDetailedSlides;
    for (const Run& run : runs) total += run.steps.size();
    std::vector<Chapter> chapters;
    for (const Run& run : runs) {
        const auto share = [&](double fraction) {
            const auto steps = static_cast<double>(run.steps.size());
            progress.report(done + static_cast<std::size_t>(fraction * steps), total);
        };
        chapters.push_back(chapterOf(run, range, layoutWorker, room, {progress.stop, share}));
        if (chapters.back().slides.empty()) chapters.pop_back();
        done += run.steps.size();
    }
    if (chapters.empty())
        throw std::invalid_argument("no step changes a graph, so none is exported");
    return PageWriter(std::filesystem::path(path).filename(), chapters).write();
}

}  // namespace fxlens::report
