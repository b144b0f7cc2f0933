#include "core/readers/files/ExcerptReader.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/ir/print/GraphLimits.h"
#include "core/readers/text/ListingReader.h"
#include "core/readers/text/ReadableReader.h"
#include "core/readers/text/ReproReader.h"

namespace fxlens {

using Form = Excerpt::Form;

Graph graphOf(const Excerpt& excerpt, const Progress& progress) {
    if (excerpt.overLimit)
        throw InputError(excerpt.line, fmt::format("the graph's text is over the limit of {} MiB",
                                                   kMaxExcerptBytes >> 20));
    const TextPosition position{excerpt.text, excerpt.line};
    switch (excerpt.form) {
        case Form::Python: return readReadable(position, progress);
        case Form::Repro: return readRepro(position, progress);
        case Form::Listing: return readListing(position, progress);
        case Form::Table: return readTable(position, progress);
        case Form::Dot: break;
    }
    throw InputError(excerpt.line, "this is a drawing; `fxlens print` turns its graph into text");
}

bool hasMarkOfFx(const Excerpt& excerpt) {
    static constexpr std::array<std::string_view, 5> marks{"class GraphModule(", "class <lambda>(",
                                                           "class Repro(", ";  ", ": \""};
    if (excerpt.form == Form::Dot) return contains(excerpt.text, "op_code=");
    const bool python = excerpt.form == Form::Python || excerpt.form == Form::Repro;
    return !python || !excerpt.place.stage.empty() ||
           std::ranges::any_of(marks, [&](auto mark) { return contains(excerpt.text, mark); });
}

PackedGraph packed(const Excerpt& excerpt) {
    const std::string& text = excerpt.text;
    uLongf length = compressBound(text.size());
    std::vector<Bytef> bytes(length);
    if (compress2(bytes.data(), &length, reinterpret_cast<const Bytef*>(text.data()), text.size(),
                  Z_BEST_SPEED) != Z_OK)
        throw std::bad_alloc();
    auto kept = std::make_shared<const std::vector<Bytef>>(bytes.data(), bytes.data() + length);
    const auto unpack = [kept, size = text.size(), form = excerpt.form,
                         line = excerpt.line](const Progress& progress) {
        Excerpt whole{form, std::string(size, '\0'), line};
        uLongf room = size;
        if (uncompress(reinterpret_cast<Bytef*>(whole.text.data()), &room, kept->data(),
                       kept->size()) != Z_OK)
            throw std::bad_alloc();
        return graphOf(whole, progress);
    };
    return {unpack, length};
}

}  // namespace fxlens
