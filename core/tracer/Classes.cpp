#include "core/tracer/Classes.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"

namespace fxlens::python {
namespace {

using ScopePtr = std::shared_ptr<Scope>;

struct DecoratedMethod : Native {
    DecoratedMethod(std::string_view by, Object what) : decorator(by), function(std::move(what)) {}
    std::string repr() const override { return "a " + decorator; }

    std::string decorator;
    Object function;
};

/// `dataclasses.field(default_factory=...)`
struct Factory : Native {
    explicit Factory(Object maker) : function(std::move(maker)) {}
    std::string repr() const override { return "a field"; }
    Object function;
};

class Class : public Native, public std::enable_shared_from_this<Class> {
public:
    Class(std::string_view name, std::vector<ScopePtr> lineage)
        : name_(name), lineage_(std::move(lineage)) {}

    std::string repr() const override { return "the class " + std::string(name_); }
    std::optional<Object> attribute(Interpreter& python, std::string_view name) override {
        return name == "__name__" ? Object::string(name_) : member(python, name, {}, 0);
    }
    Object call(Interpreter& python, Arguments arguments) override;

    /// As `instance` sees it, or the class itself if that is None, from the lineage's `first` on.
    std::optional<Object> member(Interpreter& python, std::string_view name, const Object& instance,
                                 std::size_t first);
    const std::vector<ScopePtr>& lineage() const { return lineage_; }

    /// What the class takes its `__init__` and `==` from.
    enum class Form : std::uint8_t { Plain, Dataclass, NamedTuple };
    Form form = Form::Plain;
    std::vector<std::string_view> fields;

private:
    void fillFields(Interpreter& python, const Object& instance, Arguments arguments);
    Object bound(Interpreter& python, const Object& method, const Object& self, std::size_t owner);

    std::string_view name_;
    std::vector<ScopePtr> lineage_;  ///< The members of this class and its bases, nearest first.
};

class Instance : public Native, public std::enable_shared_from_this<Instance> {
public:
    Instance(Interpreter& maker, std::shared_ptr<Class> type)
        : maker_(&maker), type_(std::move(type)) {
        maker.emptyAtEnd(own_);
    }

    std::string repr() const override { return "an object of " + type_->repr(); }

    std::optional<Object> attribute(Interpreter& python, std::string_view name) override {
        if (name == "__class__") return Object(type_);
        const auto found = own_->names.find(name);
        if (found != own_->names.end()) return found->second;
        return type_->member(python, name, Object(shared_from_this()), 0);
    }

    bool setAttribute(Interpreter& python, std::string_view name, const Object& value) override {
        // Rules run on several threads, and are tried and taken back.
        if (&python != maker_) python.fail("a rule cannot change an object of its file");
        own_->names[name] = value;
        return true;
    }

    Object call(Interpreter& python, Arguments arguments) override {
        const auto method = attribute(python, "__call__");
        if (!method) python.fail(repr() + " has no __call__ in this file");
        return python.call(*method, std::move(arguments));
    }

    bool hasIdentity() const override { return true; }

    bool equals(const Native& other) const override {
        const auto* instance = dynamic_cast<const Instance*>(&other);
        if (this == &other || !instance || type_->form == Class::Form::Plain) return this == &other;
        if (type_ != instance->type_ && !(asTuple() && instance->asTuple())) return false;
        // Objects may hold each other, so their comparisons are counted like a list's items.
        thread_local std::size_t depth = 0, compared = 0;
        const Object mine = values(), theirs = instance->values();
        compared = (depth == 0 ? 0 : compared) + mine.weight();
        if (depth > 8 || compared > 1000) {
            depth = 0;
            throw std::length_error("the objects are too large to compare");
        }
        ++depth;
        const bool equal = mine.equals(theirs);
        --depth;
        return equal;
    }

    std::optional<Object> asTuple() const override {
        return type_->form == Class::Form::NamedTuple ? std::optional(values()) : std::nullopt;
    }

    const Class& type() const { return *type_; }

private:
    Object values() const {
        Object::Items items;
        for (const std::string_view field : type_->fields)
            if (const auto found = own_->names.find(field); found != own_->names.end())
                items.push_back(found->second);
        return Object::tuple(std::move(items));
    }

