#include "core/readers/text/ReproReader.h"

#include <algorithm>
#include <map>

#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/GraphLimits.h"
#include "core/readers/text/ReadableReader.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

using Kind = Expr::Kind;

struct Class {
    std::string_view name;
    TextPosition forward;
    /// From `self.attribute = Class()`.
    std::vector<std::pair<std::string_view, std::size_t>> members;
};

const Expr* keywordOf(const Expr& call, std::string_view name) {
    for (const Expr& argument : call.children)
        if (argument.kind == Kind::Keyword && argument.text == name)
            return argument.children.data();
    return nullptr;
}

/// "cuda:0" for `device(type='cuda', index=0)`.
std::string deviceOf(const Expr* device) {
    if (device && device->kind == Kind::String) return stringValue(*device);
    const Expr* type = device ? keywordOf(*device, "type") : nullptr;
    if (!type || type->kind != Kind::String) return "cpu";
    const Expr* index = keywordOf(*device, "index");
    return stringValue(*type) + (index ? ":" + std::string(index->text) : "");
}

Sizes sizesFrom(const Expr& tuple) {
    Sizes sizes;
    for (const Expr& size : tuple.children) sizes.push_back(parseSym(size.source));
    return sizes;
}

/// The body of `load_args`, which makes one example for each input, in order.
class ExampleInputs {
public:
    ExampleInputs(TextPosition position, MemoryBudget& memory) {
        bool quoted = false;
        for (; !position.rest.empty(); ++position.line) {
            const std::string_view text = trimmed(takeLine(position.rest));
            if (text == R"(""")") quoted = !quoted;
            if (quoted || !contains(text, "reader.") || text.starts_with('#')) continue;
            // An input that cannot be read stays unknown; the graph is still good.
            const std::size_t before = values_.size();
            try {
                read(Parser(text, position.line).statementLine().at(0));
            } catch (const std::runtime_error&) {
                if (text.starts_with("reader.")) values_.resize(before + 1);
            }
            memory.at(position.line)
                .take(values_.size() > before ? memoryOf(values_.back()) : kNodeBytes);
        }
    }

    void describe(std::vector<Node>& nodes) const {
        const auto count =
            std::ranges::count(nodes, Op::Placeholder, [](auto& n) { return n.call.op; });
        if (static_cast<std::size_t>(count) != values_.size()) return;
        for (std::size_t i = 0; i < values_.size(); ++i) {
            // Beside symbolic shapes, a plain number is only the example that a symbol had.
            const Sym* scalar = values_[i].scalar();
            if (values_[i].isKnown() && !(symbolic_ && scalar && scalar->constant()))
                nodes[i].stated = values_[i];
        }
    }

private:
    struct Storage {
        std::string device;
        std::uint32_t firstInput = 0;
    };

    void read(const Statement& statement) {
        const Expr& call = statement.value;
        if (call.kind != Kind::Call) return;
        const std::string callee = call.children[0].dottedName();
        if (callee == "reader.storage" && !statement.targets.empty())
            storages_[statement.targets[0].text] = {deviceOf(keywordOf(call, "device")),
                                                    static_cast<std::uint32_t>(values_.size())};
        else
            values_.push_back(callee == "reader.tensor"   ? tensor(call)
                              : callee == "reader.symint" ? scalar(call)
                                                          : Value());
    }

    Value tensor(const Expr& call) {
        const auto& parts = call.children;
        if (parts.size() < 3 || parts[2].kind != Kind::Tuple || parts[2].children.size() > kMaxRank)
            return {};
        const Expr* dtypeName = keywordOf(call, "dtype");
        const auto dtype = dtypeName ? dtypeNamed(dtypeName->source) : DType::Float32;
        const auto storage = storages_.find(parts[1].text);
        if (!dtype || storage == storages_.end()) return {};
        Sizes shape = sizesFrom(parts[2]);
        const bool strided = parts.size() > 3 && parts[3].kind == Kind::Tuple;
        if (strided && parts[3].children.size() != shape.size()) return {};
        Sizes stride = strided ? sizesFrom(parts[3]) : contiguousStrides(shape);
        symbolic_ |= std::ranges::any_of(shape, [](const Sym& size) { return !size.constant(); });
        const Expr* offset = keywordOf(call, "storage_offset");
        return TensorMeta{*dtype,
                          std::move(shape),
                          std::move(stride),
                          offset ? symFrom(*offset) : 0,
                          storage->second.device,
                          storage->second.firstInput};
    }

    static Value scalar(const Expr& call) {
        if (const Expr* text = keywordOf(call, "expr"); text && text->kind == Kind::String)
            return parseSym(stringValue(*text));
        if (call.children.size() < 2 || call.children[1].isName("None")) return {};
        return symFrom(call.children[1]);
    }

    std::map<std::string_view, Storage> storages_;
    std::vector<Value> values_;
    bool symbolic_ = false;
};

class ReproReader {
public:
    ReproReader(TextPosition position, const Progress& progress) : progress_(progress) {
        memory_.at(position.line).take(position.rest.size());
        for (; !position.rest.empty(); ++position.line) {
            const TextPosition here = position;
            const std::string_view text = trimmed(takeLine(position.rest));
            if (text.starts_with("def load_args(")) {
                loadArgs_ = here;
                break;
            }
            if (text.starts_with("class ") || text.starts_with("self."))
                memory_.at(position.line).take(kNodeBytes);
            if (text.starts_with("class ")) classes_.push_back({className(text)});
            if (classes_.empty() && isForward(text)) classes_.push_back({"GraphModule"});
            if (isForward(text)) classes_.back().forward = here;
            if (!classes_.empty() && text.starts_with("self.") && text.ends_with("()"))
                addMember(text);
        }
        while (!classes_.empty() && classes_.back().forward.rest.empty()) classes_.pop_back();
        if (classes_.empty()) throw InputError(position.line, "expected `def forward(...)`");
    }

    Graph read() {
        GraphBuilder builder{std::string(classes_.back().name)};
        read(classes_.back(), builder, SubgraphId::Root, 1);
        return std::move(builder).finish();
    }

private:
    void addMember(std::string_view text) {
        const auto sides = split(text.substr(5, text.size() - 7), '=');
        const auto last = classes_.end() - 1;
        const auto found =
            std::ranges::find(classes_.begin(), last, trimmed(sides.back()), &Class::name);
        if (found != last && !found->forward.rest.empty())
            last->members.emplace_back(trimmed(sides[0]), found - classes_.begin());
    }

    void read(const Class& type, GraphBuilder& builder, SubgraphId subgraph, std::size_t depth) {
        TextPosition position = type.forward;
        requireShallow(depth, position.line);
        std::vector<Node> nodes = readFunction(position, builder, memory_, progress_);
        if (subgraph == SubgraphId::Root) ExampleInputs(loadArgs_, memory_).describe(nodes);
        builder.fill(subgraph, std::move(nodes));
        for (const auto& [attribute, index] : type.members)
            read(classes_[index], builder, builder.addSubgraph(subgraph, std::string(attribute)),
                 depth + 1);
    }

    const Progress& progress_;
    MemoryBudget memory_;
    std::vector<Class> classes_;
    TextPosition loadArgs_;
};

}  // namespace

Graph readRepro(TextPosition position, const Progress& progress) {
    return ReproReader(position, progress).read();
}

}  // namespace fxlens
