#include "core/recording/Decoder.h"

#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/GraphLimits.h"
#include "core/rewrite/pattern/FromGraph.h"

namespace fxlens::records {
namespace {

using Kind = PatternExpr::Kind;

constexpr std::size_t kMaxOperands = 100'000;

[[noreturn]] void refuse(const std::string& cause) { throw std::invalid_argument(cause); }

[[noreturn]] void refuseUnknown(std::string_view what, std::string_view found) {
    refuse(fmt::format("'{}' is not {}", abbreviated(found, 40), what));
}

const std::string& stringOf(const Record& text) {
    if (!text.is_string()) refuse(fmt::format("expected a string, found {}", text.type_name()));
    return text.get_ref<const std::string&>();
}

template <class Item>
const Item& lookUp(const std::vector<Item>& table, const Record& index, const char* what) {
    const std::uint32_t at = numberOf(index);
    if (at >= table.size()) refuse(fmt::format("there is no {} {}", what, at));
    return table[at];
}

std::int64_t integerOf(const Record& number) {
    if (!number.is_number_integer() ||
        (number.is_number_unsigned() &&
         number.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max()))
        refuse("expected an integer of 64 bits");
    return number.get<std::int64_t>();
}

Op opNamed(std::string_view name) {
    for (const Op op : {Op::CallFunction, Op::Placeholder, Op::GetAttr, Op::CallMethod,
                        Op::CallModule, Op::Output})
        if (nameOf(op) == name) return op;
    refuseUnknown("a kind of node", name);
}

NodeId placeOf(const Record& before) {
    return before.is_null() ? NodeId::None : idOf<NodeId>(before);
}

const std::vector<Record>& pairsOf(const Record& list) {
    if (listOf(list).size() % 2 != 0) refuse("a list of keys and values has an odd length");
    return listOf(list);
}

Argument argumentOf(const Record& json);

std::vector<Argument> argumentsOf(const std::vector<Record>& list) {
    std::vector<Argument> items;
    items.reserve(list.size());
    for (const Record& item : list) items.push_back(argumentOf(item));
    return items;
}

void appendKeywords(const Record& list, std::vector<Argument>& into) {
    const std::vector<Record>& items = pairsOf(list);
    for (std::size_t i = 0; i < items.size(); i += 2)
        into.push_back(Argument::keyword(stringOf(items[i]), argumentOf(items[i + 1])));
}

Argument argumentOf(const Record& json) {
    using Limits = std::numeric_limits<double>;
    if (json.is_null()) return {};
    if (json.is_boolean()) return Argument::boolean(json.get<bool>());
    if (json.is_number_float()) return Argument::real(json.get<double>());
    if (json.is_number()) return Argument::integer(integerOf(json));
    if (json.is_string()) return Argument::string(stringOf(json));
    if (json.is_array()) return Argument::list(argumentsOf(listOf(json)));
    if (const Record* node = optionalAt(json, "n")) return idOf<NodeId>(*node);
    if (const Record* text = optionalAt(json, "py")) return Argument::verbatim(stringOf(*text));
    if (const Record* items = optionalAt(json, "tuple"))
        return Argument::tuple(argumentsOf(listOf(*items)));
    if (const Record* items = optionalAt(json, "dict"))
        return Argument::dict(argumentsOf(pairsOf(*items)));
    if (const Record* callee = optionalAt(json, "new")) {
        std::vector<Argument> items = argumentsOf(listOf(json.at("args")));
        if (const Record* keywords = optionalAt(json, "kwargs")) appendKeywords(*keywords, items);
        return Argument::construct(stringOf(*callee), std::move(items));
    }
    const std::string special = stringAt(json, "float");
    if (special == "nan") return Argument::real(Limits::quiet_NaN());
    if (special != "inf" && special != "-inf") refuse("an argument has no known form");
    return Argument::real(special == "inf" ? Limits::infinity() : -Limits::infinity());
}

Kind kindNamed(const std::string& name) {
    static const std::map<std::string, Kind> kinds{
        {"arg", Kind::Positional},      {"ignored", Kind::Ignored},   {"keyword", Kind::Named},
        {"exclusive", Kind::Exclusive}, {"constant", Kind::Constant}, {"sequence", Kind::Sequence},
        {"call", Kind::Call},           {"varargs", Kind::VarArgs},   {"list_of", Kind::ListOf},
        {"outputs", Kind::MultiOutput}, {"repeated", Kind::Repeated}};
    const auto found = kinds.find(name);
    return found == kinds.end() ? Kind::AnyNode : found->second;
}

PatternExpr partOf(const Record& json, const std::vector<Pattern>& earlier) {
    PatternExpr part{.kind = kindNamed(stringAt(json, "kind")), .name = stringAt(json, "name")};
    if (part.kind == Kind::AnyNode) return part;
    if (const Record* value = optionalAt(json, "value"); value && part.kind == Kind::Constant)
        part.value = argumentOf(*value);
    if (const Record* operands = optionalAt(json, "args"))
        for (const Record& index : listOf(*operands))
            part.args.push_back(lookUp(earlier, index, "earlier part"));
    if (const Record* keys = optionalAt(json, "keys"); keys && part.kind == Kind::Sequence) {
        part.value = Argument::tuple(argumentsOf(listOf(*keys)));
        if (keys->size() != part.args.size()) refuse("a dict in a pattern lacks keys or values");
    }
    part.value.forEachNode([](NodeId) { refuse("a constant in a pattern mentions a node"); });
    part.partial = flagAt(json, "partial");
    if (part.isCall()) {
        part.op = opNamed(stringAt(json, "op"));
        for (const Record& target : listOf(json.at("targets")))
            part.targets.emplace_back(stringOf(target));
        part.users = static_cast<int>(std::clamp<std::int64_t>(
            integerOf(json.at("users")), PatternExpr::kAnyUsers, std::numeric_limits<int>::max()));
        if (const Record* keywords = optionalAt(json, "kwargs"))
            for (std::size_t i = 0; i < pairsOf(*keywords).size(); i += 2)
                part.kwargs.emplace_back(stringOf(keywords->at(i)),
                                         lookUp(earlier, keywords->at(i + 1), "earlier part"));
    }
    const bool wraps = part.kind == Kind::MultiOutput || part.kind == Kind::Repeated;
    if ((wraps || part.kind == Kind::ListOf) && part.args.empty())
        refuse("a part of a pattern lacks its operand");
    return part;
}

}  // namespace

Record parseRecord(std::string_view line, const MemoryBudget& memory) {
    memory.requireRoom(memoryOfJson(line));
    Record record = Record::parse(line, nullptr, false);
    if (!record.is_object()) refuse("the line is not a JSON object");
    return record;
}

const Record* optionalAt(const Record& object, const char* key) {
    if (!object.is_object())
        refuse(fmt::format("expected an object, found {}", object.type_name()));
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string stringAt(const Record& object, const char* key) {
    const Record* text = optionalAt(object, key);
    return text ? stringOf(*text) : std::string();
}

bool flagAt(const Record& object, const char* key) {
    const Record* flag = optionalAt(object, key);
    return flag && flag->get<bool>();
}

const std::vector<Record>& listOf(const Record& list) {
    if (!list.is_array()) refuse(fmt::format("expected a list, found {}", list.type_name()));
    return list.get_ref<const Record::array_t&>();
}

std::uint32_t numberOf(const Record& number) {
    if (!number.is_number_unsigned() ||
        number.get<std::uint64_t>() >= std::numeric_limits<std::uint32_t>::max())
        refuse("expected an id or a count, from 0 to 2^32 - 2");
    return number.get<std::uint32_t>();
}

Pattern patternOf(const Record& parts) {
    std::vector<Pattern> made;
    // The matcher visits a shared call once, but a shared list each time that it is named.
    std::unordered_map<const PatternExpr*, std::size_t> weights;
    for (const Record& json : listOf(parts)) {
        const Pattern part = pattern::make(partOf(json, made));
        std::size_t weight = 1;
        for (const PatternExpr* operand : part->operands()) weight += weights[operand];
        if (part->height > kMaxPatternHeight || weight > kMaxOperands)
            refuse(fmt::format("the pattern is over the limit of {} levels or {} operands a call",
                               kMaxPatternHeight, kMaxOperands));
        weights[part.get()] = part->isCall() ? 1 : weight;
        made.push_back(part);
    }
    return made.empty() || !made.back()->head().isCall() ? nullptr : made.back();
}

void Decoder::addShared(const Record& record) {
    for (const char* table : {"texts", "tensors", "origins"})
        if (const Record* list = optionalAt(record, table)) memory_.take(kNodeBytes * list->size());
    if (const Record* list = optionalAt(record, "texts"))
        for (const Record& item : listOf(*list)) texts_.push_back(text(item));
    if (const Record* list = optionalAt(record, "tensors"))
        for (const Record& item : listOf(*list)) tensors_.push_back(tensor(item));
    if (const Record* list = optionalAt(record, "origins"))
        for (const Record& item : listOf(*list)) origins_.push_back(origin(item));
}

Name Decoder::text(const Record& text) const {
    return text.is_string() ? Name(stringOf(text)) : lookUp(texts_, text, "shared text");
}

Name Decoder::textAt(const Record& object, const char* key) const {
    const Record* found = optionalAt(object, key);
    return found ? text(*found) : Name();
}

Node Decoder::node(const Record& node) {
    if (listOf(node).size() < 8) refuse("a node has fewer than 8 items");
    memory_.take(kNodeBytes + sizeof(Edit));
    return {stringOf(node[1]), call(node, 2), value(node[6]), origin(node[7])};
}

Edit Decoder::edit(const Record& edit) {
    const std::string& verb = stringOf(edit.at(0));
    const Record& subject = edit.at(1);
    memory_.take(2 * sizeof(Edit));
    if (verb == "insert")
        return edit::InsertNode{idOf<NodeId>(edit.at(3).at(0)), idOf<SubgraphId>(subject),
                                placeOf(edit[2]), node(edit[3])};
    if (verb == "erase") return edit::EraseNode{idOf<NodeId>(subject)};
    if (verb == "input")
        return edit::SetInput{idOf<NodeId>(subject), numberOf(edit.at(2)),
                              idOf<NodeId>(edit.at(3))};
    if (verb == "move") return edit::MoveNode{idOf<NodeId>(subject), placeOf(edit.at(2))};
    if (verb == "call") return edit::SetCall{idOf<NodeId>(subject), call(edit, 2)};
    if (verb == "value") return edit::SetStated{idOf<NodeId>(subject), value(edit.at(2))};
    if (verb == "rename") return edit::SetName{idOf<NodeId>(subject), stringOf(edit.at(2))};
    if (verb == "origin") return edit::SetOrigin{idOf<NodeId>(subject), origin(edit.at(2))};
    if (verb == "insert_subgraph")
        return edit::InsertSubgraph{idOf<SubgraphId>(subject), idOf<SubgraphId>(edit.at(2)),
                                    stringOf(edit.at(3))};
    if (verb == "erase_subgraph") return edit::EraseSubgraph{idOf<SubgraphId>(subject)};
    if (verb != "bind") refuseUnknown("an edit", verb);
    return edit::BindSymbol{
        stringOf(subject), edit.at(2).is_null() ? std::nullopt : std::optional(integerOf(edit[2]))};
}

Sym Decoder::size(const Record& size) {
    if (!size.is_string()) return integerOf(size);
    const auto [known, isNew] = expressions_.try_emplace(stringOf(size));
    if (!isNew) return known->second;
    try {
        known->second = parseSym(known->first);
    } catch (const InputError&) {
        known->second = Sym::opaque(known->first);
    }
    memory_.take(memoryOf(known->second));
    return known->second;
}

Sizes Decoder::sizes(const Record& list) {
    if (listOf(list).size() > kMaxRank)
        refuse(fmt::format("a tensor has over {} dimensions, the limit", kMaxRank));
    memory_.take(sizeof(Sym) * list.size());
    Sizes all;
    all.reserve(list.size());
    for (const Record& item : listOf(list)) all.push_back(size(item));
    return all;
}

std::optional<TensorMeta> Decoder::tensor(const Record& tensor) {
    if (tensor.is_number()) {
        const std::optional<TensorMeta>& shared = lookUp(tensors_, tensor, "shared tensor");
        if (shared) memory_.take(2 * sizeof(Sym) * shared->shape.size());
        return shared;
    }
    const auto dtype = dtypeNamed(stringAt(tensor, "dtype"));
    if (!dtype) return std::nullopt;
    TensorMeta meta{
        .dtype = *dtype, .shape = sizes(tensor.at("shape")), .device = textAt(tensor, "device")};
    if (const Record* stride = optionalAt(tensor, "stride")) meta.stride = sizes(*stride);
    if (const Record* offset = optionalAt(tensor, "offset")) meta.offset = size(*offset);
    if (meta.stride && meta.stride->size() != meta.shape.size()) meta.stride.reset();
    return meta;
}

Value Decoder::value(const Record& value) {
    if (value.is_null()) return {};
    memory_.take(kValueBytes);
    Value result;
    if (const Record* items = value.is_array() ? &value : optionalAt(value, "items")) {
        Value::List list;
        list.reserve(items->size());
        for (const Record& item : listOf(*items)) list.push_back(this->value(item));
        result = std::move(list);
    } else if (const Record* described = optionalAt(value, "tensor")) {
        std::optional<TensorMeta> meta = tensor(*described);
        if (const Record* storage = optionalAt(value, "storage"); storage && meta)
            meta->storage = numberOf(*storage);
        if (meta) result = std::move(*meta);
    } else if (const Record* scalar = optionalAt(value, "sym")) {
        result = size(*scalar);
    }
    const Record* annotation = value.is_array() ? nullptr : optionalAt(value, "annotation");
    return annotation ? result.annotatedAs(stringOf(*annotation)) : result;
}

Origin Decoder::origin(const Record& origin) const {
    if (origin.is_null()) return {};
    if (origin.is_number()) return lookUp(origins_, origin, "shared origin");
    const Record* line = optionalAt(origin, "line");
    const std::string phase = stringAt(origin, "phase");
    return {.comment = textAt(origin, "comment"),
            .line = line ? static_cast<int>(std::min(numberOf(*line), 1U << 30)) : 0,
            .modules = textAt(origin, "modules"),
            .phase = phase == "forward"    ? Phase::Forward
                     : phase == "backward" ? Phase::Backward
                                           : Phase::Unknown,
            .tags = textAt(origin, "tags"),
            .stack = textAt(origin, "stack"),
            .input = textAt(origin, "input")};
}

Call Decoder::call(const Record& list, std::size_t first) const {
    Call made{opNamed(text(list.at(first)).text()), text(list.at(first + 1)),
              argumentsOf(listOf(list.at(first + 2)))};
    appendKeywords(list.at(first + 3), made.kwargs);
    if (made.op == Op::CallMethod && made.args.empty()) refuse("a method is called on nothing");
    memory_.take(2 * memoryOf(made));
    return made;
}

}  // namespace fxlens::records
