# SPDX-License-Identifier: MIT
"""Where a quantized model's error comes from, layer by layer.

The float model is given *taps*, through which any of its tensors can be replaced. With all of them
replaced by the quantized model's, each float layer shows what the quantized one should have made of
the inputs that it really had. The difference is that layer's own error. With only that error put
in, the float model's outputs show its effect.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._model import Model
from .._progress import progress
from .._tensors import Array
from ._error import Error, Similarity
from ._outputs import Baseline, run
from ._structure import Job, ModelFile, Stored, tapped

# Effects take a run for each layer, so only so many samples measure them.
_SAMPLES_FOR_EFFECTS = 4


@dataclass(frozen=True)
class Layer:
    name: str  # of its result in the float model
    operators: tuple[str, ...]  # none for an input
    precision: str  # the type of its result
    own: Similarity  # against the float layer on the same inputs
    so_far: Similarity  # against the float model
    effect: float  # the worst output's SQNR if this layer's own error were the only one
    clipped: float  # the share of its values that lie beyond its range
    cycles_before: int
    cycles: int


def _by_place(model: ModelFile) -> dict[tuple[str, int, int], str]:
    """Each result by its operator's kind, its place among those, and the number of those."""
    totals, seen = Counter(node.kind for node in model.nodes), Counter[str]()
    places = {("", i, len(model.inputs)): name for i, name in enumerate(model.inputs)}
    for node in model.nodes:
        seen[node.kind] += 1
        if node.job is not Job.CONVERTS and len(node.outputs) == 1:
            places[node.kind, seen[node.kind], totals[node.kind]] = node.outputs[0]
    return places


def _counterparts(before: ModelFile, after: ModelFile) -> dict[str, Stored]:
    """By name, or if a converter has renamed most tensors, by place."""
    computed = [name for node in before.nodes for name in node.outputs]
    names = {name: name for name in (*before.inputs, *computed)}
    if 2 * sum(name in after.writers for name in computed) < len(computed):
        theirs = _by_place(after)
        names = {name: theirs[at] for at, name in _by_place(before).items() if at in theirs}
    found = {name: after.stored(other) for name, other in names.items() if before.stored(name)}
    # A float layer includes its activation, as a quantized one does.
    inner = {name for name in found if [x.job for x in before.readers[name]] == [Job.CLIPS]}
    return {name: x for name, x in found.items() if x and (x.steps or name not in inner)}


def _cycles(file: ModelFile, model: Model, ends: Sequence[str]) -> dict[str, int]:
    by_label = dict.fromkeys((node.label for node in file.nodes), 0)
    for node in model.profile():
        # The compiler calls a part of A "A / part", and A fused with B "A + B".
        starts = [node.name[: cut.start()] for cut in re.finditer(" [/+] |$", node.name)]
        if label := next(filter(by_label.__contains__, reversed(starts)), None):
            by_label[label] += node.cycles
    layers = file.layers(dict.fromkeys(ends))
    return {end: sum(by_label[node.label] for node in nodes) for end, nodes in layers.items()}


