# SPDX-License-Identifier: MIT
"""torch.compile(backend="npu"). A backward pass is one more graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd

from .. import chance
from ..startup import start
from . import decompositions, draws
from .options import parse
from .schedule import Schedule
from .segment import IS_PARAMETER


def _examples(module: fx.GraphModule) -> list[Any]:
    """Of the values that the graph computes."""
    nodes = module.graph.nodes
    return [node.meta.get("example_value") for node in nodes if node.op != "placeholder"]


def _note_parameters(aten: fx.GraphModule) -> None:
    context = torch._guards.TracingContext.try_get()
    placeholders = aten.graph.find_nodes(op="placeholder")
    for index in (
        context.fw_metadata.static_input_indices if context and context.fw_metadata else ()
    ):
        placeholders[index].meta[IS_PARAMETER] = True


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Dynamo keeps a result for each set of options, and each result has its own programs."""
    device = start()
    if device is None:
        raise RuntimeError("the npu backend needs the device, which NPU_TORCH_NAME has turned off")
    parsed = parse(mode, options)

    def schedule(aten: fx.GraphModule, examples: object) -> Schedule:
        return Schedule(aten, torch.device(device), parsed)

    def schedule_forward(aten: fx.GraphModule, examples: object) -> Schedule:
        _note_parameters(aten)
        return schedule(aten, examples)

    for_gradients = any(getattr(x, "requires_grad", False) for x in _examples(module))
    # The parts of a random operator would draw other numbers than it does.
    table = {
        op: f for op, f in decompositions.table(for_gradients).items() if not draws.is_draw(op)
    }
    compiler = aot_autograd(
        fw_compiler=schedule_forward,
        bw_compiler=schedule,
        decompositions=table | chance.DECOMPOSITIONS,
        keep_inference_input_mutations=True,
    )
    with decompositions.whole_resizes():
        compiled: Callable[..., Any] = compiler(module, inputs)
    return compiled
