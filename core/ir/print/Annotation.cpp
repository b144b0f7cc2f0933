#include "core/ir/print/Annotation.h"

#include <fmt/format.h>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/GraphLimits.h"
#include "core/syntax/Lexer.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

/// Removes "[a, Max(1, b)]" from the front of `text`.
std::optional<Sizes> takeSizes(std::string_view& text) {
    if (!text.starts_with('[')) return std::nullopt;
    Sizes sizes;
    std::size_t start = 1;
    int depth = 0;
    for (std::size_t i = 1; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '(') ++depth;
        if (c == ')') --depth;
        if (depth != 0 || (c != ',' && c != ']')) continue;
        const std::string_view size = trimmed(text.substr(start, i - start));
        if (sizes.size() == kMaxRank) return std::nullopt;
        if (!size.empty() || c == ',') sizes.push_back(parseSym(size));
        start = i + 1;
        if (c == ']') {
            text.remove_prefix(start);
            return sizes;
        }
    }
    return std::nullopt;
}

/// Removes "f32[4, 8][8, 1]cuda:0" from the front of `text`.
std::optional<TensorMeta> takeTensor(std::string_view& text) {
    const std::string_view abbreviation = text.substr(0, text.find('['));
    const auto dtype = dtypeAbbreviated(abbreviation);
    text.remove_prefix(abbreviation.size());
    auto shape = takeSizes(text);
    if (!dtype || !shape) return std::nullopt;
    TensorMeta tensor{.dtype = *dtype, .shape = std::move(*shape), .stride = takeSizes(text)};
    // A sparse or nested tensor has no stride for each dimension.
    if (tensor.stride && tensor.stride->size() != tensor.shape.size()) return std::nullopt;
    const std::string_view device = text.substr(0, text.find_first_of(",)[ "));
    tensor.device = device;
    text.remove_prefix(device.size());
    return tensor;
}

std::string inQuotes(std::string_view text) {
    if (text.find_first_of("\"\\\n") != std::string_view::npos) return pythonRepr(text);
    return fmt::format("\"{}\"", text);
}

Value parseKnownForms(std::string_view text) {
    if (text.starts_with("Sym(") && text.ends_with(')'))
        return parseSym(text.substr(4, text.size() - 5));
    const auto open = text.find('(');
    const bool subclass = open != std::string_view::npos && isIdentifier(text.substr(0, open));
    std::string_view rest = subclass ? text.substr(open + 1) : text;
    auto tensor = takeTensor(rest);
    if (!tensor || (!subclass && !rest.empty())) return {};
    const Value value(std::move(*tensor));
    return subclass ? value.annotatedAs(inQuotes(text)) : value;
}

}  // namespace

Value parseAnnotation(std::string_view text) {
    try {
        if (Value value = parseKnownForms(text); value.isKnown()) return value;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): kept as text, below
    }
    return Value().annotatedAs(inQuotes(text));
}

std::string annotationOf(const Value& value) {
    if (!value.annotation().empty()) return std::string(value.annotation());
    const TensorMeta* tensor = value.tensor();
    if (!tensor) return value.scalar() ? inQuotes(summaryOf(value)) : std::string();
    return inQuotes(summaryOf(value) + (tensor->stride ? sizesText(*tensor->stride) : "") +
                    tensor->device.text());
}

std::string summaryOf(const Value& value) {
    if (const TensorMeta* tensor = value.tensor())
        return std::string(infoOf(tensor->dtype).abbreviation) + sizesText(tensor->shape);
    if (const Sym* scalar = value.scalar()) return fmt::format("Sym({})", scalar->text());
    const auto itemText = [](const Value& item) {
        const std::string text = summaryOf(item);
        return text.empty() ? "_" : text;
    };
    if (const Value::List* items = value.list()) return "(" + joined(*items, ", ", itemText) + ")";
    return {};
}

}  // namespace fxlens
