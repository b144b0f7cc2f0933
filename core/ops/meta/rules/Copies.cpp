#include <algorithm>
#include <numeric>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

Tensor converted(In op, DType dtype, Name device) {
    Tensor result = withDType(freshLike(op.self(), op.format(Format::Preserve)), dtype);
    result.device = device;
    return result;
}

/// `to` and its kin return their tensor if it already is what they ask for.
Result convertIfNeeded(In op, DType dtype, Name device) {
    const Tensor& self = op.self();
    const Format format = op.format(Format::Preserve);
    if (format != Format::Preserve) op.mayCopy();
    const bool kept = dtype == self.dtype && (device == self.device || self.device.empty()) &&
                      !op.flag("copy") &&
                      (format == Format::Preserve || format == suggestedFormat(self));
    return kept ? self : converted(op, dtype, device);
}

Result convertTo(In op) {
    const Tensor& model = op.has("other") ? op.tensor("other") : op.self();
    return convertIfNeeded(op, op.dtype(model.dtype), op.device(model.device));
}

Result cast(In op) {
    return convertIfNeeded(op, dtypeCalled(op.name()).value_or(op.self().dtype), op.self().device);
}

Result contiguous(In op) {
    op.mayCopy();
    const Format format = op.format(Format::Contiguous);
    if (format == Format::Contiguous && isContiguous(op.self())) {
        // Contiguous either way, so the strides are known even if the input's are not.
        Tensor self = op.self();
        if (!op.value(op[0]).tensor()->stride) self = {self.dtype, self.shape, {}, {}, self.device};
        return self;
    }
    return isContiguous(op.self(), format) ? op.self() : freshLike(op.self(), format);
}

Tensor concatenated(const std::vector<const Tensor*>& tensors, std::int64_t dimension) {
    const auto counts = [](const Tensor* t) { return rank(*t) != 1 || !is(t->shape[0], 0); };
    const auto model = std::ranges::find_if(tensors, counts);
    const Tensor& first = model == tensors.end() ? *tensors[0] : **model;
    requireRank(first, 1);
    const std::size_t d = model == tensors.end() ? 0 : wrap(dimension, rank(first));
    Tensor result = fresh(first, replaced(first.shape, d, 0));
    Format format = suggestedFormat(first);
    for (const Tensor* tensor : tensors) {
        result.dtype = promote(result.dtype, tensor->dtype);
        if (suggestedFormat(*tensor) != format) format = Format::Contiguous;
        if (!counts(tensor)) continue;
        requireSameDevice(first, *tensor);
        require(rank(*tensor) == rank(first) &&
                    mayEqual(without(tensor->shape, d), without(first.shape, d)),
                "{} and {} differ outside dimension {}", first.shape, tensor->shape, d);
        result.shape[d] = result.shape[d] + tensor->shape[d];
    }
    return rank(result) < 4 ? result : inFormat(std::move(result), format);
}

/// Concatenates what `prepare` makes of each tensor.
template <class Prepare>
Tensor concatenated(In op, std::int64_t dimension, const Prepare& prepare) {
    std::forward_list<Tensor> prepared;
    std::vector<const Tensor*> tensors = op.tensors(0);
    for (const Tensor*& tensor : tensors) tensor = &prepared.emplace_front(prepare(*tensor));
    return concatenated(tensors, dimension);
}

Result stack(In op) {
    const auto tensors = op.tensors(0);
    const Sizes& shape = tensors[0]->shape;
    for (const Tensor* tensor : tensors)
        require(mayEqual(tensor->shape, shape), "{} and {} cannot be stacked", shape,
                tensor->shape);
    const std::size_t d = op.dim("dim", shape.size() + 1);
    const auto dimension = static_cast<std::int64_t>(d);
    if (d == shape.size())
        return concatenated(op, dimension, [&](const Tensor& t) { return unsqueezed(t, d); });
    const Tensor joined = concatenated(tensors, dimension);
    const Sizes stacked = inserted(shape, d, static_cast<std::int64_t>(tensors.size()));
    return joined.stride ? reshaped(joined, stacked) : fresh(joined, stacked);
}

