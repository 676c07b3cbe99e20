# SPDX-License-Identifier: MIT
"""Which layers get more precision than the rest: those that need it anyway, and for a goal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from .._samples import Samples
from ..compare._layers import Layer
from ..compare._structure import Job, ModelFile, Node

# A channel is lost if all its values lie within so many of the output's 255 steps.
_FEWEST_STEPS = 4
_FEWEST_VALUES = 16  # in a channel, for its range to be known


def _reached(starts: Iterable[Node], further: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += further(node)
    return found


def _writers(model: ModelFile, names: Iterable[str]) -> list[Node]:
    return [model.writers[name] for name in names if name in model.writers]


def _loses_channels(results: Samples, output: int, axis: int) -> bool:
    lows, highs, count = np.array(np.inf), np.array(-np.inf), 0
    for sample in results:
        values = sample[output]
        if values.ndim < 2 or values.dtype.kind != "f" or not values.size:
            return False
        rows = np.moveaxis(values, axis, -1).reshape(-1, values.shape[axis])
        if lows.ndim and len(lows) != rows.shape[1]:
            return False
        lows, highs = np.minimum(lows, rows.min(0)), np.maximum(highs, rows.max(0))
        count += len(rows)
    step, spreads = (max(highs.max(), 0) - min(lows.min(), 0)) / 255, highs - lows
    return count >= _FEWEST_VALUES and bool(
        ((spreads > 0) & (spreads < _FEWEST_STEPS * step)).any()
    )


def _norms(model: ModelFile) -> set[Node]:
    """A variance needs twice the bits of its values, and a residual stream has outliers."""

    def arithmetic_beside(node: Node) -> list[Node]:
        beside = [*_writers(model, node.inputs), *model.readers_of(node)]
        return [each for each in beside if each.job in (Job.ADDS, Job.OTHER)]

    return _reached((x for x in model.nodes if x.job is Job.NORMALIZES), arithmetic_beside)


def _masks(model: ModelFile, weighing: Sequence[Node], body: set[Node]) -> set[Node]:
    """From a mask's making to its softmax. It holds the lowest float, or nearly."""
    weighed = _reached(weighing, model.readers_of)

    def back(node: Node) -> list[Node]:
        writers = _writers(model, node.inputs)
        if node in weighed and node.job is not Job.ADDS:
            return [each for each in writers if each.job in (Job.MOVES, Job.ADDS)]
        return [each for each in writers if each not in weighed]

    found = set()
    for softmax in (node for node in body if node.job is Job.SOFTMAX):
        before = _reached([softmax], back)
        if any(node.job is Job.ADDS for node in before):
            found |= before
    return found


def protected(model: ModelFile, results: Samples) -> dict[Node, str]:
    """The nodes that stay float whatever is asked for, since one range would not suit all of their
    values. `results` are the float model's."""
    weighing = [node for node in model.nodes if node.job is Job.WEIGHS]
    body = _reached(weighing, lambda node: _writers(model, node.inputs))

    def back_to_the_weights(node: Node) -> list[Node]:
        return [] if node in body else _writers(model, node.inputs)

    reasons = dict.fromkeys(_norms(model), "a normalization needs the range")
    reasons |= dict.fromkeys(_masks(model, weighing, body), "attention may have a mask")
    for index, name in enumerate(model.outputs):
        last = _reached(_writers(model, [name]), back_to_the_weights)
        if any(node.job is Job.JOINS for node in last - body):
            reasons |= dict.fromkeys(last - body, "an output is joined from parts")
        elif all(node.job in (Job.WEIGHS, Job.MOVES, Job.ADDS) for node in last) and any(
            _loses_channels(results, index, axis) for axis in (1, -1)
        ):
            reasons |= dict.fromkeys(last, "an output's channels differ too much in range")
    return reasons


class Search:
    """For few and cheap layers whose precision, if raised, meets a goal."""

    def __init__(self, model: ModelFile, layers: Sequence[Layer]) -> None:
        self._model = model
        self._layers = {layer.name: layer for layer in layers}
        self.nodes = model.layers(self._layers)
        self._owners = {node: name for name, nodes in self.nodes.items() for node in nodes}

    def _cost(self, name: str) -> int:
        return self._layers[name].cycles_before - self._layers[name].cycles

    def _with_readers(self, name: str) -> list[str]:
        """A result is rounded again unless those that read it are raised too."""

        def past_moves(node: Node) -> Iterable[Node]:
            return self._model.readers_of(node) if node.job in (Job.MOVES, Job.JOINS) else ()

        readers = _reached(self._model.readers[name], past_moves)
        return [name, *(self._owners[node] for node in readers if node in self._owners)]

    def _larger_and_larger(self) -> Iterator[set[str]]:
        worst = sorted(self._layers, key=lambda name: self._layers[name].effect)
        count = 0
        while count < len(worst):
            count += 1 + count // 2
            names = {each for name in worst[:count] for each in self._with_readers(name)}
            yield {name for name in names if self.nodes[name]}

    def run(self, meets: Callable[[set[str]], bool]) -> set[str] | None:
        """Takes the worst layers until the goal is met, and then gives back all that it can do
        without, the dearest first. Nothing if even all of them fall short."""
        raised = next(filter(meets, self._larger_and_larger()), None)
        for name in sorted(raised or (), key=lambda name: (-self._cost(name), name)):
            if raised and len(raised) > 1 and meets(raised - {name}):
                raised = raised - {name}
        return raised

    def plan(self, names: Iterable[str], precision: str) -> Mapping[Node, str]:
        return {node: precision for name in names for node in self.nodes[name]}
