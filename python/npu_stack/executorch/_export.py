# SPDX-License-Identifier: MIT
"""ExecuTorch's usual steps from a model to a program, with our quantizer and partitioner."""

import importlib
from collections.abc import Iterable, Sequence

import torch
from executorch.exir import ExecutorchProgramManager, to_edge_transform_and_lower
from torch.export import ExportedProgram
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from ._partitioner import NpuPartitioner
from ._quantizer import NpuQuantizer


def quantize(
    program: ExportedProgram,
    samples: Iterable[Sequence[torch.Tensor]],
    keep_float: Iterable[str] = (),
) -> ExportedProgram:
    """The program in int8, with the ranges that it meets on the samples.

    Each sample has the positional inputs of one call. `keep_float` is `NpuQuantizer`'s.
    """
    observed = prepare_pt2e(program.module(), NpuQuantizer(keep_float))
    example = None
    with torch.no_grad():
        for sample in samples:
            if isinstance(sample, torch.Tensor):
                raise TypeError("each sample must be a tuple of the model's inputs, not a tensor")
            if not all(torch.as_tensor(value).isfinite().all() for value in sample):
                raise ValueError("a calibration sample has an infinity or a NaN")
            example = tuple(sample)
            observed(*example)
    if example is None:
        raise ValueError("quantizing needs at least one calibration sample")
    return torch.export.export(convert_pt2e(observed), example)


def lower(program: ExportedProgram, partitioner: NpuPartitioner | None) -> ExecutorchProgramManager:
    """The program for ExecuTorch. Without a partitioner, all of it runs on the CPU."""
    # This declares the CPU's kernels for any quantize and dequantize nodes that are left to it.
    importlib.import_module("executorch.kernels.quantized")
    edge = to_edge_transform_and_lower(program, partitioner=[partitioner] if partitioner else None)
    return edge.to_executorch()
