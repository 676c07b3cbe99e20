# SPDX-License-Identifier: MIT
"""The PT2E quantizer: it says which tensors of an exported model become int8."""

from collections.abc import Iterable, Mapping

import torch
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e import PerChannelMinMaxObserver
from torchao.quantization.pt2e.quantizer import (
    QuantizationAnnotation,
    QuantizationSpec,
    QuantizationSpecBase,
    Quantizer,
    SharedQuantizationSpec,
)

from ._aliases import changed_in_place
from ._observer import PartObserver, RangeObserver

_ANNOTATION = "quantization_annotation"

# Operators are named without their overload, and stand for their in-place forms too.
# A layer has the axis of its weights' output channels.
_LAYERS = {"conv1d": 0, "conv2d": 0, "linear": 0, "conv_transpose1d": 1, "conv_transpose2d": 1}
_CLAMPS = {"clamp", "hardtanh", "relu", "relu6"}
_BINARY = {"add", "mul", "sub"}
_NEW_RANGE = {
    *_CLAMPS,
    *_BINARY,
    *("adaptive_avg_pool2d", "gelu", "hardswish", "leaky_relu", "mean", "sigmoid", "tanh"),
}
_JOINS = {"cat", "column_stack", "concat", "concatenate", "dstack", "hstack", "stack", "vstack"}
_SAME_RANGE = {
    *("avg_pool1d", "avg_pool2d", "clone", "contiguous", "dropout", "expand", "flatten"),
    *("max_pool1d", "max_pool2d", "movedim", "permute", "pixel_shuffle", "reshape", "select"),
    *("slice", "squeeze", "transpose", "unflatten", "unsqueeze", "upsample_nearest2d", "view"),
}

_ACTIVATIONS = QuantizationSpec(
    torch.int8, RangeObserver, quant_min=-128, quant_max=127, qscheme=torch.per_tensor_affine
)
_PARTS = QuantizationSpec(torch.float32, PartObserver)


def _weights(axis: int) -> QuantizationSpec:
    # Biases stay float here, and become int32 for each layer as it is lowered. The floor under
    # the scale leaves room for the bias of a channel whose weights are all but zero.
    observer = PerChannelMinMaxObserver.with_args(eps=2**-18)
    return QuantizationSpec(torch.int8, observer, -127, 127, torch.per_channel_symmetric, axis)


def _name(node: Node) -> str:
    namespace, _, rest = str(node.target).partition(".")
    is_aten = node.op == "call_function" and namespace == "aten"
    return rest.partition(".")[0].removesuffix("_") if is_aten else ""


def _is_real(node: Node) -> bool:
    value = node.meta.get("val")
    return isinstance(value, torch.Tensor) and value.dtype == torch.float32 and value.numel() != 0


def _modules(node: Node) -> set[str]:
    """The names of all the modules that a node lies in, called or not."""
    paths = [path.split(".") for path, _ in node.meta.get("nn_module_stack", {}).values()]
    return {".".join(path[: end + 1]) for path in paths for end in range(len(path))}


class NpuQuantizer(Quantizer):  # type: ignore[misc]
    """Static int8: a range for each activation, and a symmetric one for each channel of weights.

    Convolutions and linear layers are quantized. Other operators follow only where all that they
    read is quantized already, so masks, norms and softmaxes stay float. So does a concatenation
    whose parts differ too much in range, such as boxes and scores. `keep_float` names modules to
    leave alone, as `named_modules()` does.
    """

    def __init__(self, keep_float: Iterable[str] = ()) -> None:
        super().__init__()
        self._keep_float = {keep_float} if isinstance(keep_float, str) else set(keep_float)

    def annotate(self, model: GraphModule) -> GraphModule:
        nodes = list(model.graph.nodes)
        if unknown := self._keep_float.difference(*map(_modules, nodes)):
            raise ValueError(f"keep_float: the model runs no module {', '.join(sorted(unknown))}")
        changed = changed_in_place(nodes)
        allowed = {
            node
            for node in nodes
            if _is_real(node)
            and _ANNOTATION not in node.meta
            and changed.isdisjoint([node, *node.all_input_nodes])
            and self._keep_float.isdisjoint(_modules(node))
        }
        quantized: set[Node] = set()
        for node in nodes:
            if node in allowed and node not in quantized and (specs := _inputs(node, quantized)):
                quantized.add(_annotate(node, specs, allowed))
            elif _name(node) in _JOINS and _ANNOTATION not in node.meta:
                # A layer may yet quantize it.
                node.meta[_ANNOTATION] = QuantizationAnnotation(_parts(node), _annotated=True)
        return model

    def prepare_obs_or_fq_callback(
        self, model: GraphModule, observers: Mapping[Node | tuple[Node, Node], object]
    ) -> None:
        """Tells each observer which concatenations its values come from."""
        joins: dict[Node, dict[Node, list[RangeObserver]]] = {}
        for node in model.graph.nodes:
            sources = node.all_input_nodes
            joins[node] = {}
            found = (observers.get((source, node)) for source in sources)
            if parts := [each for each in found if isinstance(each, PartObserver)]:
                joins[node] = {node: parts}
            # A layer mixes the parts, and a size has none. Anything else may keep them apart.
            elif _name(node) not in {*_LAYERS, "sym_size"}:
                for source in sources:
                    joins[node] |= joins[source]
        for place, observer in observers.items():
            if isinstance(observer, RangeObserver):
                observer.joins = [*joins[place if isinstance(place, Node) else place[0]].values()]

    def validate(self, model: GraphModule) -> None:
        """Whatever is annotated can be lowered."""


def _parts(join: Node) -> dict[Node, QuantizationSpecBase]:
    return dict.fromkeys(filter(_is_real, join.all_input_nodes), _PARTS)


def _inputs(node: Node, quantized: set[Node]) -> dict[Node, QuantizationSpecBase]:
    """How a node's inputs are quantized, or nothing if the node stays float."""
    name, operands = _name(node), node.all_input_nodes
    if name in _LAYERS:
        source, weights = node.args[:2]
        if weights.op != "get_attr" or not _is_real(source) or not _is_real(weights):
            return {}
        return {source: _ACTIVATIONS, weights: _weights(_LAYERS[name])}
    if name not in _NEW_RANGE | _SAME_RANGE | _JOINS or not quantized.issuperset(operands):
        return {}
    if name in _BINARY and (node.kwargs or not all(isinstance(x, Node) for x in node.args)):
        return {}
    return _parts(node) if name in _JOINS else dict.fromkeys(operands, _ACTIVATIONS)


def _annotate(node: Node, inputs: dict[Node, QuantizationSpecBase], allowed: set[Node]) -> Node:
    """Returns the node whose result is quantized: this one, or the clamp that is fused with it."""
    last, output = node, _ACTIVATIONS
    if _name(node) in _SAME_RANGE:
        output = SharedQuantizationSpec((node.all_input_nodes[0], node))
    elif len(node.users) == 1:
        (user,) = node.users
        if user in allowed and _name(user) in _CLAMPS and user.all_input_nodes == [node]:
            last = user
    node.meta[_ANNOTATION] = QuantizationAnnotation(inputs, _annotated=True)
    last.meta.setdefault(_ANNOTATION, QuantizationAnnotation(_annotated=True)).output_qspec = output
    return last
