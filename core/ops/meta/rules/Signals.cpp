#include <algorithm>

#include "core/base/Strings.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

/// The strides of a Fourier transform depend on the library that runs it, so they stay unknown.
Result transformed(const Tensor& like, Sizes shape, DType dtype) {
    return withUnknownStrides(fresh(like, std::move(shape), dtype));
}

Result fourier(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const std::string_view name = op.name();
    const bool toReal = name == "_fft_c2r" || contains(name, "irfft") || contains(name, "_hfft");
    const bool halved = op.flag("onesided") || contains(name, "_rfft") || contains(name, "ihfft");
    const Sizes lengths = op.sizes(op.has("n") ? "n" : op.has("s") ? "s" : "last_dim_size");
    Dims dims = op.dims("dim", rank(self));
    if (!op.has("dim"))
        for (std::size_t d = lengths.empty() ? 0 : rank(self) - lengths.size(); d < rank(self); ++d)
            dims.push_back(d);
    require(!dims.empty() && lengths.size() <= dims.size(),
            "the lengths {} do not fit the dimensions", lengths);
    Sizes shape = self.shape;
    if (toReal) shape[dims.back()] = (shape[dims.back()] - 1) * 2;
    for (std::size_t i = 1; i <= lengths.size(); ++i)
        if (!is(lengths[lengths.size() - i], -1))
            shape[dims[dims.size() - i]] = lengths[lengths.size() - i];
    if (halved) shape[dims.back()] = floorDiv(shape[dims.back()], 2) + 1;
    const DType dtype = complexOf(floating(self.dtype));
    return transformed(self, shape, toReal ? realOf(dtype) : dtype);
}

Result shortTimeFourier(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1, 2);
    const Sym window = op.size("n_fft");
    const Sym length = self.shape.back() + (op.flag("center") ? floorDiv(window, 2) * 2 : 0);
    const Sym frames = floorDiv(length - window, op.size("hop_length", floorDiv(window, 4))) + 1;
    const bool halved = op.has("onesided") ? op.flag("onesided") : !isComplex(self.dtype);
    const Sizes shape =
        leading(self.shape, 1) + Sizes{frames, halved ? floorDiv(window, 2) + 1 : window};
    const Tensor spectrum = transposed(fresh(self, shape, complexOf(self.dtype)), -1, -2);
    if (op.flag("return_complex") || isComplex(self.dtype))
        return isContiguous(self) ? spectrum : withUnknownStrides(spectrum);
    return transformed(self, spectrum.shape + Sizes{2}, self.dtype);
}

Result recurrent(In op) {
    const Tensor& input = op.self();
    const bool paired = op.name() == "lstm";
    const auto states = paired ? op.tensors("hx") : std::vector{&op.tensor("hx")};
    const Sym width = sizeAt(*states[0], -1) * (op.flag("bidirectional") ? 2 : 1);
    requireRank(input, 3, 3);
    const Tensor byTime = op.flag("batch_first") ? transposed(input, 0, 1) : input;
    const Tensor output = fresh(input, replaced(byTime.shape, 2, width));
    Results results{op.flag("batch_first") ? transposed(output, 0, 1) : output};
    for (const Tensor* state : states) results.emplace_back(fresh(*state, state->shape));
    return results;
}

}  // namespace

RuleTable signalRules() {
    return {
        {"_fft_c2c _fft_r2c _fft_c2r fft_fft fft_ifft fft_rfft fft_irfft fft_hfft fft_ihfft "
         "fft_fft2 fft_ifft2 fft_rfft2 fft_irfft2 fft_fftn fft_ifftn fft_rfftn fft_irfftn",
         fourier},

        {"stft", shortTimeFourier},
        {"lstm.input gru.input rnn_tanh.input rnn_relu.input", recurrent},
        {"gru_cell rnn_tanh_cell rnn_relu_cell",
         [](In op) -> Result { return fresh(op.self(), op.tensor("hx").shape); }},
        {"lstm_cell",
         [](In op) -> Result { return Results(2, fresh(op.self(), op.tensors("hx")[0]->shape)); }},
    };
}

}  // namespace fxlens::meta
