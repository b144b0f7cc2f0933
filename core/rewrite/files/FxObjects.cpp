#include "core/rewrite/files/FxObjects.h"

#include <algorithm>
#include <array>

#include "core/ops/meta/Derive.h"
#include "core/rewrite/files/PatternObjects.h"
#include "core/rewrite/pattern/Splice.h"
#include "core/tracer/Trace.h"

namespace fxlens::python {
namespace {

using Items = Object::Items;

/// A method whose arguments are unpacked by these names; all but `optional` of them are required.
template <std::size_t N, class Body>
Object method(std::string_view name, const char* const (&names)[N], std::size_t optional,
              Body body) {
    std::array<std::string_view, N> kept;
    std::ranges::copy(names, kept.begin());
    return builtin(std::string(name), [=, label = std::string(name)](Interpreter& python,
                                                                     Arguments arguments) {
        const Items given = std::apply(
            [&](auto... each) {
                return python.unpack(label, std::move(arguments), {each...}, N - optional);
            },
            kept);
        try {
            return body(python, given);
        } catch (const std::logic_error& error) {
            python.raise(error.what());
        }
    });
}

Rewriter& rewriterOf(const Interpreter& python, RuleSite& site) {
    if (!site.rewriter) python.fail("a check cannot change the graph");
    site.changed = true;
    return *site.rewriter;
}

Object listOf(RuleSite& site, const std::vector<NodeId>& nodes) {
    Items items;
    for (const NodeId id : nodes)
        items.push_back(id == NodeId::None ? Object() : objectOf(site, id));
    return Object::list(std::move(items));
}

Object metaValue(const Value& value) {
    if (!value.list())
        return value.scalar() ? Object::size(*value.scalar()) : Object::traced(value);
    Items items;
    std::ranges::transform(*value.list(), std::back_inserter(items), metaValue);
    return Object::tuple(std::move(items));
}

Object graphObject(RuleSite& site);

/// `node.meta`. The value is all that a printed graph keeps of it.
class MetaObject : public Native {
public:
    MetaObject(RuleSite& site, NodeId id) : site_(site), id_(id) {}

    std::string repr() const override { return site_.graph[id_].name + ".meta"; }

    bool hasItem(Interpreter& /*python*/, const Object& key) override {
        return isValueKey(key) && statedOrDerived(site_.graph, id_).isKnown();
    }

    Object item(Interpreter& python, const Object& key) override {
        if (!hasItem(python, key))
            python.raise("the graph's file does not give " + repr() + "[" + key.repr() + "]");
        return metaValue(statedOrDerived(site_.graph, id_));
    }

    void setItem(Interpreter& python, const Object& key, const Object& value) override {
        if (!isValueKey(key)) python.fail("only meta['val'] can be set");
        rewriterOf(python, site_).setStated(id_, value.value());
    }

    std::optional<Object> attribute(Interpreter& /*python*/, std::string_view name) override {
        if (name == "get")
            return method(name, {"key", "default"}, 1,
                          [&site = site_, id = id_](Interpreter& python, const Items& a) {
                              MetaObject meta(site, id);
                              return meta.hasItem(python, a[0]) ? meta.item(python, a[0]) : a[1];
                          });
        if (name != "update") return std::nullopt;
        return method(name, {"other"}, 0,
                      [&site = site_, id = id_](Interpreter& python, const Items& a) {
                          const auto* other = a[0].as<MetaObject>();
                          if (!other) python.fail("meta.update() needs the meta of another node");
                          rewriterOf(python, site).setStated(id, site.graph[other->id_].stated);
                          return Object();
                      });
    }

private:
    static bool isValueKey(const Object& key) {
        return key.name() == "val" || key.name() == "example_value" || key.name() == "tensor_meta";
    }

    RuleSite& site_;
    NodeId id_;
};

class NodeObject : public Native {
public:
    NodeObject(RuleSite& site, NodeId node) : id(node), site_(site) {}