template <std::size_t least>
Tensor raised(Tensor tensor) {
    while (rank(tensor) < least) tensor = unsqueezed(tensor, rank(tensor) == 2 ? 2 : 0);
    return tensor;
}

Result pad(In op) {
    const Tensor& self = op.self();
    const Sizes amounts = op.sizes(1);
    require(amounts.size() % 2 == 0 && amounts.size() <= 2 * rank(self),
            "the padding {} does not fit {}", amounts, self.shape);
    Sizes shape = self.shape;
    for (std::size_t i = 0; i < amounts.size(); ++i) {
        Sym& size = shape[shape.size() - 1 - i / 2];
        size = size + amounts[i];
    }
    const bool constant = op.name() == "constant_pad_nd" || op.text("mode") == "constant";
    if (!constant)
        return op.text("mode") == "circular" || amounts.size() != 4 ? fresh(self, shape)
                                                                    : freshInFormatOf(self, shape);
    if (std::ranges::all_of(amounts, [](const Sym& n) { return n.constant().value_or(1) <= 0; }))
        return freshLike(withStrides(fresh(self, shape), strides(self)));
    return freshInFormatOf(self, shape);
}

Result repeat(In op) {
    const Sizes& shape = op.self().shape;
    Sizes result = op.sizes(1);
    if (op.name() == "tile" && result.size() < shape.size())
        result = Sizes(shape.size() - result.size(), 1) + result;
    require(result.size() >= shape.size(), "{} has too few repeats for {}", result, shape);
    for (std::size_t i = 1; i <= shape.size(); ++i)
        result[result.size() - i] = result[result.size() - i] * shape[shape.size() - i];
    return fresh(op.self(), result);
}

Result repeatInterleave(In op) {
    const Tensor& self = op.self();
    const auto total = [&](const Sym& size) {
        if (op.has("output_size")) return op.size("output_size");
        return op.tensorIf("repeats") ? op.unbacked() : size * op.size("repeats");
    };
    if (!op.has("dim")) return fresh(self, {total(product(self.shape))});
    const std::size_t d = op.dim("dim", rank(self));
    return fresh(self, replaced(self.shape, d, total(sizeAt(self, op.integer("dim")))));
}

/// The scatter of a view keeps the whole layout of its base, unless elements of that overlap.
Result scatterIntoView(In op) {
    const Tensor& self = op.self();
    for (std::size_t d = 0; d < rank(self); ++d)
        if (is(strides(self)[d], 0) && !is(self.shape[d], 1)) return freshLike(self);
    Tensor result = self;
    result.storage = kNewStorage;
    return result;
}

Result pixelShuffle(In op) {
    const Tensor& self = op.self();
    requireRank(self, 3);
    const Sym factor = op.size(1);
    const Sym &c = sizeAt(self, -3), &h = sizeAt(self, -2), &w = sizeAt(self, -1);
    const Sizes shape = leading(self.shape, 3) +
                        (op.name() == "pixel_unshuffle"
                             ? Sizes{c * factor * factor, floorDiv(h, factor), floorDiv(w, factor)}
                             : Sizes{floorDiv(c, factor * factor), h * factor, w * factor});
    return self.device == Name("cpu") ? freshInFormatOf(self, shape) : fresh(self, shape);
}

Result diagonalEmbed(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const Sym side = self.shape.back() + Sym::apply("Abs", {op.size(1)});
    if (!op.has("dim1")) return fresh(self, {side, side});
    const std::size_t a = op.dim("dim1", rank(self) + 1), b = op.dim("dim2", rank(self) + 1);
    return fresh(self, inserted(inserted(leading(self.shape, 1), std::min(a, b), side),
                                std::max(a, b), side));
}

Result diag(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1, 2);
    if (rank(self) == 1) return diagonalEmbed(op);
    const Sym k = op.size(1);
    return fresh(self, {maxOf(minOf(self.shape[0] + minOf(k, 0), self.shape[1] - maxOf(k, 0)), 0)});
}

