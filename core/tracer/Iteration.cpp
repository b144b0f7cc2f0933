#include "core/tracer/Iteration.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/tracer/PythonLibrary.h"

namespace fxlens::python {
namespace {

using Kind = Object::Kind;
using Items = Object::Items;
using Next = std::optional<Object>;

class Iterator : public Native {
public:
    Iterator(const Interpreter& maker, Pull pull) : maker_(&maker), pull_(std::move(pull)) {}
    std::string repr() const override { return "an iterator"; }

    Next next(Interpreter& python) {
        if (&python != maker_) python.fail("a rule cannot use up an iterator of its file");
        if (!pull_) python.fail("the iterator is running already, or has failed");
        const Interpreter::Descent descent(python, 2);
        Pull running = std::exchange(pull_, nullptr);
        Next item = running(python);
        pull_ = item ? std::move(running) : Pull([](Interpreter&) { return Next(); });
        return item;
    }

    void release() { pull_ = nullptr; }

private:
    const Interpreter* maker_;
    Pull pull_;
};

std::int64_t integerOf(const Interpreter& python, const Object& object) {
    const auto size = object.asSize();
    if (!size || !size->constant()) python.raise(object.repr() + " is not a plain integer");
    return *size->constant();
}

Object range(Interpreter& python, Arguments& given) {
    const Items& a = given.positional;
    const std::int64_t stop = integerOf(python, a[a.size() > 1 ? 1 : 0]);
    const std::int64_t step = a.size() > 2 ? integerOf(python, a[2]) : 1;
    if (step == 0) python.raise("the step of a range cannot be zero", "ValueError");
    Items items;
    for (Sym i = a.size() > 1 ? integerOf(python, a[0]) : 0;
         step > 0 ? *i.constant() < stop : *i.constant() > stop; i = i + step) {
        if (items.size() > Object::kMaxWeight) break;  // too long: the container refuses it
        items.push_back(Object::size(i));
    }
    return Object::container(Kind::Range, std::move(items));
}

/// Gives a tuple of one item from each.
Pull rowsOf(Interpreter& python, const Items& iterables, bool strict) {
    std::vector<Pull> columns;
    for (const Object& iterable : iterables) columns.push_back(pullFrom(python, iterable));
    return [columns, strict](Interpreter& p) -> Next {
        Items row;
        for (const Pull& column : columns) {
            if (Next item = column(p))
                row.push_back(std::move(*item));
            else if (!strict)
                return std::nullopt;
        }
        if (!row.empty() && row.size() < columns.size())
            p.raise("the arguments of zip() differ in length", "ValueError");
        return row.empty() ? Next() : Object::tuple(std::move(row));
    };
}

Object enumerate(Interpreter& python, Arguments& given) {
    const Items a = python.unpack("enumerate", std::exchange(given, {}), {"iterable", "start"}, 1);
    return makeIterator(
        python,
        [pull = pullFrom(python, a[0]),
         count = Sym(a[1].isNone() ? 0 : integerOf(python, a[1]))](Interpreter& p) mutable -> Next {
            const Next item = pull(p);
            return item ? Object::tuple({Object::size(std::exchange(count, count + 1)), *item})
                        : item;
        });
}

Object map(Interpreter& python, Arguments& given) {
    const Items& a = given.positional;
    return makeIterator(python,
                        [function = a[0], rows = rowsOf(python, {a.begin() + 1, a.end()}, false)](
                            Interpreter& p) -> Next {
                            const Next row = rows(p);
                            return row ? p.call(function, {row->items()}) : row;
                        });
}

Object filter(Interpreter& python, Arguments& given) {
    return makeIterator(python, [test = given.positional[0],
                                 pull = pullFrom(python, given.positional[1])](Interpreter& p) {
        Next item = pull(p);
        while (item && !p.isTrue(test.isNone() ? *item : p.call(test, {{*item}}))) item = pull(p);
        return item;
    });
}

Object next(Interpreter& python, Arguments& given) {
    const Items& a = given.positional;
    if (!a[0].as<Iterator>()) python.raise(a[0].repr() + " is not an iterator", "TypeError");
    if (Next item = a[0].as<Iterator>()->next(python)) return std::move(*item);
    if (a.size() < 2) python.raise("the iterator has no more items", "StopIteration");
    return a[1];
}

Object iteratorOver(Interpreter& python, Items items) {
    return makeIterator(python, pullFrom(python, Object::tuple(std::move(items))));
}

Object reversed(Interpreter& python, Arguments& given) {
    const Object& source = given.positional[0];
    if (source.as<Iterator>() || source.kind() == Kind::Set)
        python.raise(source.repr() + " cannot be reversed");
    const Items all = python.iterate(source);
    return iteratorOver(python, {all.rbegin(), all.rend()});
}

Object chain(Interpreter& python, const Items& iterables) {
    Items all;
    for (const Object& iterable : iterables)
        std::ranges::move(python.iterate(iterable), std::back_inserter(all));
    return iteratorOver(python, std::move(all));
}

Object product(Interpreter& python, Arguments& given) {
    std::vector<Items> columns;
    for (const Object& iterable : given.positional) columns.push_back(python.iterate(iterable));
    Items rows{Object::tuple({})};
    for (auto count = integerOf(python, given.take("repeat").value_or(Object::integer(1)));
         count > 0; --count) {
        python.spend(1);
        for (const Items& column : columns)
            for (const Object& row : std::exchange(rows, {}))
                for (const Object& item : column) {
                    Items longer = row.items();
                    longer.push_back(item);
                    python.spend(row.weight() + item.weight());
                    rows.push_back(Object::tuple(std::move(longer)));
                }
    }
    return iteratorOver(python, std::move(rows));
}

Object fold(Interpreter& python, std::string_view op, Object total, const Object& items) {
    for (const Object& item : python.iterate(items)) {
        total = binary(python, op, total, item);
        python.spend(total.weight());
    }
    return total;
}

Object reduce(Interpreter& python, Arguments& given) {
    const Items& a = given.positional;
    Next total = a.size() > 2 ? Next(a[2]) : std::nullopt;
    for (const Object& item : python.iterate(a[1]))
        total = total ? python.call(a[0], {{*total, item}}) : item;
    if (!total) python.raise("the list is empty", "TypeError");
    return *total;
}

Object keyOf(Interpreter& python, const Object& key, const Object& item) {
    return key.isNone() ? item : python.call(key, {{item}});
}

bool holds(Interpreter& python, std::string_view op, const Object& a, const Object& b) {
    python.spend(a.weight());
    return python.isTrue(binary(python, op, a, b));
}

Object extreme(Interpreter& python, std::string_view op, Arguments& given) {
    const Object key = given.take("key").value_or(Object());
    const Next fallback = given.take("default");
    const Items& a = given.positional;
    Next best;
    Object bestKey;
    for (const Object& item : a.size() == 1 ? python.iterate(a[0]) : a) {
        Object itsKey = keyOf(python, key, item);
        if (best && !holds(python, op, itsKey, bestKey)) continue;
        best = item;
        bestKey = std::move(itsKey);
    }
    if (!best && !fallback) python.raise("the list is empty", "ValueError");
    return best ? *best : *fallback;
}

Object anyIs(Interpreter& python, const Object& items, bool wanted) {
    const Pull pull = pullFrom(python, items);
    while (const Next item = pull(python))
        if (python.isTrue(*item) == wanted) return Object::boolean(wanted);
    return Object::boolean(!wanted);
}

Items itemsIn(Interpreter& python, const Arguments& given) {
    return given.positional.empty() ? Items() : python.iterate(given.positional[0]);
}

Object length(Interpreter& python, Arguments& given) {
    const Object& object = given.positional[0];
    if (object.as<Iterator>()) python.raise("an iterator has no length", "TypeError");
    return Object::integer(std::ssize(python.iterate(object)));
}

struct Entry {
    std::size_t least, most;
    Object (*body)(Interpreter&, Arguments&);
};

const std::map<std::string_view, Entry>& functions() {
    using P = Interpreter&;
    using A = Arguments&;
    constexpr std::size_t kAny = SIZE_MAX;
    const auto tuple = [](P p, A a) { return Object::tuple(itemsIn(p, a)); };
    const auto set = [](P p, A a) { return makeSet(p, itemsIn(p, a)); };
    static const std::map<std::string_view, Entry> table{
        {"len", {1, 1, length}},
        {"list", {0, 1, [](P p, A a) { return Object::list(itemsIn(p, a)); }}},
        {"tuple", {0, 1, tuple}},
        {"torch.Size", {0, 1, tuple}},
        {"set", {0, 1, set}},
        {"frozenset", {0, 1, set}},
        {"torch.utils._ordered_set.OrderedSet", {0, 1, set}},
        {"dict", {0, 1, makeDict}},
        {"range", {1, 3, range}},
        {"enumerate", {1, 2, enumerate}},
        {"zip",
         {0, kAny,
          [](P p, A a) {
              const bool strict = p.isTrue(a.take("strict").value_or(Object()));
              return makeIterator(p, rowsOf(p, a.positional, strict));
          }}},
        {"map", {2, kAny, map}},
        {"filter", {2, 2, filter}},
        {"reversed", {1, 1, reversed}},
        {"iter", {1, 1, [](P p, A a) { return makeIterator(p, pullFrom(p, a.positional[0])); }}},
        {"next", {1, 2, next}},
        {"sorted", {1, 1, [](P p, A a) { return Object::list(sortedItems(p, itemsIn(p, a), a)); }}},
        {"all", {1, 1, [](P p, A a) { return anyIs(p, a.positional[0], false); }}},
        {"any", {1, 1, [](P p, A a) { return anyIs(p, a.positional[0], true); }}},
        {"min", {1, kAny, [](P p, A a) { return extreme(p, "<", a); }}},
        {"max", {1, kAny, [](P p, A a) { return extreme(p, ">", a); }}},
        {"sum",
         {1, 2,
          [](P p, A a) {
              return fold(p, "+", a.positional.size() > 1 ? a.positional[1] : Object::integer(0),
                          a.positional[0]);
          }}},
        {"math.prod",
         {1, 1, [](P p, A a) { return fold(p, "*", Object::integer(1), a.positional[0]); }}},
        {"functools.reduce", {2, 3, reduce}},
        {"itertools.product", {0, kAny, product}},
        {"itertools.chain", {0, kAny, [](P p, A a) { return chain(p, a.positional); }}},
        {"itertools.chain.from_iterable", {1, 1, [](P p, A a) { return chain(p, itemsIn(p, a)); }}},
    };
    return table;
}

}  // namespace

Pull pullFrom(Interpreter& python, const Object& iterable) {
    if (iterable.as<Iterator>())
        return [iterable](Interpreter& p) { return iterable.as<Iterator>()->next(p); };
    const bool dict = iterable.kind() == Kind::Dict;
    Next source = iterable;
    if (iterable.isString()) source = charactersOf(python, iterable);
    if (iterable.native()) source = iterable.native()->asTuple();
    if (!source || !source->isContainer()) python.fail("cannot loop over " + iterable.repr());
    return [all = *source, step = std::size_t{dict ? 2U : 1U}, size = source->items().size(),
            at = std::size_t{0}](Interpreter& p) mutable -> Next {
        p.spend(1);
        if (all.kind() != Kind::List && all.items().size() != size)
            p.raise("it changes its size during the loop", "RuntimeError");
        return at < all.items().size() ? Next(all.items()[std::exchange(at, at + step)])
                                       : std::nullopt;
    };
}

Object makeIterator(Interpreter& python, Pull pull) {
    const auto iterator = std::make_shared<Iterator>(python, std::move(pull));
    python.spend(10);
    python.atEnd([iterator] { iterator->release(); });
    return {iterator};
}

bool isIterator(const Object& object) { return object.as<Iterator>() != nullptr; }

bool isIterationBuiltin(std::string_view name) { return functions().contains(name); }

Object callIterationBuiltin(Interpreter& python, std::string_view name, Arguments& arguments) {
    const Entry& entry = functions().at(name);
    const std::size_t count = arguments.positional.size();
    if (count >= entry.least && count <= entry.most) {
        Object result = entry.body(python, arguments);
        if (arguments.keywords.empty()) return result;
    }
    python.fail("these arguments of " + std::string(name) + "() are not supported");
}

Items sortedItems(Interpreter& python, const Items& items, Arguments& keywords) {
    const Object key = keywords.take("key").value_or(Object());
    const bool reverse =
        integerOf(python, keywords.take("reverse").value_or(Object::boolean(false))) != 0;
    Items keys, sorted;
    for (const Object& item : items) {
        // By insertion, which is stable, and safe even where `<` is no order.
        Object itsKey = keyOf(python, key, item);
        std::size_t low = 0;
        for (std::size_t high = keys.size(); low < high;) {
            const std::size_t middle = (low + high) / 2;
            if (holds(python, reverse ? ">" : "<", itsKey, keys[middle]))
                high = middle;
            else
                low = middle + 1;
        }
        python.spend((keys.size() - low) / 8);
        keys.insert(keys.begin() + static_cast<std::ptrdiff_t>(low), std::move(itsKey));
        sorted.insert(sorted.begin() + static_cast<std::ptrdiff_t>(low), item);
    }
    return sorted;
}

}  // namespace fxlens::python
