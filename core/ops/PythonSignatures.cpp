#include "core/ops/PythonSignatures.h"

#include <array>

namespace fxlens {

std::span<const std::string_view> pythonSignatures() {
    static constexpr auto lines = std::to_array<std::string_view>({
        "operator.getitem py.getitem (Any self, Any index)",
        "getattr py.getattr (Any self, str name)",
        "operator.add,operator.sub,operator.mul,operator.truediv,operator.floordiv,operator.mod,"
        "operator.pow,operator.iadd,operator.isub,operator.imul,operator.ifloordiv,operator.eq,"
        "operator.ne,operator.lt,operator.le,operator.gt,operator.ge,operator.and_,operator.or_,"
        "torch.sym_max,torch.sym_min,max,min,pow py.arithmetic (Scalar a, Scalar b)",
        "operator.neg,operator.pos,torch.sym_float,torch.sym_int,torch._sym_sqrt,torch.sym_sqrt,"
        "float,int,trunc,floor,ceil,round,abs,sqrt py.unary (Scalar a)",
        "torch.sym_sum py.sum (SymInt[] terms)",
        "Tensor.size,Tensor.stride,Tensor.numel,Tensor.nelement,Tensor.dim,Tensor.ndimension,"
        "Tensor.storage_offset,torch.numel py.query (Tensor self, int? dim=None)",

        "Tensor.float,Tensor.double,Tensor.half,Tensor.bfloat16,Tensor.long,Tensor.int,"
        "Tensor.short,Tensor.char,Tensor.byte,Tensor.bool py.cast (Tensor self, *, MemoryFormat? "
        "memory_format=None)",
        "Tensor.cpu to (Tensor self, Device device=\"cpu\")",
        "Tensor.cuda to (Tensor self, Device device=\"cuda\", bool non_blocking=False)",
        "Tensor.type to (Tensor self, ScalarType dtype, bool non_blocking=False)",
        "Tensor.to to (Tensor self, Device? device=None, ScalarType? dtype=None, bool "
        "non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None)",
        "Tensor.requires_grad_ alias (Tensor self, bool mode=True)",
        "Tensor.contiguous = (Tensor self, MemoryFormat? memory_format=None)",
        "Tensor.where = (Tensor self, Tensor condition, Any other)",
        "Tensor.split,torch.split = (Tensor self, SymInt[1] split_size_or_sections, int dim=0)",
        "Tensor.nonzero,torch.nonzero = (Tensor self, *, bool as_tuple=False)",
        "Tensor.norm,torch.norm = (Tensor self, Any p=2, int[1]? dim=None, bool keepdim=False, "
        "ScalarType? dtype=None)",
        "Tensor.unique,torch.unique py.unique (Tensor self, bool sorted=True, bool "
        "return_inverse=False, bool return_counts=False, int? dim=None)",
        "Tensor.new_tensor py.tensor (Tensor self, Any data, ScalarType? dtype=None, Device? "
        "device=None)",
        "torch.tensor,torch.as_tensor py.tensor (Any data, ScalarType? dtype=None, Device? "
        "device=None, bool pin_memory=False)",
        "torch.einsum = (str equation, Tensor[] tensors)",
        "torch.meshgrid,torch.broadcast_tensors = (Tensor[] tensors, *, str? indexing=None)",
        "torch.cdist = (Tensor x1, Tensor x2, float p=2, str compute_mode=\"\")",
        "torch.stft = (Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
        "window=None, bool center=True, str pad_mode=\"\", bool normalized=False, bool? "
        "onesided=None, bool? return_complex=None)",

        "F.relu,F.relu6,F.silu,F.mish,F.selu,F.hardsigmoid,F.hardswish,F.tanhshrink,F.softsign = "
        "(Tensor self, bool inplace=False)",
        "F._threshold threshold (Tensor self, float threshold, float value, bool inplace=False)",
        "F.embedding_bag py.embedding_bag (Tensor input, Tensor weight, Tensor? offsets, float? "
        "max_norm, float norm_type=2, bool scale_grad_by_freq=False, str mode=\"\", bool "
        "sparse=False, Tensor? per_sample_weights, bool include_last_offset=False, int? "
        "padding_idx)",
        "torch.tensordot = (Tensor a, Tensor b, int dims=2)",
        "F.elu,F.celu = (Tensor self, float alpha=1, bool inplace=False)",
        "F.leaky_relu = (Tensor self, float negative_slope=0.01, bool inplace=False)",
        "F.hardtanh = (Tensor self, float min_val=-1, float max_val=1, bool inplace=False)",
        "F.threshold = (Tensor self, float threshold, float value, bool inplace=False)",
        "F.rrelu = (Tensor self, float lower=0.125, float upper=0.3333333333333333, bool "
        "training=False, bool inplace=False)",
        "F.alpha_dropout,F.feature_alpha_dropout = (Tensor self, float p=0.5, bool training=False, "
        "bool inplace=False)",
        "F.dropout = (Tensor self, float p=0.5, bool training=True, bool inplace=False)",
        "F.dropout1d,F.dropout2d,F.dropout3d feature_dropout (Tensor self, float p=0.5, bool "
        "training=True, bool inplace=False)",
        "F.softmax,F.log_softmax,F.softmin = (Tensor self, int dim, int _stacklevel=3, "
        "ScalarType? dtype=None)",
        "F.normalize py.normalize (Tensor self, float p=2, int[1] dim=1, float eps=1e-12)",
        "F.batch_norm = (Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight, "
        "Tensor? bias, bool training=False, Any momentum=0.1, Any eps=1e-05)",
        "F.instance_norm = (Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? "
        "weight, Tensor? bias, bool use_input_stats=True, Any momentum=0.1, Any eps=1e-05)",
        "F.embedding = (Tensor input, Tensor weight, int? padding_idx, float? max_norm, float "
        "norm_type=2, bool scale_grad_by_freq=False, bool sparse=False)",
        "F.max_pool1d_with_indices,F.max_pool2d_with_indices,F.max_pool3d_with_indices,F.max_"
        "pool1d,F.max_pool2d,F.max_pool3d = (Tensor self, int[1] kernel_size, int[1]? "
        "stride, "
        "int[1] padding=0, int[1] dilation=1, bool ceil_mode=False, bool return_indices=False)",
        "F.adaptive_avg_pool2d,F.adaptive_avg_pool3d,F.adaptive_max_pool1d,F.adaptive_max_pool2d,"
        "F.adaptive_max_pool3d = (Tensor self, Any output_size, bool return_indices=False)",
        "F.interpolate upsample_bilinear2d (Tensor self, SymInt[1]? size, float[1]? scale_factor, "
        "str "
        "mode=\"nearest\", bool? align_corners, bool? recompute_scale_factor, bool "
        "antialias=False)",
        "F.unfold im2col (Tensor self, int[2] kernel_size, int[2] dilation=1, int[2] padding=0, "
        "int[2] stride=1)",
        "F.fold col2im (Tensor self, int[2] output_size, int[2] kernel_size, int[2] dilation=1, "
        "int[2] padding=0, int[2] stride=1)",
        "F.grid_sample grid_sampler (Tensor self, Tensor grid, str mode=\"\", str "
        "padding_mode=\"\", "
        "bool? align_corners)",
        "F.cross_entropy,F.nll_loss = (Tensor self, Tensor target, Tensor? weight, bool? "
        "size_average, int ignore_index=-100, bool? reduce, str reduction=\"mean\", float "
        "label_smoothing=0)",
        "F.mse_loss,F.l1_loss,F.smooth_l1_loss,F.kl_div = (Tensor self, Tensor target, bool? "
        "size_average, bool? reduce, str reduction=\"mean\", Any beta=1, Any log_target=0)",
        "F.huber_loss = (Tensor self, Tensor target, str reduction=\"mean\", float delta=1)",
        "F.binary_cross_entropy,F.binary_cross_entropy_with_logits = (Tensor self, Tensor target, "
        "Tensor? weight, bool? size_average, bool? reduce, str reduction=\"mean\", Tensor? "
        "pos_weight)",
    });
    return lines;
}

}  // namespace fxlens