    const Interpreter* maker_;
    std::shared_ptr<Class> type_;
    ScopePtr own_ = std::make_shared<Scope>();
};

/// What `super()` gives.
class Bases : public Native {
public:
    Bases(std::shared_ptr<Class> type, Object self, std::size_t first)
        : type_(std::move(type)), self_(std::move(self)), first_(first) {}

    std::string repr() const override { return "the bases of " + type_->repr(); }
    std::optional<Object> attribute(Interpreter& python, std::string_view name) override {
        auto found = type_->member(python, name, self_.as<Class>() ? Object() : self_, first_);
        if (found || name != "__init__") return found;
        return builtin("__init__", [](Interpreter&, const Arguments&) { return Object(); });
    }

private:
    std::shared_ptr<Class> type_;
    Object self_;
    std::size_t first_;
};

Object Class::call(Interpreter& python, Arguments arguments) {
    for (const char* special :
         {"__new__", "__eq__", "__bool__", "__len__", "__getattr__", "__setattr__"})
        if (member(python, special, {}, 0)) python.fail(std::string(special) + " is not supported");
    Object instance(std::make_shared<Instance>(python, shared_from_this()));
    if (const auto initialize = member(python, "__init__", instance, 0))
        python.call(*initialize, std::move(arguments));
    else if (form != Form::Plain)
        fillFields(python, instance, std::move(arguments));
    else if (!arguments.positional.empty() || !arguments.keywords.empty())
        python.fail(repr() + " has no __init__ in this file to take these arguments");
    return instance;
}

void Class::fillFields(Interpreter& python, const Object& instance, Arguments arguments) {
    Object::Items values = std::move(arguments.positional);
    if (values.size() > fields.size())
        python.raise(repr() + " is given too many arguments", "TypeError");
    while (values.size() < fields.size()) {
        const std::string_view field = fields[values.size()];
        std::optional<Object> value = arguments.take(field);
        if (!value) value = member(python, field, {}, 0);
        if (!value)
            python.raise(repr() + " needs the argument '" + std::string(field) + "'", "TypeError");
        values.push_back(value->as<Factory>() ? python.call(value->as<Factory>()->function, {})
                                              : *value);
    }
    python.unpack(name_, {{}, std::move(arguments.keywords)}, {}, 0);
    for (std::size_t i = 0; i < fields.size(); ++i)
        instance.native()->setAttribute(python, fields[i], values[i]);
    if (const auto finish = member(python, "__post_init__", instance, 0)) python.call(*finish, {});
}

std::optional<Object> Class::member(Interpreter& python, std::string_view name,
                                    const Object& instance, std::size_t first) {
    python.spend(lineage_.size());
    for (std::size_t owner = first; owner < lineage_.size(); ++owner) {
        const auto found = lineage_[owner]->names.find(name);
        if (found == lineage_[owner]->names.end()) continue;
        const Object& value = found->second;
        const auto* decorated = value.as<DecoratedMethod>();
        if (decorated && decorated->decorator == "staticmethod") return decorated->function;
        if (decorated && decorated->decorator == "classmethod")
            return bound(python, decorated->function, Object(shared_from_this()), owner);
        if (instance.isNone()) return value;
        if (decorated) return python.call(bound(python, decorated->function, instance, owner), {});
        return value.as<Function>() ? bound(python, value, instance, owner) : value;
    }
    return std::nullopt;
}

/// A function like any other, so that a method can be a rule's search function or handler.
Object Class::bound(Interpreter& python, const Object& method, const Object& self,
                    std::size_t owner) {
    const auto* function = method.as<Function>();
    if (!function || function->parameters.empty() || !function->parameters[0].stars.empty())
        python.fail(method.repr() + " needs a first parameter for its object");
    python.spend(function->parameters.size());
    auto made = std::make_shared<Function>();
    made->name = function->name;
    made->parameters.assign(function->parameters.begin() + 1, function->parameters.end());
    made->body = function->body;
    made->result = function->result;
    made->closure = std::make_shared<Scope>(Scope{.parent = function->closure});
    made->closure->names[function->parameters[0].name] = self;
    const Object bases(std::make_shared<Bases>(shared_from_this(), self, owner + 1));
    made->closure->names["super"] =
        builtin("super", [bases](Interpreter&, const Arguments&) { return Object(bases); });
    python.emptyAtEnd(made->closure);
    return {std::move(made)};
}

/// Each value of an Enum becomes an object with a `name` and a `value`.
void makeMembers(Interpreter& python, const std::shared_ptr<Class>& type, Scope& members) {
    Object::Items values;
    for (auto& [name, value] : members.names) {
        if (name.starts_with('_') || value.as<Function>() || value.as<DecoratedMethod>()) continue;
        python.spend(values.size());
        const auto isAlias = [&, &own = value](const Object& other) { return other.equals(own); };
        if (std::ranges::any_of(values, isAlias))
            python.fail("two members of an Enum have one value");
        values.push_back(value);
        const auto member = std::make_shared<Instance>(python, type);
        member->setAttribute(python, "name", Object::string(name));
        member->setAttribute(python, "value", value);
        value = Object(member);
    }
}

}  // namespace

Object makeClass(Interpreter& python, std::string_view name, const Object::Items& bases,
                 const std::shared_ptr<Scope>& members) {
    python.emptyAtEnd(members);
    std::vector<ScopePtr> lineage{members};
    const Class* record = nullptr;
    bool isTuple = false;
    for (const Object& base : bases) {
        if (const auto* known = base.as<Class>()) {
            python.spend(lineage.size() * known->lineage().size());
            if (!record && known->form != Class::Form::Plain) record = known;
            // A base that two parents share comes after both.
            for (const ScopePtr& ancestor : known->lineage()) {
                std::erase(lineage, ancestor);
                lineage.push_back(ancestor);
            }
        } else if (base.name().ends_with(".NamedTuple")) {
            isTuple = true;
        } else if (base.kind() != Object::Kind::Symbol ||
                   contains(base.name(), "pattern_matcher.") ||
                   (base.name().starts_with("enum.") && base.name() != "enum.Enum") ||
                   isAmong(base.name(), "int str list tuple dict set")) {
            python.fail("a class cannot be derived from " + base.repr());
        }
    }
    const auto made = std::make_shared<Class>(name, std::move(lineage));
    if (record || isTuple) {
        made->form = isTuple ? Class::Form::NamedTuple : record->form;
        made->fields = isTuple ? members->annotated : record->fields;
    }
    if (std::ranges::count(bases, "enum.Enum", &Object::name) > 0)
        makeMembers(python, made, *members);
    return {made};
}

std::optional<bool> isInstanceOfClass(const Object& object, const Object& type) {
    if (!type.as<Class>()) return std::nullopt;
    const auto* instance = object.as<Instance>();
    return instance &&
           std::ranges::count(instance->type().lineage(), type.as<Class>()->lineage()[0]) > 0;
}

std::optional<Object> callDataclasses(Interpreter& python, std::string_view name,
                                      Arguments& arguments) {
    for (const char* harmless : {"frozen", "slots", "repr", "kw_only", "unsafe_hash"})
        arguments.take(harmless);
    if (name == "dataclasses.field") {
        const auto factory = arguments.take("default_factory"), value = arguments.take("default");
        if (!arguments.keywords.empty() || (!factory && !value)) return std::nullopt;
        return factory ? Object(std::make_shared<Factory>(*factory)) : *value;
    }
    if (name != "dataclasses.dataclass" || !arguments.keywords.empty()) return std::nullopt;
    if (arguments.positional.empty()) return Object::symbol(name);
    Class* type = arguments.positional[0].as<Class>();
    if (!type || type->lineage()[0]->maker != &python) return std::nullopt;
    type->form = Class::Form::Dataclass;
    for (const std::string_view field : type->lineage()[0]->annotated) {
        python.spend(type->fields.size());
        if (std::ranges::count(type->fields, field) == 0) type->fields.push_back(field);
    }
    return arguments.positional[0];
}

Object decoratedMethod(std::string_view decorator, Object function) {
    return {std::make_shared<DecoratedMethod>(decorator, std::move(function))};
}

}  // namespace fxlens::python
