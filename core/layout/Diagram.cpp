#include "core/layout/Diagram.h"

#include <algorithm>
#include <set>

#include "core/base/Overloaded.h"
#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/layout/BoxText.h"
#include "core/layout/GroupTotals.h"
#include "core/layout/ModuleTree.h"
#include "core/ops/meta/Queries.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Kind = Box::Kind;

constexpr std::size_t kMaxUsersOfInlined = 4, kMaxInputsOfInliner = 8;
/// In a smaller graph, an input without a telling name is not taken for a parameter.
constexpr std::size_t kMinNodesToGuess = 32;
constexpr std::size_t kMaxInputsOnTop = 8, kSubsetToUnfold = 300, kSubsetToUngroup = 60;

enum class Fate : std::uint8_t { Absent, Drawn, Inlined, Merged, Hidden, FilteredOut };

bool holds(const std::vector<NodeId>& sorted, NodeId id) {
    return std::ranges::binary_search(sorted, id);
}

/// "mlp_up_weight" of export's "p_layers_3_mlp_up_weight", whose layer a frame names; or empty.
std::string_view afterLayerNumber(std::string_view name) {
    if (!name.starts_with("p_") && !name.starts_with("b_")) return {};
    std::string_view rest;
    for (std::size_t at = 0; (at = name.find('_', at + 1)) != std::string_view::npos;) {
        const std::size_t end = name.find('_', at + 1);
        if (end != std::string_view::npos && toInteger(name.substr(at + 1, end - at - 1)) &&
            contains(name.substr(end + 1), "_"))
            rest = name.substr(end + 1);
    }
    return rest;
}

class DiagramBuilder {
public:
    DiagramBuilder(const Graph& graph, const Metadata& metadata, const std::vector<NodeId>& program,
                   const Grouping& grouping, const View& view, const LastStep& last)
        : graph_(graph),
          metadata_(metadata),
          program_(program),
          grouping_(grouping),
          view_(view),
          change_(last.change),
          ruler_(grouping.nodeCount()),
          fates_(graph.idLimit()),
          boxOfGroup_(grouping.groups().size(), kNoBox),
          drawing_(diagram_.drawing) {
        drawing_.subgraph = view.subgraph;
        drawing_.boxOfNode.assign(graph.idLimit(), kNoBox);
        recallFormerNodes(last.restoring);
    }

    Diagram build() && {
        decideFates();
        decideWhatIsOpen();
        if (view_.folding.start == Folding::Start::Unfolded)
            drawing_.boxes.reserve(program_.size() * 3 / 2);
        for (const NodeId id : program_) {
            if (fate(id) != Fate::Drawn || waitsForUser(id)) continue;
            for (const NodeId input : graph_.inputs(id))
                if (fate(input) == Fate::Drawn && boxOf(input) == kNoBox && waitsForUser(input))
                    place(input);
            place(id);
        }
        for (const NodeId id : program_)
            if (fate(id) == Fate::Drawn && boxOf(id) == kNoBox) place(id);
        for (const NodeId id : program_) connectInputsOf(id);
        describeGroups(drawing_, graph_, metadata_, program_, ruler_);
        return std::move(diagram_);
    }

private:
    Fate& fate(NodeId id) { return fates_[indexOf(id)]; }
    std::uint32_t& boxOf(NodeId id) { return drawing_.boxOfNode[indexOf(id)]; }

    void recallFormerNodes(const Edits& restoring) {
        std::map<NodeId, Node> former;
        const auto nodeOf = [&](NodeId id) -> Node& {
            const auto known = former.find(id);
            return known != former.end() ? known->second : former[id] = graph_[id];
        };
        const Overloaded restore{
            [&](const edit::SetCall& edit) { nodeOf(edit.id).call = edit.call; },
            [&](const edit::SetName& edit) { nodeOf(edit.id).name = edit.name; },
            [&](const edit::SetStated& edit) { nodeOf(edit.id).stated = edit.value; },
            [&](const edit::SetInput& edit) {
                std::uint32_t mention = 0;
                nodeOf(edit.id).call.mapNodes(
                    [&](NodeId id) { return mention++ == edit.mention ? edit.input : id; });
            },
            [](const auto&) {}};
        for (const Edit& edit : restoring) std::visit(restore, edit);
        for (const auto& [id, node] : former) {
            drawing_.former[id] =
                textOf(graph_, node.name, node.call,
                       node.stated.isKnown() ? node.stated : shownValue(graph_, metadata_, id));
            std::set<NodeId>& inputs = formerInputs_[id];
            node.call.forEachNode([&](NodeId input) { inputs.insert(input); });
        }
    }

