// Strings, as far as rules make names of them and test those.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/base/Strings.h"
#include "core/ops/OperatorTable.h"
#include "core/syntax/Literals.h"
#include "core/tracer/PythonLibrary.h"

namespace fxlens::python {
namespace {

using Kind = Object::Kind;
using Items = Object::Items;

const std::string& textOf(const Interpreter& python, const Object& object) {
    if (!object.isString()) python.raise(object.repr() + " is not a string", "TypeError");
    return object.name();
}

void requireAscii(const Interpreter& python, std::string_view text) {
    if (std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; }))
        python.fail("only the characters of ASCII are supported here");
}

Items piecesOf(Interpreter& python, std::string_view text, std::string_view separator) {
    if (separator.empty()) python.fail("an empty separator is not supported");
    Items pieces;
    for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
        pieces.push_back(makeString(python, text.substr(0, at)));
        text.remove_prefix(at + separator.size());
    }
    pieces.push_back(makeString(python, text));
    return pieces;
}

Object joinedBy(Interpreter& python, std::string_view separator, const Items& pieces) {
    return makeString(python, joined(pieces, separator, [&](const Object& piece) {
                          python.spend(separator.size() + piece.name().size());
                          return textOf(python, piece);
                      }));
}

Object callMethod(Interpreter& python, std::string text, std::string_view name, Arguments given) {
    python.spend(text.size());
    if (name == "lower" || name == "upper") {
        python.unpack(name, std::move(given), {}, 0);
        requireAscii(python, text);
        for (char& c : text)
            c = static_cast<char>(name == "lower" ? std::tolower(c) : std::toupper(c));
        return makeString(python, text);
    }
    if (name == "replace") {
        const Items a = python.unpack(name, std::move(given), {"old", "new"}, 2);
        return joinedBy(python, textOf(python, a[1]), piecesOf(python, text, textOf(python, a[0])));
    }
    if (given.positional.size() != 1 || !given.keywords.empty())
        python.fail(fmt::format("these arguments of {}() are not supported", name));
    const Object& other = given.positional[0];
    if (name == "join") return joinedBy(python, text, python.iterate(other));
    if (name == "split") return Object::list(piecesOf(python, text, textOf(python, other)));
    return Object::boolean(std::ranges::any_of(
        other.kind() == Kind::Tuple ? other.items() : given.positional, [&](const Object& end) {
            return name == "startswith" ? text.starts_with(textOf(python, end))
                                        : text.ends_with(textOf(python, end));
        }));
}

}  // namespace

Object makeString(Interpreter& python, std::string_view text) {
    python.spend(1 + text.size());  // Its memory is never given back.
    return Object::string(text);
}

Object charactersOf(Interpreter& python, const Object& string) {
    requireAscii(python, string.name());
    python.spend(string.name().size());
    Items characters;
    for (const char& c : string.name())
        characters.push_back(Object::string(std::string_view(&c, 1)));
    return Object::tuple(std::move(characters));
}

std::string spelled(Interpreter& python, const Object& object, bool asRepr) {
    const auto each = [&](const Object& item) { return spelled(python, item, true); };
    python.spend(1 + object.name().size());
    if (object.isString()) {
        if (asRepr) requireAscii(python, object.name());
        return asRepr ? pythonRepr(object.name()) : object.name();
    }
    if (object.argument().kind() == Argument::Kind::Float)
        return pythonRepr(*object.argument().asNumber());
    if (object.kind() == Kind::List) return "[" + joined(object.items(), ", ", each) + "]";
    if (object.kind() == Kind::Tuple)
        return "(" + joined(object.items(), ", ", each) + (object.items().size() == 1 ? ",)" : ")");
    if (object.kind() == Kind::Symbol && !asRepr && object.name().starts_with("torch.ops."))
        return std::string(withoutPrefix(object.name(), "torch.ops."));
    if (object.kind() == Kind::Constant && object.argument().kind() == Argument::Kind::Construct &&
        object.name() == "device" && !asRepr) {
        const Object index = *plainAttribute(python, object, "index");
        return plainAttribute(python, object, "type").value_or(Object()).name() +
               (index.isNone() ? "" : ":" + index.repr());
    }
    if (object.kind() != Kind::Constant && object.kind() != Kind::Size)
        python.fail("the text of " + object.repr() + " is not supported");
    return object.repr();
}

std::optional<Object> stringMethod(const Object& string, std::string_view name) {
    if (!isAmong(name, "startswith endswith split join replace lower upper")) return std::nullopt;
    return builtin(std::string(name),
                   [string, method = std::string(name)](Interpreter& python, Arguments given) {
                       return callMethod(python, string.name(), method, std::move(given));
                   });
}

}  // namespace fxlens::python