class _Probe:
    """Both models, with the results of their layers as outputs."""

    def __init__(self, baseline: Baseline, before: ModelFile, after: ModelFile) -> None:
        pairs = _counterparts(before, after)
        ours = baseline.load(before.content, list(pairs)).outputs
        theirs = baseline.load(after.content, [each.name for each in pairs.values()]).outputs
        kept = [
            (name, mine.shape, other.dtype)
            for name, mine, other in zip(pairs, ours, theirs, strict=True)
            if mine.dtype == np.float32
            and mine.shape == other.shape
            and not (mine.count or other.count)
            and (pairs[name].steps or other.dtype.kind == "f")
        ]
        self.pairs = {name: pairs[name] for name, _, _ in kept}
        self.types = [dtype for _, _, dtype in kept]
        self._unused = [np.zeros(shape, np.float32) for _, shape, _ in kept]
        self._quantized = baseline.load(after.content, [each.name for each in self.pairs.values()])
        content = before.with_taps({name: shape for name, shape, _ in kept})
        self._layers = baseline.load(content, list(self.pairs))
        ends = [tapped(name) if name in self.pairs else name for name in before.outputs]
        self._whole = baseline.load(content, ends)

    def quantized(self, sample: Sequence[Array]) -> list[Array]:
        results = run(self._quantized, sample)
        for i, (stored, tensor) in enumerate(
            zip(self.pairs.values(), self._quantized.outputs, strict=True)
        ):
            if stored.steps and not tensor.quantization:
                scale, zero_point = stored.steps
                results[i] = (results[i].astype(np.float32) - zero_point) * np.float32(scale)
        return [each.astype(np.float32) for each in results]

    def _with(self, sample: Sequence[Array], given: Mapping[int, Array]) -> list[Array]:
        taps = ((np.array(i in given), given.get(i, x)) for i, x in enumerate(self._unused))
        return [*sample, *itertools.chain.from_iterable(taps)]

    def layers(self, sample: Sequence[Array], given: Mapping[int, Array]) -> list[Array]:
        return run(self._layers, self._with(sample, given))

    def outputs(self, sample: Sequence[Array], given: Mapping[int, Array]) -> list[Array]:
        return run(self._whole, self._with(sample, given))

    def within_range(self, layer: int, values: Array) -> Array:
        steps = list(self.pairs.values())[layer].steps
        if steps is None:
            return values
        limits = np.iinfo(self.types[layer])
        ends = ((end - steps[1]) * steps[0] for end in (limits.min, limits.max))
        return np.clip(values, *np.fromiter(ends, np.float32))

    def count_clipped(self, values: Sequence[Array]) -> Iterator[int]:
        for stored, dtype, real in zip(self.pairs.values(), self.types, values, strict=True):
            if stored.steps is None:
                yield 0
                continue
            steps, limits = np.rint(real / stored.steps[0]) + stored.steps[1], np.iinfo(dtype)
            yield int(np.count_nonzero((steps < limits.min) | (steps > limits.max)))


def measure_layers(
    baseline: Baseline, before: ModelFile, after: ModelFile, model: Model
) -> list[Layer]:
    """`model` is `after`, loaded as it is."""
    probe, samples = _Probe(baseline, before, after), baseline.samples
    own, so_far = ([Error() for _ in probe.pairs] for _ in range(2))
    effects = [[Error() for _ in before.outputs] for _ in probe.pairs]
    clipped = np.zeros(len(probe.pairs))
    chosen = set(np.linspace(0, len(samples) - 1, _SAMPLES_FOR_EFFECTS).astype(int))
    for number, sample in enumerate(progress(samples, len(samples), "measuring the layers")):
        exact, actual = probe.layers(sample, {}), probe.quantized(sample)
        ideal = probe.layers(sample, dict(enumerate(actual)))
        sizes = [max(each.size, 1) * len(samples) for each in exact]
        clipped += np.divide(list(probe.count_clipped(exact)), sizes)
        expected = probe.outputs(sample, {}) if number in chosen else []
        for i in range(len(probe.pairs)):
            so_far[i].add(exact[i], actual[i])
            own[i].add(ideal[i], actual[i])
            if expected:
                # What it clips only because earlier layers went wrong is not its fault.
                base, aim = (probe.within_range(i, each[i]) for each in (exact, ideal))
                with np.errstate(invalid="ignore"):
                    disturbed = base + np.where(actual[i] == aim, 0, actual[i] - aim)
                results = probe.outputs(sample, {i: disturbed})
                for error, theirs, ours in zip(effects[i], expected, results, strict=True):
                    error.add(theirs, np.resize(ours, theirs.shape))

    nodes = before.layers(probe.pairs)
    cycles_before = _cycles(before, baseline.model, list(probe.pairs))
    cycles = _cycles(after, model, [stored.name for stored in probe.pairs.values()])
    return [
        Layer(
            name,
            tuple(node.kind for node in nodes[name]),
            probe.types[i].name,
            own[i].similarity(),
            so_far[i].similarity(),
            min(error.similarity().sqnr for error in effects[i]),
            float(clipped[i]),
            cycles_before[name],
            cycles[stored.name],
        )
        for i, (name, stored) in enumerate(probe.pairs.items())
    ]
