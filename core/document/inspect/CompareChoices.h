#pragma once

#include <array>

#include "core/document/Document.h"
#include "core/recording/compare/FileDiff.h"

namespace fxlens {

/// Something in a document that can be compared. It holds until a file is opened or closed.
struct CompareChoice {
    enum class Kind : std::uint8_t { WholeFile, GraphAtStart, GraphNow };

    std::string title;
    Kind kind = Kind::WholeFile;
    std::size_t file = 0, entry = 0;
};

struct GraphPlace {
    std::weak_ptr<OpenGraph> graph;
    StepId state = StepId::Start;
};

std::vector<CompareChoice> compareChoicesOf(const Document& document);

/// The last two files; or with one file, the shown graph at its start and now.
std::array<std::size_t, 2> likeliestPair(const Document& document,
                                         const std::vector<CompareChoice>& choices);

/// Sets `places` to where each of its parts is in the document.
Comparand comparandOf(const Document& document, const CompareChoice& choice,
                      std::vector<GraphPlace>& places);

}  // namespace fxlens
