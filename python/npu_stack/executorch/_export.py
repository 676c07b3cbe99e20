# SPDX-License-Identifier: MIT
"""ExecuTorch's usual steps from a model to a program, with our quantizer and partitioner."""

import contextlib
import importlib
import operator
from collections.abc import Iterable, Iterator, Sequence

import torch
from executorch.exir import (
    ExecutorchBackendConfig,
    ExecutorchProgramManager,
    to_edge_transform_and_lower,
)
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch.export import Dim, ExportedProgram
from torch.fx import GraphModule
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from ._partitioner import NpuPartitioner
from ._quantizer import NpuQuantizer
from ._ranges import is_dynamic


@contextlib.contextmanager
def _unchanged(state: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> Iterator[None]:
    try:
        yield
    finally:
        for tensor, initial in state:
            if not torch.equal(tensor, initial):
                tensor.copy_(initial)


def _state_of(module: GraphModule) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Each tensor that the model holds, which the caller's model shares, and a copy of it."""
    nodes = module.graph.find_nodes(op="get_attr")
    held = (operator.attrgetter(node.target)(module) for node in nodes)
    return [(each, each.detach().clone()) for each in held if isinstance(each, torch.Tensor)]


def _ranges_of(program: ExportedProgram) -> list[object] | None:
    """Its `dynamic_shapes`, for exporting it again."""

    def extent(size: int | torch.SymInt) -> object:
        if isinstance(size, int):
            return Dim.STATIC
        known = size.node.shape_env.bound_sympy(size.node.expr)
        most = int(known.upper) if known.upper.is_Integer else None
        return Dim.DYNAMIC(min=int(known.lower), max=most)

    names = program.graph_signature.user_inputs
    inputs = [node for node in program.graph.find_nodes(op="placeholder") if node.name in names]
    if not is_dynamic(inputs):
        return None
    return [[extent(size) for size in node.meta["val"].shape] for node in inputs]


def quantize(
    program: ExportedProgram,
    samples: Iterable[Sequence[torch.Tensor]],
    keep_float: Iterable[str] = (),
) -> ExportedProgram:
    """The program in int8, with the ranges that it meets on the samples.

    Each sample has the positional inputs of one call, and meets the model's buffers as they are
    now. `keep_float` is `NpuQuantizer`'s.
    """
    observed = prepare_pt2e(program.module(), NpuQuantizer(keep_float))
    state, example = _state_of(observed), None
    with torch.no_grad():
        for sample in samples:
            if isinstance(sample, torch.Tensor):
                raise TypeError("each sample must be a tuple of the model's inputs, not a tensor")
            if not all(torch.as_tensor(value).isfinite().all() for value in sample):
                raise ValueError("a calibration sample has an infinity or a NaN")
            example = tuple(sample)
            with _unchanged(state):
                observed(*(x.clone() if isinstance(x, torch.Tensor) else x for x in example))
    if example is None:
        raise ValueError("quantizing needs at least one calibration sample")
    ranges = _ranges_of(program)
    return torch.export.export(
        convert_pt2e(observed),
        program.example_inputs[0] if ranges else example,
        dynamic_shapes=ranges,
    )


def lower(program: ExportedProgram, partitioner: NpuPartitioner | None) -> ExecutorchProgramManager:
    """The program for ExecuTorch. Without a partitioner, all of it runs on the CPU."""
    # This declares the CPU's kernels for any quantize and dequantize nodes that are left to it.
    importlib.import_module("executorch.kernels.quantized")
    edge = to_edge_transform_and_lower(program, partitioner=[partitioner] if partitioner else None)
    # Otherwise a buffer that the model changes would be stored without its first value.
    initialized = InitializedMutableBufferPass([""])
    return edge.to_executorch(ExecutorchBackendConfig(passes=[initialized]))
