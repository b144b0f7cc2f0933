#include <algorithm>
#include <cmath>

#include "core/ops/eval/kernels/Kernels.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::eval {
namespace {

/// Element `i` along `dim` comes from `source(i)`, or is `fill` where that is out of range.
Array rearranged(const Array& array, std::size_t dim, std::size_t length,
                 const std::function<std::int64_t(std::int64_t)>& source, double fill = 0) {
    return alongLines(array, dim, length, [&](Line from, std::span<double> to) {
        for (std::size_t i = 0; i < to.size(); ++i) {
            const auto place = static_cast<std::size_t>(source(static_cast<std::int64_t>(i)));
            to[i] = place < from.size() ? from[place] : fill;
        }
    });
}

std::int64_t modulo(std::int64_t a, std::int64_t b) { return b == 0 ? 0 : (a % b + b) % b; }

Outputs concatenate(In op) {
    std::vector<Array> parts = op.arrays(0);
    std::erase_if(parts, [](const Array& part) { return part.size() == 0; });
    if (parts.empty()) return Array();
    const std::size_t d = op.dim("dim", op.resultShape().size());
    if (op.name() == "stack")
        for (Array& part : parts)
            part.shape.insert(part.shape.begin() + static_cast<std::ptrdiff_t>(d), 1);
    return concatenated(parts, d);
}

Array padded(In op, Array array, const std::vector<std::int64_t>& amounts) {
    const std::string_view mode = op.name() == "pad" ? op.text("mode") : op.name();
    for (std::size_t i = 0; i + 1 < amounts.size(); i += 2) {
        const std::size_t d = array.rank() - 1 - i / 2;
        const auto size = static_cast<std::int64_t>(array.shape.at(d));
        const auto source = [&](std::int64_t place) {
            place -= amounts[i];
            if (mode.starts_with("refl")) return size - 1 - std::abs(size - 1 - std::abs(place));
            if (mode.starts_with("repl")) return std::max(std::min(place, size - 1), {});
            return mode == "circular" ? modulo(place, size) : place;
        };
        array = rearranged(array, d, numbersOf({size + amounts[i] + amounts[i + 1]})[0], source,
                           op.scalar("value"));
    }
    return array;
}

Outputs padBackward(In op) {
    const Array sources = padded(op, counting(op.shape("self")), op.integers("padding"));
    const Array given = reshaped(op.array(0), sources.shape);
    Array gradient(op.shape("self"), 0);
    for (std::size_t i = 0; i < given.size(); ++i)
        gradient[checkedIndex(sources[i], gradient.size())] += given[i];
    return gradient;
}

Outputs repeat(In op) {
    const Shape shape = op.resultShape();
    Array array = op.array(0);
    array.shape.insert(array.shape.begin(), shape.size() - array.rank(), 1);
    for (std::size_t d = 0; d < shape.size(); ++d) {
        const auto size = static_cast<std::int64_t>(array.shape[d]);
        array = rearranged(array, d, shape[d], [&](std::int64_t i) { return modulo(i, size); });
    }
    return array;
}

Outputs repeatInterleave(In op) {
    const bool indices = op.parameterName(0) == "repeats";
    Array array = indices ? counting(op.shape(0)) : op.array(0);
    if (!op.has("dim")) array.shape = {array.size()};
    const std::size_t d = op.has("dim") ? op.axis() : 0;
    const Array repeats = expanded(op.array("repeats"), {array.shape.at(d)});
    std::vector<std::int64_t> sources;
    for (std::size_t i = 0; i < repeats.size(); ++i)
        sources.resize(countOf({sources.size() + checkedIndex(repeats[i], 1U << 20U)}),
                       static_cast<std::int64_t>(i));
    return rearranged(array, d, sources.size(),
                      [&](std::int64_t i) { return sources[static_cast<std::size_t>(i)]; });
}

Outputs flip(In op) {
    Array array = op.array(0);
    if (array.rank() == 0) return array;
    for (const std::size_t d : op.dims(1, array.rank())) {
        const auto last = static_cast<std::int64_t>(array.shape[d]) - 1;
        array = rearranged(array, d, array.shape[d], [&](std::int64_t i) { return last - i; });
    }
    return array;
}

Outputs roll(In op) {
    Array array = op.array(0);
    const auto shifts = op.integers("shifts"), dims = op.integers("dims");
    if (dims.empty()) array.shape = {array.size()};
    for (std::size_t k = 0; k < shifts.size(); ++k) {
        const std::size_t d = dims.empty() ? 0 : meta::wrap(dims.at(k), array.rank());
        const auto size = static_cast<std::int64_t>(array.shape.at(d));
        array = rearranged(array, d, array.shape[d],
                           [&](std::int64_t i) { return modulo(i - shifts[k], size); });
    }
    return array;
}

Outputs triangle(In op) {
    const Array self = op.array(0);
    const double diagonal = op.scalar("diagonal"), sign = op.name() == "tril" ? -1 : 1;
    const Array kept =
        zip(coordinates(self.shape, self.rank() - 1), coordinates(self.shape, self.rank() - 2),
            [&](double column, double row) { return sign * (column - row - diagonal) >= 0; });
    return where(kept, self, 0.0);
}

TensorMeta diagonalOf(In op, TensorMeta whole) {
    const std::size_t a = op.dim("dim1", whole.shape.size()),
                      b = op.dim("dim2", whole.shape.size());
    const std::int64_t offset = op.integer("offset");
    whole = meta::sliced(whole, offset >= 0 ? b : a, Sym(std::abs(offset)), std::nullopt, 1);
    const Sym length = meta::minOf(whole.shape[a], whole.shape[b]);
    const Sym stride = whole.stride->at(a) + whole.stride->at(b);
    for (Sizes* sizes : {&whole.shape, &*whole.stride})
        *sizes = meta::without(meta::without(*sizes, std::max(a, b)), std::min(a, b));
    whole.shape.push_back(length);
    whole.stride->push_back(stride);
    return whole;
}

/// The part of a new tensor that a slice, select or diagonal names.
TensorMeta partOf(In op, const TensorMeta& whole) {
    if (op.name().starts_with("diag")) return diagonalOf(op, whole);
    const std::size_t d = op.dim("dim", whole.shape.size());
    if (op.name().starts_with("select")) return meta::selected(whole, d, op.size("index"));
    const auto bound = [&](const char* name) {
        return op.has(name) ? std::optional(op.size(name)) : std::nullopt;
    };
    return meta::sliced(whole, d, bound("start"), bound("end"), op.size("step"));
}

Outputs scatterIntoView(In op) {
    const bool keeps = op.has("src"), strided = op.name().starts_with("as_strided");
    const TensorMeta& layout = op.resultMeta();
    const Tensor whole({.dtype = DType::Float64,
                        .shape = layout.shape,
                        .stride = strided ? layout.stride : std::nullopt,
                        .offset = strided ? layout.offset : std::nullopt});
    if (keeps) whole.write(op.array(0));
    const TensorMeta part = strided
                                ? TensorMeta{DType::Float64, op.sizes("size"), op.sizes("stride"),
                                             op.size("storage_offset", *whole.meta().offset)}
                                : partOf(op, whole.meta());
    whole.viewedAs(part).write(keeps ? op.array("src") : op.array(0));
    return whole.read();
}

Outputs pixelShuffle(In op) {
    const Array self = op.array(0);
    const std::size_t r = op.count(1), height = self.fromEnd(2), width = self.fromEnd(1);
    if (self.size() == 0) return Array();
    const std::size_t planes = self.size() / height / width;
    if (op.name() == "pixel_shuffle")
        return permuted(reshaped(self, {planes / r / r, r, r, height, width}), {0, 3, 1, 4, 2});
    return permuted(reshaped(self, {planes, height / r, r, width / r, r}), {0, 2, 4, 1, 3});
}

Outputs difference(In op) {
    if (op.count("n") == 0) return op.array(0);
    std::vector<Array> parts;
    for (const char* name : {"prepend", "self", "append"})
        if (op.has(name)) parts.push_back(op.array(name));
    const std::size_t d = op.axis();
    Array array = concatenated(parts, d);
    for (std::size_t n = op.count("n"); n > 0 && array.shape[d] > 0; --n) {
        const std::size_t length = array.shape[d] - 1;
        array = narrowed(array, d, 1, length) - narrowed(array, d, 0, length);
        if (op.resultMeta().dtype == DType::Bool) array = array * array;
    }
    return array;
}

}  // namespace

