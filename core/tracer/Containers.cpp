// Lists, tuples, dicts and sets: their items and their methods.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/ops/OperatorTable.h"
#include "core/tracer/Iteration.h"
#include "core/tracer/PythonLibrary.h"

namespace fxlens::python {
namespace {

using Kind = Object::Kind;
using Items = Object::Items;

void requireHashable(const Interpreter& python, const Object& key) {
    if (key.kind() == Kind::List || key.kind() == Kind::Dict)
        python.raise(key.repr() + " cannot be a key", "TypeError");
    for (const Object& part : key.items()) requireHashable(python, part);
}

/// Of the first item that equals `wanted`, looking at every `step`th; or the size.
std::size_t positionOf(Interpreter& python, const Items& items, const Object& wanted,
                       std::size_t step) {
    python.spend(1 + items.size() * wanted.weight() / 8);
    std::size_t at = 0;
    while (at < items.size() && !items[at].equals(wanted)) at += step;
    return at;
}

std::size_t positionOfKey(Interpreter& python, const Items& items, const Object& key,
                          std::size_t step) {
    requireHashable(python, key);
    return positionOf(python, items, key, step);
}

void put(Interpreter& python, Items& entries, const Object& key, const Object& value) {
    const std::size_t at = positionOfKey(python, entries, key, 2);
    if (at < entries.size())
        entries[at + 1] = value;
    else
        entries.insert(entries.end(), {key, value});
}

std::int64_t indexIn(const Interpreter& python, const Object& key) {
    if (!key.asSize() || !key.asSize()->constant()) python.raise(key.repr() + " is no index");
    return *key.asSize()->constant();
}

std::size_t placeOf(const Interpreter& python, const Object& sequence, const Object& key) {
    const std::int64_t index = indexIn(python, key), count = std::ssize(sequence.items());
    if (index < -count || index >= count)
        python.raise(fmt::format("{} has no item {}", sequence.repr(), key.repr()), "IndexError");
    return static_cast<std::size_t>(index < 0 ? index + count : index);
}

[[noreturn]] void raiseNoKey(const Interpreter& python, const Object& container,
                             const Object& key) {
    python.raise(fmt::format("{} has no item {}", container.repr(), key.repr()),
                 container.isSequence() ? "ValueError" : "KeyError");
}

Object sliceOf(const Interpreter& python, const Object& sequence, const Items& bounds) {
    const auto count = std::ssize(sequence.items());
    const auto integer = [&](const Object& bound) {
        return std::clamp(indexIn(python, bound), -count - 1, count + 1);
    };
    const std::int64_t step = bounds[2].isNone() ? 1 : integer(bounds[2]);
    if (step == 0) python.raise("a slice's step cannot be zero", "ValueError");
    const std::int64_t low = step < 0 ? -1 : 0;
    const auto edge = [&](const Object& bound, bool atLowEnd) {
        if (bound.isNone()) return atLowEnd ? low : low + count;
        return std::clamp(integer(bound) + (integer(bound) < 0 ? count : 0), low, low + count);
    };
    Items items;
    for (std::int64_t i = edge(bounds[0], step > 0), stop = edge(bounds[1], step < 0);
         step > 0 ? i < stop : i > stop; i += step)
        items.push_back(sequence.items()[static_cast<std::size_t>(i)]);
    return Object::container(sequence.kind(), std::move(items));
}

void eraseAt(Interpreter& python, const Object& container, std::size_t at) {
    python.change(container, [&](Items& items) {
        const auto first = items.begin() + static_cast<std::ptrdiff_t>(at);
        items.erase(first, first + (container.kind() == Kind::Dict ? 2 : 1));
    });
}

void replaceItems(Interpreter& python, const Object& container, Items all) {
    python.change(container, [&](Items& items) { items = std::move(all); });
}

Object listMethod(Interpreter& python, const Object& list, std::string_view name,
                  Arguments& given) {
    const Items& items = list.items();
    if (name == "sort") {
        replaceItems(python, list, sortedItems(python, Items(items), given));
        python.unpack(name, std::move(given), {}, 0);
        return {};
    }
    if (name == "insert") {
        const Items a = python.unpack(name, std::move(given), {"index", "object"}, 2);
        const std::int64_t count = std::ssize(items),
                           index = std::clamp(indexIn(python, a[0]), -count, count);
        python.change(list, [&](Items& all) {
            all.insert(all.begin() + index + (index < 0 ? count : 0), a[1]);
        });
        return {};
    }
    const Object value =
        python.unpack(name, std::move(given), {"value"}, isAmong(name, "pop reverse") ? 0 : 1)[0];
    if (name == "count")
        return Object::integer(std::ranges::count_if(python.iterate(list), [&](const Object& item) {
            python.spend(value.weight());
            return item.equals(value);
        }));
    if (name == "append") {
        python.change(list, [&](Items& all) { all.push_back(value); });
    } else if (name == "extend") {
        const Items more = python.iterate(value);
        python.change(list, [&](Items& all) { all.insert(all.end(), more.begin(), more.end()); });
    } else if (name == "reverse") {
        replaceItems(python, list, {items.rbegin(), items.rend()});
    } else if (name == "pop") {
        const std::size_t at = placeOf(python, list, value.isNone() ? Object::integer(-1) : value);
        Object item = items[at];
        eraseAt(python, list, at);
        return item;
    } else {
        const std::size_t at = positionOf(python, items, value, 1);
        if (at == items.size()) raiseNoKey(python, list, value);
        if (name == "index") return Object::integer(static_cast<std::int64_t>(at));
        eraseAt(python, list, at);
    }
    return {};
}

Object dictMethod(Interpreter& python, const Object& dict, std::string_view name,
                  Arguments& given) {
    const Items& entries = dict.items();
    if (name == "update") {
        replaceItems(python, dict, unionOf(python, dict, makeDict(python, given)).items());
        return {};
    }
    if (isAmong(name, "keys values items")) {
        python.unpack(name, std::move(given), {}, 0);
        Items all;
        for (std::size_t i = 0; i < entries.size(); i += 2)
            all.push_back(name == "items" ? Object::tuple({entries[i], entries[i + 1]})
                                          : entries[name == "keys" ? i : i + 1]);
        return Object::container(name == "values" ? Kind::Values : Kind::Keys, std::move(all));
    }
    const bool hasDefault = given.positional.size() > 1;
    const Items a = python.unpack(name, std::move(given), {"key", "default"}, 1);
    if (const std::size_t at = positionOfKey(python, entries, a[0], 2); at < entries.size()) {
        Object value = entries[at + 1];
        if (name == "pop") eraseAt(python, dict, at);
        return value;
    }
    if (name == "pop" && !hasDefault) raiseNoKey(python, dict, a[0]);
    if (name == "setdefault") setItem(python, dict, a[0], a[1]);
    return a[1];
}

Object setMethod(Interpreter& python, const Object& set, std::string_view name, Arguments& given) {
    const Object value = python.unpack(name, std::move(given), {"value"}, 1)[0];
    if (isAmong(name, "add discard remove")) {
        const std::size_t at = positionOfKey(python, set.items(), value, 1);
        const bool has = at < set.items().size();
        if (!has && name == "remove") raiseNoKey(python, set, value);
        if (has && name != "add") eraseAt(python, set, at);
        if (!has && name == "add") python.change(set, [&](Items& all) { all.push_back(value); });
        return {};
    }
    const Object other = makeSet(python, python.iterate(value));
    if (name == "issubset") return Object::boolean(binary(python, "-", set, other).items().empty());
    Object result = binary(python,
                           name == "intersection" ? "&"
                           : name == "difference" ? "-"
                                                  : "|",
                           set, other);
    if (name != "update") return result;
    replaceItems(python, set, result.items());
    return {};
}

std::string_view methodsOf(Kind kind) {
    switch (kind) {
        case Kind::List:
            return "copy clear index count append extend insert pop remove reverse sort";
        case Kind::Tuple:
        case Kind::Range: return "index count";
        case Kind::Dict: return "copy clear get keys values items pop setdefault update";
        case Kind::Set:
            return "copy clear add discard remove update union intersection difference issubset";
        case Kind::Keys: return "keys";  // A node's users are a dict of which only the keys matter.
        default: return {};
    }
}

}  // namespace

Object makeSet(Interpreter& python, const Items& items) {
    Items distinct;
    for (const Object& item : items)
        if (positionOfKey(python, distinct, item, 1) == distinct.size()) distinct.push_back(item);
    return Object::container(Kind::Set, std::move(distinct));
}

Object dictOf(Interpreter& python, const Items& keysAndValues) {
    Items entries;
    for (std::size_t i = 0; i + 1 < keysAndValues.size(); i += 2)
        put(python, entries, keysAndValues[i], keysAndValues[i + 1]);
    return Object::container(Kind::Dict, std::move(entries));
}

Object makeDict(Interpreter& python, Arguments& arguments) {
    Items entries;
    for (const Object& source : arguments.positional) {
        for (const Object& pair :
             source.kind() == Kind::Dict ? Items{source} : python.iterate(source)) {
            const Items parts = source.kind() == Kind::Dict ? source.items() : python.iterate(pair);
            if (source.kind() != Kind::Dict && parts.size() != 2)
                python.raise(pair.repr() + " is no pair");
            entries.insert(entries.end(), parts.begin(), parts.end());
        }
    }
    for (const auto& [key, value] : std::exchange(arguments.keywords, {}))
        entries.insert(entries.end(), {Object::string(key), value});
    return dictOf(python, entries);
}

Object unionOf(Interpreter& python, const Object& a, const Object& b) {
    Items both = a.items();
    both.insert(both.end(), b.items().begin(), b.items().end());
    return a.kind() == Kind::Dict ? dictOf(python, both) : makeSet(python, both);
}

bool hasItem(Interpreter& python, const Object& container, const Object& item) {
    const Items& items = container.items();
    const bool dict = container.kind() == Kind::Dict;
    if (dict || container.kind() == Kind::Set) requireHashable(python, item);
    return positionOf(python, items, item, dict ? 2 : 1) < items.size();
}

Object itemOf(Interpreter& python, const Object& container, const Object& key) {
    const Items& items = container.items();
    if (container.kind() == Kind::Dict) {
        const std::size_t at = positionOfKey(python, items, key, 2);
        if (at == items.size()) raiseNoKey(python, container, key);
        return items[at + 1];
    }
    if (!container.isSequence() && container.kind() != Kind::Range)
        python.raise(fmt::format("{} has no item {}", container.repr(), key.repr()));
    if (key.kind() != Kind::Slice) return items[placeOf(python, container, key)];
    python.spend(items.size());
    return sliceOf(python, container, key.items());
}

void setItem(Interpreter& python, const Object& container, const Object& key, const Object& value) {
    if (container.kind() == Kind::Dict)
        return python.change(container, [&](Items& entries) { put(python, entries, key, value); });
    if (container.kind() != Kind::List || key.kind() == Kind::Slice)
        python.fail("assigning to an item of " + container.repr() + " is not supported");
    const std::size_t at = placeOf(python, container, key);
    python.change(container, [&](Items& items) { items[at] = value; });
}

void deleteItem(Interpreter& python, const Object& container, const Object& key) {
    if ((container.kind() != Kind::List && container.kind() != Kind::Dict) ||
        key.kind() == Kind::Slice)
        python.fail("deleting an item of " + container.repr() + " is not supported");
    python.call(*containerMethod(python, container, "pop"), {{key}});
}

std::optional<Object> containerMethod(Interpreter& python, const Object& container,
                                      std::string_view name) {
    if (name.empty() || !isAmong(name, methodsOf(container.kind()))) return std::nullopt;
    // A method holds its container, which may hold another method, and so on without end.
    const auto held = std::make_shared<Object>(container);
    python.atEnd([held] { *held = {}; });
    return builtin(std::string(name),
                   [held, method = std::string(name)](Interpreter& p, Arguments given) {
                       const Object& self = *held;
                       if (method == "copy") return Object::container(self.kind(), self.items());
                       if (method == "clear") {
                           replaceItems(p, self, {});
                           return Object();
                       }
                       if (self.kind() == Kind::Keys) return self;
                       return self.kind() == Kind::Dict  ? dictMethod(p, self, method, given)
                              : self.kind() == Kind::Set ? setMethod(p, self, method, given)
                                                         : listMethod(p, self, method, given);
                   });
}

}  // namespace fxlens::python
