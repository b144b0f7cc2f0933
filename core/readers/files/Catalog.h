#pragma once

#include <deque>
#include <future>
#include <map>
#include <set>

#include "core/base/Name.h"
#include "core/ir/MemoryBudget.h"
#include "core/readers/files/GraphFile.h"
#include "core/readers/text/Excerpt.h"

namespace fxlens {

/// A file that was opened, or one inside a folder or an archive.
struct InputFile {
    std::string name;
    GroupPath group;
    int depth = 0;          ///< How many folders and archives were opened on the way to it.
    bool seekable = false;  ///< `name` is a path that gives the same bytes again.
};

/// Which graphs a caller will take. The others are listed, but cost no memory.
struct Wanted {
    std::optional<std::size_t> only;
    bool wholeList = true;  ///< Else a long log is read only as far as that graph.
};

/// Makes a GraphFile of what is found, in that order. Each graph is parsed, so that its size and
/// its faults are known at once. Past the first few, that happens on several threads, and only the
/// packed text is kept.
class Catalog {
public:
    /// Ends the reading early: the wanted graph is there.
    struct Enough {};
    /// Ends the reading, where an InputError would only end that of one file in a folder.
    struct OverLimit {
        std::string cause;
        int line = 1;
    };

    Catalog(const Wanted& wanted, const Progress& progress)
        : wanted_(wanted), progress_(progress) {}

    void addExcerpt(const InputFile& input, Excerpt excerpt);
    /// A graph that was read elsewhere, from `source`.
    void addGraph(const InputFile& input, const Excerpt& source, Graph graph,
                  std::string caveat = {});
    void addEntry(GraphEntry entry);
    void addProblem(const InputFile& input, const LogPlace& place, const InputError& error);
    void addCacheHit(const InputFile& input, const LogPlace& place);

    /// Waits for the graphs that are being parsed.
    GraphFile& file();
    /// After Enough: without those graphs.
    GraphFile& fileSoFar() { return file_; }

private:
    struct Parsed {
        GraphEntry entry;
        std::size_t packedBytes = 0;
    };
    struct Parsing {
        InputFile input;
        std::shared_ptr<const Excerpt> excerpt;
        std::future<Parsed> parsed;
    };
    struct Attempt {
        int number = 0;
        std::vector<std::size_t> entries;
    };

    void finishOldest();
    void countMemory(const InputFile& input, int line, std::size_t packedBytes);
    void append(GraphEntry entry, int attempt);
    void appendProblem(const InputFile& input, const LogPlace& place, const InputError& error);
    bool isLong() const;

    Wanted wanted_;
    const Progress& progress_;
    GraphFile file_;
    std::size_t nodes_ = 0, bytesBeingParsed_ = 0;
    std::map<GroupPath, Attempt> attempts_;
    std::set<GroupPath> cacheHits_;
    MemoryBudget memory_;
    std::size_t bytesOfNames_ = bytesOfAllNames();
    std::deque<Parsing> parsing_;
};

}  // namespace fxlens
