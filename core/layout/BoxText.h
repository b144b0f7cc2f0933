#pragma once

#include "core/ir/Graph.h"
#include "core/layout/Drawing.h"

/// What boxes say, and how much room that takes.
namespace fxlens {

/// "view", "getitem 0", "mylib.scale"
std::string operatorTitle(const Graph& graph, const Call& call);
/// The end of a long name; Dynamo's name for a parameter becomes "q_proj.weight".
std::string shortName(std::string_view name);
/// "q_proj.weight" for `primals_14`. Empty if that is not known, or if the name says as much.
std::string parameterLabel(const Node& node);

/// An operation is titled with its name if that is its operator with a number, as most are.
Drawing::Text textOf(const Graph& graph, const std::string& name, const Call& call,
                     const Value& value);

/// "view" of "view_12".
std::string_view withoutNumber(std::string_view name);

/// Measures a name as if it ended in the longest number, so that equal layers get equal boxes.
class Ruler {
public:
    explicit Ruler(std::size_t nodes) : digits_(std::to_string(nodes / 4).size()) {}

    double nameWidth(std::string_view name, double charWidth) const;
    static double width(std::string_view text, double charWidth);
    /// With padding, and even.
    static double boxWidth(double textWidth);

private:
    std::size_t digits_;
};

}  // namespace fxlens
