#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What a `lesson.md` says; docs/lessons.md has the format. Prose is Markdown.
namespace fxlens::learn {

constexpr std::size_t kMaxLessonBytes = std::size_t{1} << 20;

/// What the window shows while a page is open.
struct Setup {
    int line = 1;
    std::string graph, rules;  ///< Files in the lesson's folder. There may be no rules.
    std::string passes;        ///< As for `--pass`. They run before the rules.
    bool repeat = false;
};

struct Exercise {
    enum class Kind : std::uint8_t { Nodes, Number, Rules };

    /// What to tell a student who is wrong about this node, or gives this number.
    struct Note {
        int line = 1;
        std::string about, text;
    };

    Kind kind = Kind::Nodes;
    int line = 1;  ///< Of `answer`.
    std::string question;
    std::string answer;     ///< An expression about the graph, or the file of the solution.
    double tolerance = 0;   ///< Of a number, as a fraction of it.
    bool anySites = false;  ///< Rules may fire at other nodes than the solution's.
    /// Graph files that a student does not see. Rules must be right on them too.
    std::vector<std::string> hiddenGraphs;
    std::vector<std::string> hints;
    std::vector<Note> notes;
    std::string afterword;
};

struct Link {
    enum class Kind : std::uint8_t { Node, Why, Code, Do, Panel, Color, Web, Image };

    Kind kind = Kind::Node;
    std::string target;
    int line = 1;
};

/// The targets of `do:`, `color:` and `panel:`. The window knows its commands and panels by these
/// names.
constexpr auto kVerbs = std::to_array<std::string_view>(
    {"step", "skip", "back", "continue", "restart", "first-wrong", "profile"});
constexpr auto kColorings =
    std::to_array<std::string_view>({"family", "flops", "bytes", "dtype", "storage", "error"});
constexpr auto kPanels = std::to_array<std::string_view>(
    {"Node", "Code", "Match", "Rules", "Near misses", "Attempt", "Pipeline", "Timeline", "Verifier",
     "Problems", "Profile", "Kernels"});

struct Page {
    std::string title;
    std::string text;
    std::size_t setup = 0;
    std::optional<Exercise> exercise;
    std::vector<Link> links;  ///< Those of its exercise too.
};

struct Script {
    std::string title, summary;
    std::vector<Setup> setups;
    std::vector<Page> pages;  ///< Never empty.
};

/// Reads no other file. Throws InputError.
Script parseLesson(std::string text);

/// From "node:mm". Throws InputError for that line.
Link parseLink(std::string_view destination, int line = 1);

}  // namespace fxlens::learn
