#include "core/ops/Schema.h"

#include <algorithm>
#include <charconv>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

/// The comma-separated items inside the bracket that `text` starts with.
std::vector<std::string_view> itemsOf(std::string_view text) {
    std::vector<std::string_view> items;
    std::size_t start = 1;
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '\\') ++i;
        if (c == '"') quoted = !quoted;
        if (quoted) continue;
        if (c == '(' || c == '[') ++depth;
        if (c == ')' || c == ']') --depth;
        if (depth > 1 || (depth == 1 && c != ',')) continue;
        if (const auto item = trimmed(text.substr(start, i - start)); !item.empty())
            items.push_back(item);
        start = i + 1;
        if (depth == 0) break;
    }
    return items;
}

Argument parseDefault(std::string_view text) {
    if (text == "None") return {};
    if (text == "True" || text == "False") return Argument::boolean(text == "True");
    if (text.starts_with('"')) return Argument::string(text.substr(1, text.size() - 2));
    if (const auto integer = toInteger(text)) return Argument::integer(*integer);
    if (text.starts_with('[')) {
        std::vector<Argument> items;
        for (const std::string_view item : itemsOf(text)) items.push_back(parseDefault(item));
        return Argument::list(std::move(items));
    }
    double real = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), real).ec == std::errc{})
        return Argument::real(real);
    return Argument::verbatim(text);
}

/// "Tensor(a!)? out=None"
Schema::Parameter parseParameter(std::string_view text) {
    Schema::Parameter parameter;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
        parameter.defaultValue = parseDefault(text.substr(equals + 1));
        text = text.substr(0, equals);
    }
    const auto space = text.rfind(' ');
    parameter.name = text.substr(space + 1);
    parameter.type = text.substr(0, space);
    parameter.written = contains(parameter.type, "!");
    if (const auto mark = parameter.type.find("Tensor("); mark != std::string::npos) {
        parameter.aliased = true;
        const auto open = parameter.type.find('(', mark);
        parameter.type.erase(open, parameter.type.find(')', open) - open + 1);
    }
    return parameter;
}

/// Python's bindings take these names for the schema's.
bool namesParameter(std::string_view keyword, std::string_view parameter) {
    return (parameter == "self" && (keyword == "input" || keyword == "x")) ||
           (parameter == "dim" && keyword == "axis") ||
           (parameter == "keepdim" && keyword == "keepdims");
}

bool isIgnored(const Argument& keyword) {
    const std::string& name = keyword.name().text();
    return name == "requires_grad" || name == "_stacklevel" || keyword.items()[0].isNone();
}

}  // namespace

Schema::Schema(std::string_view text) : signature(text) {
    if (const auto arrow = text.rfind(") -> "); arrow != std::string_view::npos)
        results = text.substr(arrow + std::string_view(") -> ").size());
    bool keywordOnly = false;
    for (const std::string_view item : itemsOf(text)) {
        if (item == "*") keywordOnly = true;
        if (item == "*" || item == "...") continue;
        parameters.push_back(parseParameter(item));
        parameters.back().keywordOnly = keywordOnly;
    }
}

bool Schema::isMutable() const { return std::ranges::any_of(parameters, &Parameter::written); }

bool Schema::hasOut() const {
    return std::ranges::any_of(parameters,
                               [](const Parameter& p) { return p.written && p.keywordOnly; });
}

bool Schema::bind(std::span<const Argument> args, std::span<const Argument> kwargs,
                  std::span<const Argument*> slots, Caller caller) const {
    static const Argument none;
    const bool python = caller == Caller::Python;
    std::size_t placed = 0;
    for (; placed < std::min(args.size(), parameters.size()) && !parameters[placed].keywordOnly;
         ++placed)
        slots[placed] = &args[placed];
    bool fits = placed == args.size();
    for (const Argument& keyword : kwargs) {
        auto found = std::ranges::find(parameters, keyword.name(), &Parameter::name);
        if (found == parameters.end() && python)
            found = std::ranges::find_if(parameters, [&](const Parameter& parameter) {
                return namesParameter(keyword.name().text(), parameter.name.text());
            });
        const auto position = static_cast<std::size_t>(found - parameters.begin());
        if (found != parameters.end() && !slots[position])
            slots[position] = keyword.items().data();
        else
            fits = fits && python && isIgnored(keyword);
    }
    for (std::size_t i = placed; i < parameters.size(); ++i) {
        if (slots[i]) continue;
        if (const auto& defaultValue = parameters[i].defaultValue)
            slots[i] = &*defaultValue;
        else if (python && parameters[i].type.ends_with('?'))
            slots[i] = &none;
        else
            fits = false;
    }
    return fits;
}

std::optional<BoundArguments> BoundArguments::bind(const Schema& schema, const Call& call,
                                                   Schema::Caller caller) {
    BoundArguments bound;
    bound.schema_ = &schema;
    bound.values_.resize(schema.parameters.size());
    if (!schema.bind(call.args, call.kwargs, bound.values_, caller)) return std::nullopt;
    return bound;
}

const Argument* BoundArguments::find(std::string_view name) const {
    for (std::size_t i = 0; i < values_.size(); ++i)
        if (schema_->parameters[i].name.text() == name) return values_[i];
    return nullptr;
}

const Argument& BoundArguments::operator[](std::string_view name) const {
    static const Argument none;
    const Argument* value = find(name);
    return value ? *value : none;
}

}  // namespace fxlens