    void decideFates() {
        const std::vector<bool> passing = view_.filter.passing(graph_);
        std::set<NodeId> kept(view_.kept.begin(), view_.kept.end());
        kept.insert(view_.revealed.begin(), view_.revealed.end());
        bool named = false;
        for (const NodeId id : program_) {
            const Node& node = graph_[id];
            named = named || (node.call.op == Op::Placeholder && isNamedAsParameter(node));
            fate(id) = Fate::Drawn;
            if (kept.contains(id)) continue;
            if (!passing.empty() && !passing[indexOf(id)]) {
                fate(id) = Fate::FilteredOut;
            } else if (view_.hideBookkeeping) {
                if (shownValue(graph_, metadata_, id).scalar() || isAssertion(id))
                    fate(id) = Fate::Hidden;
                else if (node.call.calls(target::kGetItem) && graph_.inputs(id).size() == 1 &&
                         fate(graph_.inputs(id)[0]) == Fate::Drawn &&
                         !isInput(graph_[graph_.inputs(id)[0]]))
                    fate(id) = Fate::Merged;
            }
        }
        std::size_t inputs = 0;
        for (const NodeId id : program_) {
            if (fate(id) != Fate::Drawn || !isInput(graph_[id])) continue;
            if (view_.inlineParameters && isParameter(id, named))
                fate(id) = Fate::Inlined;
            else if (grouping_.groupOf(id) == Grouping::kNone)
                ++inputs;
        }
        inputsOnTop_ = inputs <= kMaxInputsOnTop;
        if (!passing.empty())
            subset_ = static_cast<std::size_t>(std::ranges::count(fates_, Fate::Drawn));
    }

    bool isAssertion(NodeId id) const {
        return graph_.users(id).empty() && hasTrait(graph_[id].call, trait::kAssertion);
    }

    /// Without names to go by: an input with few users, each a view or with a computed operand.
    bool isParameter(NodeId id, bool named) {
        const Node& node = graph_[id];
        const auto& users = graph_.users(id);
        if (users.empty() || users.size() > kMaxUsersOfInlined ||
            graph_.subgraphNamedBy(id) != SubgraphId::None)
            return false;
        const bool certain = node.call.op == Op::GetAttr || isNamedAsParameter(node);
        if (!certain && (named || grouping_.nodeCount() < kMinNodesToGuess ||
                         node.name.starts_with("tangents_") || node.stated.scalar()))
            return false;
        return std::ranges::all_of(users, [&](NodeId user) {
            const auto& operands = graph_.inputs(user);
            if (fate(user) != Fate::Drawn || graph_[user].call.op == Op::Output ||
                operands.size() > kMaxInputsOfInliner)
                return false;
            return certain ||
                   (familyOf(graph_[user].call) == Family::View && id != program_.front()) ||
                   std::ranges::any_of(operands, [&](NodeId in) { return !isInput(graph_[in]); });
        });
    }

    bool waitsForUser(NodeId id) const {
        return isInput(graph_[id]) && grouping_.groupOf(id) == Grouping::kNone;
    }

    std::uint32_t homeOf(NodeId id) {
        if (subset_ <= kSubsetToUngroup) return Grouping::kRoot;
        if (fate(id) == Fate::Inlined || (waitsForUser(id) && !graph_.users(id).empty() &&
                                          (!inputsOnTop_ || graph_[id].call.op == Op::GetAttr)))
            id = graph_.users(id)[0];
        const std::uint32_t group = grouping_.groupOf(id);
        return group == Grouping::kNone ? Grouping::kRoot : group;
    }