Result difference(In op) {
    const std::int64_t dimension = op.integer("dim");
    std::vector<const Tensor*> parts{op.tensorIf("prepend"), &op.self(), op.tensorIf("append")};
    std::erase(parts, nullptr);
    if (is(op.size("n"), 0)) return freshLike(op.self());
    Tensor whole = parts.size() > 1 ? concatenated(parts, dimension) : op.self();
    if (!whole.stride) whole = inFormat(whole, Format::Contiguous);
    return pointwise(sliced(whole, wrap(dimension, rank(whole)), op.size("n"), std::nullopt, 1));
}

Result gatherAcrossRanks(In op) {
    const Tensor& self = op.self();
    const Sym ranks = op.size("group_size");
    const Sym rows =
        op.name().starts_with("all") ? sizeAt(self, 0) * ranks : floorDiv(sizeAt(self, 0), ranks);
    return fresh(self, replaced(self.shape, 0, rows));
}

}  // namespace

RuleTable copyRules() {
    return {
        {"clone prims.clone _to_copy prims.convert_element_type prims.device_put",
         [](In op) -> Result {
             return converted(op, op.dtype(op.self().dtype), op.device(op.self().device));
         }},
        {"to", convertTo},
        {"type_as",
         [](In op) { return convertIfNeeded(op, op.tensor(1).dtype, op.tensor(1).device); }},
        {"py.cast", cast},
        {"contiguous", contiguous},
        {"copy",
         [](In op) {
             requireBroadcastsTo(op.tensor(1).shape, op.self().shape);
             return scatterIntoView(op);
         }},
        {"flip fliplr flipud prims.rev fill zero lift_fresh_copy _lazy_clone "
         "quantized_decomposed.fake_quant_per_channel",
         likeSelf},
        {"tril triu roll fft_fftshift fft_ifftshift channel_shuffle _c10d_functional.all_reduce "
         "_c10d_functional.broadcast",
         contiguousLikeSelf},

        {"cat concat concatenate",
         [](In op) -> Result { return concatenated(op.tensors(0), op.integer("dim")); }},
        {"stack", stack},
        {"hstack",
         [](In op) -> Result {
             return concatenated(op, rank(*op.tensors(0)[0]) > 1 ? 1 : 0, raised<1>);
         }},
        {"vstack row_stack", [](In op) -> Result { return concatenated(op, 0, raised<2>); }},
        {"dstack", [](In op) -> Result { return concatenated(op, 2, raised<3>); }},
        {"pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
         "replication_pad2d replication_pad3d",
         pad},
        {"repeat tile", repeat},
        {"repeat_interleave", repeatInterleave},
        {"slice_scatter select_scatter diagonal_scatter as_strided_scatter", scatterIntoView},
        {"slice_backward select_backward diagonal_backward unfold_backward",
         [](In op) -> Result { return fresh(op.self(), op.sizes(1)); }},
        {"pixel_shuffle pixel_unshuffle", pixelShuffle},
        {"diag_embed", diagonalEmbed},
        {"diag", diag},
        {"diff", difference},
        {"prims.inductor_force_stride_order",
         [](In op) -> Result {
             return withStrides(freshLike(op.self(), Format::Contiguous), op.sizes(1));
         }},
        {"quantized_decomposed.quantize_per_tensor quantized_decomposed.quantize_per_channel",
         [](In op) -> Result { return withDType(freshLike(op.self()), op.dtype(DType::Int8)); }},
        {"quantized_decomposed.dequantize_per_tensor quantized_decomposed.dequantize_per_channel",
         [](In op) -> Result {
             return withDType(freshLike(op.self()), op.dtype(DType::Float32, "out_dtype"));
         }},
        {"_c10d_functional.all_gather_into_tensor _c10d_functional.reduce_scatter_tensor",
         gatherAcrossRanks},
        {"_c10d_functional.all_to_all_single",
         [](In op) -> Result {
             const Sizes rows = op.sizes("output_split_sizes");
             return fresh(op.self(), replaced(op.self().shape, 0,
                                              std::accumulate(rows.begin(), rows.end(), Sym(0))));
         }},
    };
}

}  // namespace fxlens::meta
