# SPDX-License-Identifier: MIT
"""torch.compile(backend="npu"), for inference."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions
from torch._dynamo.backends.common import aot_autograd

from ..aten import RULES, name_of
from ..startup import start
from .schedule import Schedule


@functools.cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    table = core_aten_decompositions()
    return {operator: table[operator] for operator in table if name_of(operator) not in RULES}


def _detach_inputs(module: fx.GraphModule, inputs: Sequence[Any]) -> None:
    """Otherwise the graph would keep, for a backward pass, most of what it computes."""
    graph = module.graph
    placeholders = graph.find_nodes(op="placeholder")
    for node, example in zip(placeholders, inputs, strict=True):
        if isinstance(example, torch.Tensor) and example.requires_grad:
            users = list(node.users)
            with graph.inserting_after(placeholders[-1]):
                detached = graph.call_method("detach", (node,))
            for user in users:
                user.replace_input_with(node, detached)
    module.recompile()


def backend(module: fx.GraphModule, inputs: Sequence[Any], **options: Any) -> Callable[..., Any]:
    if options:
        raise ValueError(f"the npu backend takes no {' or '.join(options)}")
    name = start()
    if name is None:
        raise RuntimeError("the npu backend needs the device, which NPU_TORCH_NAME has turned off")
    if torch.is_grad_enabled():
        _detach_inputs(module, inputs)
    compiler = aot_autograd(
        fw_compiler=lambda aten, _: Schedule(aten, torch.device(name)),
        decompositions=_decompositions(),
        keep_inference_input_mutations=True,
    )
    compiled: Callable[..., Any] = compiler(module, inputs)
    return compiled
