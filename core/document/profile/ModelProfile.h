#pragma once

#include "core/document/OpenGraph.h"
#include "core/document/profile/ModelGemms.h"

namespace fxlens {

/// Equal products of a model. The times are in microseconds, of all of them together.
struct ProfileRow {
    std::vector<NodeId> nodes;
    std::string layer;  ///< "layers.*.mlp.up_proj", or else the first node's name.
    std::string sizes;  ///< "4096×14336×4096", after the batch if there is one.
    std::optional<double> now, fused;
    std::optional<double> share;  ///< From 0 to 1; `ModelProfile::summary` says of what.
    std::string footnote;         ///< A mark on `now`, which the summary explains.
    std::string source;           ///< A sentence on where `now` comes from.
    std::string why;              ///< Why no more is fused, or why it has no time.

    std::optional<double> saved() const {
        return now && fused ? std::optional(*now - *fused) : std::nullopt;
    }
};

struct ModelProfile {
    std::vector<ProfileRow> rows;  ///< The longest first; those without a time in program order.
    /// Of the regions that win, and of those that these need. Empty if none was timed.
    std::optional<double> savedMicroseconds;
    std::string summary;  ///< Sentences on that, and on what it does not cover.
};

ModelProfile modelProfileOf(const ModelGemms& model, const OpenGraph& open);

}  // namespace fxlens