    void decideWhatIsOpen() {
        const Folding& folding = view_.folding;
        const auto& groups = grouping_.groups();
        for (const Grouping::Group& group : groups) {
            const auto chosen = folding.open.find(group.key);
            open_.push_back(chosen != folding.open.end() ? chosen->second
                            : folding.start == Folding::Start::Overview
                                ? group.inOverview || subset_ <= kSubsetToUnfold
                                : folding.start == Folding::Start::Unfolded);
        }
        for (const NodeId id : view_.revealed) {
            if (indexOf(id) >= fates_.size() || fate(id) == Fate::Absent) continue;
            for (std::uint32_t at = homeOf(id); at != Grouping::kRoot; at = groups[at].parent) {
                if (!open_[at]) drawing_.opened.push_back(groups[at].key);
                open_[at] = true;
            }
        }
    }

    std::uint32_t add(Box box, std::uint64_t identity) {
        diagram_.identities.push_back(identity);
        diagram_.phases.push_back(box.parent == kNoBox ? kNoBox : diagram_.phases[box.parent]);
        drawing_.boxes.push_back(std::move(box));
        return static_cast<std::uint32_t>(drawing_.boxes.size() - 1);
    }

    bool isFolded(std::uint32_t box) const {
        return box != kNoBox && drawing_.boxes[box].kind == Kind::Folded;
    }

    /// Its frame, or the outermost folded group around it.
    std::uint32_t boxFor(std::uint32_t index) {
        if (index == Grouping::kRoot || boxOfGroup_[index] != kNoBox) return boxOfGroup_[index];
        const Grouping::Group& group = grouping_.groups()[index];
        const std::uint32_t parent = boxFor(group.parent);
        if (isFolded(parent)) return boxOfGroup_[index] = parent;
        Box box{.kind = open_[index] ? Kind::Frame : Kind::Folded,
                .parent = parent,
                .group = static_cast<std::uint32_t>(drawing_.groups.size()),
                .name = group.key};
        box.title = abbreviated(group.title, 52);
        box.detail = abbreviated(group.type, 32);
        const std::uint32_t added = add(std::move(box), std::hash<std::string>{}(group.key));
        if (group.kind == Grouping::Group::Kind::Phase) diagram_.phases[added] = added;
        drawing_.groups.push_back({added, group.repeats, group.inferred});
        return boxOfGroup_[index] = added;
    }

    Box boxShowing(NodeId id, Kind kind, std::uint32_t parent) const {
        const Node& node = graph_[id];
        Box box{textOf(graph_, node.name, node.call, shownValue(graph_, metadata_, id)),
                kind,
                familyOf(node.call),
                !graph_.contains(id),
                holds(change_.added, id),
                id,
                parent,
                0,
                node.name};
        if (kind == Kind::Output) box.shape.clear();
        if (const std::string parameter = parameterLabel(node); !parameter.empty())
            kind == Kind::Inlined ? box.title += " " + parameter : box.detail = parameter;
        if (node.call.op == Op::GetAttr && graph_.subgraphNamedBy(id) != SubgraphId::None)
            box.detail = "subgraph";
        return box;
    }

    void place(NodeId id) {
        const std::uint32_t parent = boxFor(homeOf(id));
        if (isFolded(parent)) {
            boxOf(id) = parent;
            return;
        }
        const Kind kind = graph_[id].call.op == Op::Output ? Kind::Output
                          : isInput(graph_[id])            ? Kind::Input
                                                           : Kind::Operation;
        Box box = boxShowing(id, kind, parent);
        const auto makeRoomFor = [&](const Drawing::Text& text) {
            const double width =
                std::max(ruler_.nameWidth(text.title, kTitleCharWidth),
                         text.detail == box.name ? ruler_.nameWidth(text.detail, kDetailCharWidth)
                                                 : Ruler::width(text.detail, kDetailCharWidth));
            box.rect.width = std::max({box.rect.width, Ruler::boxWidth(width), 64.0});
            box.rect.height =
                std::max(box.rect.height, kTitleHeight + (text.detail.empty() ? 0 : kDetailHeight));
        };
        makeRoomFor(box);
        if (const auto former = drawing_.former.find(id); former != drawing_.former.end())
            makeRoomFor(former->second);
        boxOf(id) = add(std::move(box), indexOf(id));
    }