    static NodeId idOf(const Interpreter& python, const Object& object) {
        if (!object.as<NodeObject>()) python.raise(object.repr() + " is not a node");
        return object.as<NodeObject>()->id;
    }

    std::string repr() const override { return "the node " + site_.graph[id].name; }

    bool equals(const Native& other) const override {
        const auto* node = dynamic_cast<const NodeObject*>(&other);
        return node && node->id == id;
    }

    std::optional<Object> attribute(Interpreter& /*python*/, std::string_view name) override {
        const Call& call = site_.graph[id].call;
        if (name == "name") return Object::string(site_.graph[id].name);
        if (name == "op") return Object::string(nameOf(call.op));
        if (name == "target")
            return call.op == Op::CallFunction ? Object::symbol(call.target)
                                               : Object::string(call.target);
        if (name == "args") return objectOf(site_, Argument::tuple(call.args));
        if (name == "users")
            return Object::container(Object::Kind::Keys,
                                     listOf(site_, site_.graph.users(id)).items());
        if (name == "all_input_nodes") return listOf(site_, site_.graph.inputs(id));
        if (name == "meta") return Object(std::make_shared<MetaObject>(site_, id));
        if (name == "graph") return graphObject(site_);
        if (name == "kwargs") {
            std::vector<Argument> entries;
            for (const Argument& keyword : call.kwargs)
                entries.insert(entries.end(),
                               {Argument::string(keyword.name()), keyword.items().front()});
            return objectOf(site_, Argument::dict(std::move(entries)));
        }
        if (name != "replace_all_uses_with") return std::nullopt;
        return method(name, {"replace_with"}, 0,
                      [&site = site_, from = id](Interpreter& python, const Items& a) {
                          rewriterOf(python, site).replaceUses(from, idOf(python, a[0]));
                          return Object();
                      });
    }

    NodeId id;

private:
    RuleSite& site_;
};

Argument argumentOf(const Interpreter& python, const Object& object) {
    if (object.as<NodeObject>()) return object.as<NodeObject>()->id;
    if (object.kind() == Object::Kind::Constant) return object.argument();
    if (object.kind() == Object::Kind::Size) return Argument::verbatim(object.repr());
    if (!object.isSequence()) python.fail(object.repr() + " cannot be the argument of a node");
    std::vector<Argument> items;
    for (const Object& item : object.items()) items.push_back(argumentOf(python, item));
    return object.kind() == Object::Kind::List ? Argument::list(std::move(items))
                                               : Argument::tuple(std::move(items));
}

/// `with graph.inserting_before(node):`
class InsertionPoint : public Native {
public:
    InsertionPoint(RuleSite& site, NodeId before) : site_(site) {
        site.insertionPoints.push_back(before);
    }
    std::string repr() const override { return "an insertion point"; }
    void leave() override {
        if (site_.insertionPoints.size() > 1) site_.insertionPoints.pop_back();
    }

private:
    RuleSite& site_;
};

class GraphObject : public Native {
public:
    explicit GraphObject(RuleSite& site) : site_(site) {}
    std::string repr() const override { return "the graph"; }

