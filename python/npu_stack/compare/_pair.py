# SPDX-License-Identifier: MIT
"""Measures a quantized model against its float one, with both on the device."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from .._arguments import Option
from .._device import Device, default_device
from .._model import Model
from .._program import Program
from .._samples import Data, File, Samples
from .._tensors import Array
from ._layers import measure_layers
from ._outputs import Baseline
from ._report import Cost, PairReport
from ._structure import ModelFile, format_of, open_model

SampleSource = Data | File | Iterable[Sequence[Array] | Array]


def samples_for(path: Path, source: SampleSource, options: Mapping[str, Option]) -> Samples:
    if isinstance(source, str | Path):
        source = Data(source)
    if isinstance(source, Data):
        samples = Samples.read(path, source, options)
    else:
        samples = Samples.of(source)  # type: ignore[arg-type]
    for number, sample in enumerate(samples):
        if not all(np.isfinite(array).all() for array in sample):
            raise ValueError(f"sample {number} has an infinity or a NaN")
    return samples


def report_on(path: Path, baseline: Baseline, before: ModelFile, after: ModelFile) -> PairReport:
    def cost(size: int, model: Model) -> Cost:
        return Cost(size, sum(node.cycles for node in model.profile()))

    model = baseline.load(after.content)
    return PairReport(
        path.name,
        model.device.info.name,
        len(baseline.samples),
        cost(len(open_model(format_of(path), path).content), baseline.model),
        cost(len(after.content), model),
        baseline.judge(model),
        measure_layers(baseline, before, after, model),
    )


def compare_pair(
    first: File,
    second: File,
    samples: SampleSource,
    device: Device | None = None,
    **options: Option,
) -> PairReport:
    """What the second model loses against the first, a float one. `options` are the compiler's."""
    paths, device = [Path(first), Path(second)], device or default_device()
    # The library's errors, which say what to do, come before any of the framework's.
    for path in paths:
        Program.load(path, device, **options)
    before, after = (open_model(format_of(path), path) for path in paths)
    if before.is_quantized:
        raise ValueError(f"{first} is quantized; the first of the two must be the float model")
    baseline = Baseline(before.content, samples_for(paths[0], samples, options), device, options)
    return report_on(paths[0], baseline, before, after)
