# SPDX-License-Identifier: MIT
"""The OpInfos of the operators that have a mapping."""

import torch
from torch.testing._internal.common_methods_invocations import op_db

OF_TORCH = """
    __rpow__ __rmod__ abs add addcdiv addcmul addmm all amax amin any arange
    argmax argmin baddbmm bitwise_and bitwise_not bitwise_or bitwise_xor bmm cat ceil clamp
    clamp_max clamp_min clone constant_pad_nd contiguous cos cumsum div dot eq erf exp expand fill
    flip floor floor_divide full full_like gather ge gt index_copy index_put index_select isin isinf
    isnan le log log10 log2 log_softmax logical_and logical_not logical_or logical_xor lt
    masked_fill matmul max maximum mean min minimum mm mul mv native_batch_norm native_layer_norm ne
    neg new_full new_ones new_zeros ones ones_like permute pow prod reciprocal remainder round rsqrt
    rsub select select_scatter sigmoid sign sin slice slice_scatter softmax split split_with_sizes
    sqrt squeeze stack std sub sum t tanh to transpose tril triu trunc unbind unsqueeze var view
    where zero_ zeros zeros_like __getitem__ torch.ops.aten._safe_softmax.default
    grid_sampler_2d grid_sampler_3d
    argsort masked_select nonzero sort topk
"""
OF_FUNCTIONAL = """
    adaptive_avg_pool2d avg_pool2d batch_norm conv1d conv2d conv_transpose1d conv_transpose2d elu
    embedding gelu grid_sample group_norm hardsigmoid hardswish hardtanh interpolate layer_norm
    leaky_relu linear max_pool2d pixel_shuffle prelu relu relu6 rms_norm
    scaled_dot_product_attention silu
"""
NAMES = OF_TORCH.split() + [f"nn.functional.{name}" for name in OF_FUNCTIONAL.split()]
OTHER_VARIANTS = ("area", "bicubic", "linear", "nearest-exact", "trilinear", "decomposed")
OTHER_VARIANTS += ("decimals_0", "decimals_3", "decimals_neg_3")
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