    void connectInputsOf(NodeId user) {
        if (fate(user) != Fate::Drawn && fate(user) != Fate::FilteredOut) return;
        const auto& inputs = graph_.inputs(user);
        const bool ghost = !graph_.contains(user), added = holds(change_.added, user);
        auto former = formerInputs_.extract(user);
        for (const NodeId input : inputs)
            connect(input, user, ghost, added || (former && former.mapped().erase(input) == 0));
        if (former)
            for (const NodeId input : former.mapped()) connect(input, user, true, false);
    }

    void connect(NodeId source, NodeId user, bool removed, bool added) {
        const std::uint32_t to = boxOf(user);
        if (fate(source) == Fate::Absent || fate(source) == Fate::Hidden) return;
        if (fate(source) == Fate::Inlined) return addRow(source, to, removed, added);
        const std::uint32_t from =
            boxOf(fate(source) == Fate::Merged ? graph_.inputs(source)[0] : source);
        if (from != to) diagram_.edges.push_back({from, to, source, user, removed, added});
    }

    /// Until it is placed, a row's `y` counts from the top of its box.
    void addRow(NodeId input, std::uint32_t owner, bool removed, bool added) {
        if (owner == kNoBox) return;
        std::uint32_t shown = owner;
        if (!isFolded(owner)) {
            Box row = boxShowing(input, Kind::Inlined, owner);
            if (const auto own = afterLayerNumber(row.name);
                !own.empty() && drawing_.boxes[owner].parent != kNoBox)
                row.title = shortName("…" + std::string(own));
            row.removed = removed;
            row.added = added;
            Rect& rect = drawing_.boxes[owner].rect;
            row.rect = {0, rect.height, 0, kInlinedHeight};
            rect.height += kInlinedHeight;
            rect.width = std::max(rect.width,
                                  Ruler::boxWidth(ruler_.nameWidth(row.title, kDetailCharWidth) +
                                                  Ruler::width(row.shape, kDetailCharWidth) + 6));
            shown = add(std::move(row), indexOf(input));
        }
        if (boxOf(input) == kNoBox || (isFolded(boxOf(input)) && shown != owner))
            boxOf(input) = shown;
    }

    const Graph& graph_;
    const Metadata& metadata_;
    const std::vector<NodeId>& program_;
    const Grouping& grouping_;
    const View& view_;
    const Change& change_;
    Ruler ruler_;
    std::vector<Fate> fates_;
    std::vector<bool> open_;
    std::vector<std::uint32_t> boxOfGroup_;
    std::unordered_map<NodeId, std::set<NodeId>> formerInputs_;
    std::size_t subset_ = SIZE_MAX;  ///< How many nodes pass the filter, if there is one.
    bool inputsOnTop_ = false;
    Diagram diagram_;
    Drawing& drawing_;
};

}  // namespace

LastStep::LastStep(const Step& step) : change(changeOf(step)) {
    const auto isOfChangedNode = [this](const auto& edit) {
        if constexpr (requires { holds(change.changed, edit.id); })
            return holds(change.changed, edit.id);
        return false;
    };
    for (const Edit& edit : step.inverse)
        if (std::visit(isOfChangedNode, edit)) restoring.push_back(edit);
}

std::vector<NodeId> programWithGhosts(const Graph& graph, SubgraphId subgraph,
                                      const Change& change) {
    std::unordered_map<NodeId, std::vector<NodeId>> ghostsBefore;
    for (const NodeId id : change.removed) {
        if (graph.subgraphOf(id) != subgraph) continue;
        const NodeId next = graph.next(id);
        const bool drawn = graph.contains(next) || holds(change.removed, next);
        ghostsBefore[drawn ? next : graph.last(subgraph)].push_back(id);
    }
    std::vector<NodeId> order;
    for (std::vector<NodeId> stack = graph.nodes(subgraph); !stack.empty();) {
        order.push_back(stack.back());
        stack.pop_back();
        if (const auto ghosts = ghostsBefore.extract(order.back()))
            std::ranges::copy(ghosts.mapped(), std::back_inserter(stack));
    }
    std::ranges::reverse(order);
    return order;
}

Diagram diagramOf(const Graph& graph, const Metadata& metadata, const std::vector<NodeId>& program,
                  const Grouping& grouping, const View& view, const LastStep& last) {
    return DiagramBuilder(graph, metadata, program, grouping, view, last).build();
}

}  // namespace fxlens
