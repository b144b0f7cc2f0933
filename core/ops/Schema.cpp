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
    if (const auto mark = parameter.type.find("Tensor("); mark != std::string::npos) {
        parameter.aliased = true;
        parameter.written = contains(parameter.type, "!");
        const auto open = parameter.type.find('(', mark);
        parameter.type.erase(open, parameter.type.find(')', open) - open + 1);
    }
    return parameter;
}

}  // namespace

Schema::Schema(std::string_view text) : signature(text) {
    bool keywordOnly = false;
    for (const std::string_view item : itemsOf(text)) {
        if (item == "*") keywordOnly = true;
        if (item == "*" || item == "...") continue;
        parameters.push_back(parseParameter(item));
        parameters.back().keywordOnly = keywordOnly;
    }
}

bool Schema::isMutable() const { return std::ranges::any_of(parameters, &Parameter::written); }

std::optional<BoundArguments> BoundArguments::bind(const Schema& schema, const Call& call) {
    BoundArguments bound;
    bound.schema_ = &schema;
    bound.values_.reserve(schema.parameters.size());
    std::size_t used = 0;
    for (const Schema::Parameter& parameter : schema.parameters) {
        const std::size_t position = bound.values_.size();
        const Argument* value = position < call.args.size() && !parameter.keywordOnly
                                    ? &call.args[position]
                                    : call.kwarg(parameter.name);
        if (value)
            ++used;
        else if (parameter.defaultValue)
            value = &*parameter.defaultValue;
        else
            return std::nullopt;
        bound.values_.push_back(value);
    }
    if (used != call.args.size() + call.kwargs.size()) return std::nullopt;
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
