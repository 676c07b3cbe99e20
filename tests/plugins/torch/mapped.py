# SPDX-License-Identifier: MIT
"""The OpInfos of the operators that have a mapping."""

import torch
from torch.testing._internal.common_methods_invocations import op_db

OF_TORCH = """
    __getitem__ __rmod__ __rpow__ abs acos acosh add addbmm addcdiv addcmul addmm addmv addr all
    amax amin aminmax any arange argmax argmin argsort asin asinh atan atan2 atanh baddbmm bincount
    bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor bmm
    bucketize cat cdist ceil clamp clamp_max clamp_min clone constant_pad_nd contiguous copysign cos
    cosh count_nonzero cross cummax cummin cumprod cumsum div dot eq equal erf erfc exp exp2 expand
    expm1 fill flip floor floor_divide fmax fmin fmod frac full full_like gather ge grid_sampler_2d
    grid_sampler_3d gt heaviside histc hypot index_add index_copy index_fill index_put index_reduce
    index_select isin isinf isnan isneginf isposinf le lerp linalg.solve_triangular
    linalg.vector_norm log log10 log1p log2 log_softmax logaddexp logaddexp2 logcumsumexp
    logical_and logical_not logical_or logical_xor logit logsumexp lt masked_fill masked_scatter
    masked_select matmul max maximum mean min minimum mm mul mv nan_to_num nansum native_batch_norm
    native_layer_norm ne neg new_full new_ones new_zeros nonzero norm ones ones_like permute pow
    prod put reciprocal remainder repeat repeat_interleave roll round rsqrt rsub scatter scatter_add
    scatter_reduce searchsorted select select_scatter sgn sigmoid sign signbit sin sinc sinh slice
    slice_scatter softmax sort special.entr special.xlog1py split split_with_sizes sqrt squeeze
    stack std std_mean sub sum t take tan tanh to topk torch.ops.aten._safe_softmax.default trace
    transpose tril triu trunc unbind unique unique_consecutive unsqueeze var var_mean vdot view
    where xlogy zero_ zeros zeros_like
"""
OF_TORCH += " angle complex fft.fft2 fft.irfft fft.rfftn polar stft"
OF_FUNCTIONAL = """
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d
    adaptive_max_pool2d adaptive_max_pool3d avg_pool1d avg_pool2d avg_pool3d batch_norm
    binary_cross_entropy binary_cross_entropy_with_logits channel_shuffle conv1d conv2d conv3d
    conv_transpose1d conv_transpose2d conv_transpose3d cosine_similarity cross_entropy elu embedding
    embedding_bag gelu glu grid_sample group_norm hardshrink hardsigmoid hardswish hardtanh
    huber_loss instance_norm interpolate kl_div l1_loss layer_norm leaky_relu linear logsigmoid
    max_pool2d max_pool3d mish mse_loss nll_loss normalize one_hot pad pixel_shuffle pixel_unshuffle
    prelu relu relu6 rms_norm scaled_dot_product_attention silu smooth_l1_loss softplus softshrink
    threshold unfold
"""
NAMES = OF_TORCH.split() + [f"nn.functional.{name}" for name in OF_FUNCTIONAL.split()]
OTHER_VARIANTS = ("decomposed", "nuc")
INFOS = [op for op in op_db if op.name in NAMES and op.variant_test_name not in OTHER_VARIANTS]


def with_one_answer(info, sample):
    """The CPU orders equal elements at will, unless a sort is stable. Floats seldom have any."""
    x = sample.input
    if info.name in ("sort", "argsort") and x.dtype != torch.float32:
        sample.kwargs = {**sample.kwargs, "stable": True}
        sample.kwargs |= zip(("dim", "descending"), sample.args, strict=False)
        sample.args = ()
    if info.name == "topk" and x.dtype != torch.float32:
        sample.input = (torch.randperm(x.numel()) - x.numel() // 2).to(x.dtype).view(x.shape)
    return sample