    std::optional<Object> attribute(Interpreter& /*python*/, std::string_view name) override {
        RuleSite& site = site_;
        if (name == "call_function" || name == "call_method")
            return method(
                name, {"the_function", "args", "kwargs"}, 2,
                [&site, op = name == "call_method" ? Op::CallMethod : Op::CallFunction](
                    Interpreter& python, const Items& a) {
                    if (op == Op::CallMethod ? !a[0].isString()
                                             : a[0].kind() != Object::Kind::Symbol)
                        python.fail(a[0].repr() + " cannot be the target of a node");
                    Call call{op, targetNamed(a[0].name()), argumentOf(python, a[1]).items()};
                    if (op == Op::CallMethod && call.args.empty())
                        python.raise("call_method needs the object as its first argument");
                    for (std::size_t i = 0; i + 1 < a[2].items().size(); i += 2)
                        call.kwargs.push_back(Argument::keyword(
                            a[2].items()[i].name(), argumentOf(python, a[2].items()[i + 1])));
                    python.spend(Interpreter::kMaxSteps / Trace::kMaxNodes);
                    return objectOf(
                        site, insertCall(rewriterOf(python, site), site.insertionPoints.back(),
                                         std::move(call),
                                         site.graph[site.match.anchor].origin.inherited()));
                });
        if (name == "erase_node")
            return method(name, {"to_erase"}, 0, [&site](Interpreter& python, const Items& a) {
                rewriterOf(python, site).erase(NodeObject::idOf(python, a[0]));
                return Object();
            });
        if (name != "inserting_before" && name != "inserting_after") return std::nullopt;
        return method(
            name, {"n"}, 0,
            [&site, after = name == "inserting_after"](Interpreter& python, const Items& a) {
                const NodeId node = NodeObject::idOf(python, a[0]);
                return Object(
                    std::make_shared<InsertionPoint>(site, after ? site.graph.next(node) : node));
            });
    }

private:
    RuleSite& site_;
};

Object graphObject(RuleSite& site) { return {std::make_shared<GraphObject>(site)}; }

Object replaceByExample(Interpreter& python, RuleSite& site, const Items& given) {
    std::vector<NodeId> inputs;
    std::vector<Example> examples;
    for (const Object& argument : python.iterate(given[1]))
        examples.emplace_back("input" + std::to_string(examples.size()),
                              exampleOf(site.graph, argumentOf(python, argument), inputs));
    const bool tidy = given[3].isNone() || python.isTrue(given[3]);
    const Graph traced =
        traceFunction(python, given[0], examples, Trace::Purpose::Replacement, tidy);
    return listOf(site, splice(rewriterOf(python, site), site.match, traced, inputs));
}

class MatchObject : public Native {
public:
    explicit MatchObject(RuleSite& site) : site_(site) {}
    std::string repr() const override { return "the match"; }

    std::optional<Object> attribute(Interpreter& /*python*/, std::string_view name) override {
        RuleSite& site = site_;
        const Match& match = site.match;
        if (name == "args") return objectOf(site, Argument::list(match.args));
        if (name == "nodes") return listOf(site, match.nodes);
        if (name == "graph") return graphObject(site);
        if (name == "kwargs") {
            std::vector<Argument> entries;
            for (const auto& [key, value] : match.kwargs)
                entries.insert(entries.end(), {Argument::string(key), value});
            return objectOf(site, Argument::dict(std::move(entries)));
        }
        if (name == "output_node" || name == "output_nodes")
            return builtin(std::string(name),
                           [result = name == "output_node" ? objectOf(site, match.anchor)
                                                           : listOf(site, match.outputs)](
                               Interpreter&, const Arguments&) { return result; });
        if (name == "erase_nodes")
            return builtin(std::string(name), [&site](Interpreter& python, const Arguments&) {
                rewriterOf(python, site).eraseUnused(site.match.nodes);
                return Object();
            });
        if (name != "replace_by_example") return std::nullopt;
        return method(name, {"replacement_fn", "args", "trace_fn", "run_functional_passes"}, 2,
                      [&site](Interpreter& python, const Items& a) {
                          return replaceByExample(python, site, a);
                      });
    }

private:
    RuleSite& site_;
};

}  // namespace

Object matchObject(RuleSite& site) { return {std::make_shared<MatchObject>(site)}; }

Object objectOf(RuleSite& site, const Argument& argument) {
    return Object::from(argument,
                        [&](NodeId id) { return Object(std::make_shared<NodeObject>(site, id)); });
}

Object exampleOf(const Graph& graph, const Argument& argument, std::vector<NodeId>& nodes) {
    return Object::from(argument, [&](NodeId id) {
        nodes.push_back(id);
        return Object::traced(statedOrDerived(graph, id));
    });
}

}  // namespace fxlens::python
