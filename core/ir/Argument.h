#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "core/base/Name.h"
#include "core/ir/Ids.h"

namespace fxlens {

/// An argument of a node: a constant, another node, or a container of these.
class Argument {
public:
    enum class Kind : std::uint8_t {
        None,
        Bool,
        Int,
        Float,
        String,  ///< `name()` is its text
        Node,
        Verbatim,  ///< `name()` is printed as it is: torch.float32, Ellipsis, 2j
        List,
        Tuple,
        Dict,       ///< `items()` holds keys and values in turn
        Construct,  ///< name(items): device(type='cpu'), slice(None, n, None)
        Keyword,    ///< name = items[0], in a Construct or among a node's kwargs
    };

    Argument() = default;
    Argument(NodeId node) : kind_(Kind::Node), bits_(static_cast<std::int64_t>(node)) {}

    static Argument boolean(bool value) { return {Kind::Bool, value ? 1 : 0}; }
    static Argument integer(std::int64_t value) { return {Kind::Int, value}; }
    static Argument real(double value) { return {Kind::Float, std::bit_cast<std::int64_t>(value)}; }
    static Argument string(Name text) { return {Kind::String, text, {}}; }
    static Argument verbatim(Name text) { return {Kind::Verbatim, text, {}}; }
    static Argument list(std::vector<Argument> items) { return {Kind::List, {}, std::move(items)}; }
    static Argument tuple(std::vector<Argument> items) {
        return {Kind::Tuple, {}, std::move(items)};
    }
    static Argument dict(std::vector<Argument> items) { return {Kind::Dict, {}, std::move(items)}; }
    static Argument construct(Name callee, std::vector<Argument> items) {
        return {Kind::Construct, callee, std::move(items)};
    }
    static Argument keyword(Name name, Argument value);

    Kind kind() const { return kind_; }
    bool isNone() const { return kind_ == Kind::None; }
    bool isSequence() const { return kind_ == Kind::List || kind_ == Kind::Tuple; }
    Name name() const { return name_; }
    const std::vector<Argument>& items() const { return items_; }

    /// NodeId::None unless this is a node.
    NodeId node() const { return kind_ == Kind::Node ? static_cast<NodeId>(bits_) : NodeId::None; }
    std::optional<std::int64_t> asInteger() const {
        return kind_ == Kind::Int ? std::optional(bits_) : std::nullopt;
    }
    /// A Bool, an Int or a Float.
    std::optional<double> asNumber() const;
    /// A list or tuple of Ints.
    std::optional<std::vector<std::int64_t>> asIntegers() const;
    /// The value under a string key, if this is a Dict that has it.
    const Argument* at(Name key) const;

    /// Calls `visit(NodeId)` for each mention of a node, left to right.
    template <class Visit>
    void forEachNode(Visit&& visit) const {
        if (kind_ == Kind::Node) visit(node());
        for (const Argument& item : items_) item.forEachNode(visit);
    }

    /// Calls `visit(Argument&)` for each mention of a node, left to right.
    template <class Visit>
    void forEachMention(Visit&& visit) {
        if (kind_ == Kind::Node) visit(*this);
        for (Argument& item : items_) item.forEachMention(visit);
    }

    /// Replaces each mention of a node by `map(NodeId)`, left to right.
    template <class Map>
    void mapNodes(Map&& map) {
        forEachMention([&](Argument& mention) {
            mention.bits_ = static_cast<std::int64_t>(map(mention.node()));
        });
    }

    /// Identical in every bit. See `equalInPython` for Python's `==`.
    bool operator==(const Argument&) const = default;

private:
    Argument(Kind kind, std::int64_t bits) : kind_(kind), bits_(bits) {}
    Argument(Kind kind, Name name, std::vector<Argument> items)
        : kind_(kind), name_(name), items_(std::move(items)) {}

    Kind kind_ = Kind::None;
    std::int64_t bits_ = 0;
    Name name_;
    std::vector<Argument> items_;
};

/// 1 equals 1.0 and True; NaN equals nothing; a list differs from a tuple.
bool equalInPython(const Argument& left, const Argument& right);

}  // namespace fxlens
