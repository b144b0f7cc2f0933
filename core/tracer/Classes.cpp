#include "core/tracer/Classes.h"

#include <algorithm>

#include "core/base/Strings.h"

namespace fxlens::python {
namespace {

using ScopePtr = std::shared_ptr<Scope>;

struct DecoratedMethod : Native {
    DecoratedMethod(std::string_view by, Object what) : decorator(by), function(std::move(what)) {}
    std::string repr() const override { return "a " + decorator; }

    std::string decorator;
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

private:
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

private:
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
    Object instance(std::make_shared<Instance>(python, shared_from_this()));
    if (const auto initialize = member(python, "__init__", instance, 0))
        python.call(*initialize, std::move(arguments));
    else if (!arguments.positional.empty() || !arguments.keywords.empty())
        python.fail(repr() + " has no __init__ in this file to take these arguments");
    return instance;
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

}  // namespace

Object makeClass(Interpreter& python, std::string_view name, const Object::Items& bases,
                 std::shared_ptr<Scope> members) {
    python.emptyAtEnd(members);
    std::vector<ScopePtr> lineage{std::move(members)};
    for (const Object& base : bases) {
        if (const auto* known = base.as<Class>()) {
            python.spend(lineage.size() * known->lineage().size());
            // A base that two parents share comes after both.
            for (const ScopePtr& ancestor : known->lineage()) {
                std::erase(lineage, ancestor);
                lineage.push_back(ancestor);
            }
        } else if (base.kind() != Object::Kind::Symbol ||
                   contains(base.name(), "pattern_matcher.")) {
            python.fail("a class cannot be derived from " + base.repr());
        }
    }
    return {std::make_shared<Class>(name, std::move(lineage))};
}

Object decoratedMethod(std::string_view decorator, Object function) {
    return {std::make_shared<DecoratedMethod>(decorator, std::move(function))};
}

}  // namespace fxlens::python
