# SPDX-License-Identifier: MIT
"""A model file's nodes and tensors, in terms that do not depend on its format."""

import importlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path


class Job(Enum):
    WEIGHS = auto()  # a convolution or a matrix product
    JOINS = auto()
    MOVES = auto()  # it only picks among its input's values
    ADDS = auto()
    CLIPS = auto()  # as ReLU does
    NORMALIZES = auto()  # a norm, or the root in one that is spelled out
    SOFTMAX = auto()
    CONVERTS = auto()  # between real numbers and steps
    OTHER = auto()


@dataclass(frozen=True)
class Node:
    label: str  # as a profile names it
    kind: str
    job: Job
    inputs: tuple[str, ...]  # without the constants
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Stored:
    """Where a model holds a tensor's values, and for integers their scale and zero point."""

    name: str
    steps: tuple[float, int] | None = None


class ModelFile:
    """Each format's module here has a subclass, called File."""

    content: bytes  # in which each tensor has a name of its own
    nodes: list[Node]  # in order, without those that depend on constants alone
    inputs: list[str]
    outputs: list[str]
    is_quantized: bool

    def stored(self, name: str) -> Stored | None:
        """Nothing unless the tensor holds real numbers."""
        raise NotImplementedError

    def with_taps(self, shapes: dict[str, tuple[int, ...]]) -> bytes:
        """The model with two more inputs for each of these float tensors: a bool and a value.

        Where the bool is true, the tensor's readers get that value in place of its own. Each
        output is then called `tapped(name)`.
        """
        raise NotImplementedError

    @cached_property
    def writers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs}

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        readers = defaultdict(list)
        for node in self.nodes:
            for name in node.inputs:
                readers[name].append(node)
        return readers

    def readers_of(self, node: Node) -> Iterator[Node]:
        return (reader for name in node.outputs for reader in self.readers[name])

    def layers(self, ends: Collection[str]) -> dict[str, list[Node]]:
        """Groups the nodes by the first of these tensors that each leads to, or else follows."""
        owners: dict[Node, str | None] = {}
        for node in reversed(self.nodes):
            own = (name for name in node.outputs if name in ends)
            later = (owners[reader] for reader in self.readers_of(node) if owners[reader])
            owners[node] = next(own, None) or next(later, None)
        groups: dict[str, list[Node]] = {name: [] for name in ends}
        for node in self.nodes:
            earlier = (owners[self.writers[name]] for name in node.inputs if name in self.writers)
            owners[node] = owner = owners[node] or next(filter(None, earlier), None)
            if owner:
                groups[owner].append(node)
        return groups


def tapped(name: str) -> str:
    return f"{name}:tapped"


def variable_nodes(nodes: Sequence[Node], inputs: Collection[str]) -> list[Node]:
    """Those that depend on the inputs, with only such tensors as their own inputs."""
    varies, kept = set(inputs), []
    for node in nodes:
        if read := tuple(name for name in node.inputs if name in varies):
            varies.update(node.outputs)
            kept.append(Node(node.label, node.kind, node.job, read, node.outputs))
    return kept


def format_of(path: Path) -> str:
    """ "tflite" or "onnx"."""
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\x89NPU"):
        raise ValueError(f"{path} is a compiled program; give the model that it came from")
    return "tflite" if start[4:] == b"TFL3" else "onnx"


def open_model(format: str, source: Path | bytes) -> ModelFile:
    model: ModelFile = importlib.import_module(f"._{format}_file", __package__).File(source)
    return model