KernelTable copyKernels() {
    return {
        {"clone _to_copy convert_element_type device_put to type_as float double half bfloat16 "
         "long int short char byte bool contiguous reshape reshape_as flatten ravel view "
         "_unsafe_view lift_fresh_copy _lazy_clone inductor_force_stride_order",
         [](In op) -> Outputs { return op.array(0); }},
        {"view_copy",
         [](In op) -> Outputs {
             if (op.has("dtype")) op.decline();
             return op.array(0);
         }},
        {"copy", [](In op) -> Outputs { return op.array(1); }},
        {"cat concat concatenate stack", concatenate},
        {"pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
         "replication_pad2d replication_pad3d",
         [](In op) -> Outputs { return padded(op, op.array(0), op.integers(1)); }},
        {"reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward "
         "replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward",
         padBackward},
        {"repeat tile", repeat},
        {"repeat_interleave", repeatInterleave},
        {"flip rev", flip},
        {"roll", roll},
        {"tril triu", triangle},
        {"slice_scatter select_scatter diagonal_scatter as_strided_scatter slice_backward "
         "select_backward diagonal_backward diag_embed",
         scatterIntoView},
        {"pixel_shuffle pixel_unshuffle", pixelShuffle},
        {"diff", difference},
    };
}

}  // namespace fxlens::eval
