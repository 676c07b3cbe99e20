# SPDX-License-Identifier: MIT
"""Grid sampling and torchvision's ROI align, where OpInfo does not reach."""

import math

import pytest
import torch
from differential import assert_as_on_the_cpu
from torch.nn import functional as F
from torchvision.ops import roi_align


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "rank"),
    [("bilinear", 2), ("nearest", 2), ("bicubic", 2), ("bilinear", 3), ("nearest", 3)],
)
def test_ties_and_coordinates_that_are_not_finite(mode, rank, padding, corners):
    places = torch.tensor([math.nan, math.inf, -math.inf, -3, -1.5, -1, 0, 0.5, 1, 1.5, 2, 100])
    grid = torch.stack(torch.meshgrid(*[places] * rank, indexing="ij"), -1)[None]
    x = torch.randn(1, 2, *(4, 5, 2)[:rank])
    assert_as_on_the_cpu(F.grid_sample, x, grid, mode, padding, corners)


@pytest.mark.parametrize(("ratio", "aligned"), [(-1, False), (2, True)])
def test_a_compiled_roi_align_is_one_job(ratio, aligned):
    def pooled(x, rois):
        return roi_align(x.relu(), rois, (3, 2), 0.5, ratio, aligned)

    x = torch.randn(2, 5, 12, 14)
    rois = torch.tensor([[1, 2.5, 3, 20, 17], [0, -4, 1, 9, 30], [1, 5, 5, 5.5, 6]])
    inputs = x.to("npu"), rois.to("npu")
    torch.compiler.reset()
    jobs = torch.npu.counters().jobs
    result = torch.compile(pooled, backend="npu")(*inputs)
    assert torch.npu.counters().jobs == jobs + 1
    torch.testing.assert_close(result.cpu(), pooled(x, rois))
