# SPDX-License-Identifier: MIT
"""torch.compile(backend="npu"). A backward pass is one more graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd

from ..startup import start
from . import decompositions
from .schedule import Schedule


def _examples(module: fx.GraphModule) -> list[Any]:
    """Of the values that the graph computes."""
    nodes = module.graph.nodes
    return [node.meta.get("example_value") for node in nodes if node.op != "placeholder"]


def backend(module: fx.GraphModule, inputs: Sequence[Any], **options: Any) -> Callable[..., Any]:
    if options:
        raise ValueError(f"the npu backend takes no {' or '.join(options)}")
    name = start()
    if name is None:
        raise RuntimeError("the npu backend needs the device, which NPU_TORCH_NAME has turned off")
    for_gradients = any(getattr(x, "requires_grad", False) for x in _examples(module))
    compiler = aot_autograd(
        fw_compiler=lambda aten, _: Schedule(aten, torch.device(name)),
        decompositions=decompositions.table(for_gradients),
        keep_inference_input_mutations=True,
    )
    with decompositions.whole_resizes():
        compiled: Callable[..., Any] = compiler(module, inputs)
    return compiled
