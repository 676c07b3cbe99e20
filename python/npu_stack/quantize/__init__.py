# SPDX-License-Identifier: MIT
"""Quantizes a float .tflite or .onnx model with its framework's quantizer, and measures the result.

It needs `pip install 'npu-stack[quantize]'`.
"""

import contextlib
import dataclasses
import importlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from .._arguments import Option
from .._device import Device, default_device
from .._errors import Error
from .._files import check_outputs, write_whole
from .._program import Program
from .._progress import progress
from .._samples import Data, File
from .._tensors import Array
from ..compare import PairReport
from ..compare._outputs import Baseline, Quality, classifier_of
from ..compare._pair import SampleSource, report_on, samples_for
from ..compare._structure import Job, ModelFile, Node, format_of, open_model
from ._plan import Search, protected

__all__ = ["PRECISIONS", "Data", "PairReport", "quantize"]

PRECISIONS = ("int8", "int16", "weights")


class _Quantizer(Protocol):
    """Each format's module here has one, called Quantizer."""

    MIXES_16_BITS: bool  # whether single layers can have them, on the device's integer paths
    model: ModelFile  # the float model, in the form that the quantizer takes

    def calibrate(self, samples: Iterable[Sequence[Array]]) -> None: ...

    def quantize(self, precision: str, raised: Mapping[Node, str]) -> bytes:
        """The nodes in `raised` get "int16" or "float" in place of the precision."""


@contextlib.contextmanager
def _in_the_framework(path: Path) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = "run `pip install 'npu-stack[quantize]'`"
        raise ModuleNotFoundError(
            f"quantizing needs {error.name}; {advice}", name=error.name
        ) from None
    except (Error, OSError):
        raise
    except Exception as error:  # ONNX Runtime's own have no other base
        raise ValueError(f"cannot quantize {path}: {error}") from error


@dataclasses.dataclass(frozen=True)
class _Goal:
    max_drop: float | None
    min_sqnr: float | None

    def is_met(self, quality: Quality) -> bool:
        return (self.min_sqnr is None or quality.sqnr >= self.min_sqnr) and (
            self.max_drop is None or (quality.drop or 0) <= self.max_drop
        )


class _Job:
    def __init__(self, path: Path, quantizer: _Quantizer, baseline: Baseline, precision: str):
        self._path, self._quantizer, self._baseline = path, quantizer, baseline
        self._precision, self._trials = precision, 0
        self._reasons = (
            {} if precision == "weights" else protected(quantizer.model, baseline.results)
        )

    def _content(self, raised: Mapping[Node, str]) -> bytes:
        with _in_the_framework(self._path):
            plan = {**raised, **dict.fromkeys(self._reasons, "float")}
            return self._quantizer.quantize(self._precision, plan)

    def result(self, raised: Mapping[Node, str]) -> tuple[bytes, PairReport]:
        content, before = self._content(raised), self._quantizer.model
        after = open_model(format_of(self._path), content)
        if not after.is_quantized:
            why = (
                "no layer can be quantized" if not raised else "only the float model meets the goal"
            )
            raise ValueError(f"cannot quantize {self._path}: {why}")
        report = report_on(self._path, self._baseline, before, after)
        notes = {node: f"{each}, to meet the goal" for node, each in raised.items()}
        notes |= {node: f"float, since {why}" for node, why in self._reasons.items()}
        layers = before.layers({layer.name: None for layer in report.layers})
        for name, nodes in layers.items():
            computing = [node for node in nodes if node in raised or node.job is not Job.MOVES]
            if note := next(filter(None, map(notes.get, computing)), None):
                report.raised[name] = note
        return content, report

    def raised_for(self, goal: _Goal, report: PairReport) -> Mapping[Node, str]:
        search = Search(self._quantizer.model, report.layers)

        def meets(names: set[str], precision: str = "float") -> bool:
            self._trials += 1
            model = self._baseline.load(self._content(search.plan(names, precision)))
            doing = f"in trial {self._trials}, with {len(names)} layers in {precision}"
            return goal.is_met(self._baseline.judge(model, doing))

        names = search.run(meets)
        if names is None:
            raise ValueError(f"cannot quantize {self._path}: not even floats meet the goal")
        if self._precision == "int8" and self._quantizer.MIXES_16_BITS:
            # The quantizer or the device may lack a layer's 16-bit form.
            with contextlib.suppress(Error, ValueError):
                if meets(names, "int16"):
                    return search.plan(names, "int16")
        return search.plan(names, "float")


def quantize(
    model: File,
    calibration: SampleSource,
    output: File,
    *,
    precision: str = "int8",
    max_drop: float | None = None,
    min_sqnr: float | None = None,
    device: Device | None = None,
    **options: Option,
) -> PairReport:
    """Writes a model of the same format, or an .npu program. Its inputs and outputs stay float.

    `calibration` is a file or a folder, a `Data` that says more of it, or the samples as arrays.
    With `max_drop` in points or `min_sqnr` in dB, layers get more precision until that holds on the
    samples. `options` are the compiler's.
    """
    path, target, goal = Path(model), Path(output), _Goal(max_drop, min_sqnr)
    if precision not in PRECISIONS:
        raise ValueError(f"there is no precision '{precision}', only {', '.join(PRECISIONS)}")
    if not all(math.isfinite(each or 0) for each in (max_drop, min_sqnr)) or (max_drop or 0) < 0:
        raise ValueError("a goal must be finite, and a drop not negative")
    format, device = format_of(path), device or default_device()
    if target.suffix.lower() not in (f".{format}", ".npu"):
        raise ValueError(f"the output's name must end in .{format}, as the model's, or in .npu")
    data = Data(calibration) if isinstance(calibration, str | Path) else calibration
    check_outputs([target], [path, *(data.files() if isinstance(data, Data) else ())])

    # The library's errors, which say what to do, come before any of the framework's.
    if classifier_of(Program.load(path, device, **options)) is None and max_drop is not None:
        raise ValueError(f"{path} scores no classes, so it has no accuracy; set a least SQNR")
    with _in_the_framework(path):
        module = importlib.import_module(f"._{format}", __name__)
        if open_model(format, path).is_quantized:
            raise ValueError("it is already quantized; give the float model that it came from")
        quantizer: _Quantizer = module.Quantizer(path)
    samples = samples_for(path, data, options)
    baseline = Baseline(quantizer.model.content, samples, device, options)
    if precision != "weights":
        with _in_the_framework(path):
            quantizer.calibrate(progress(samples, len(samples), "calibrating"))

    job = _Job(path, quantizer, baseline, precision)
    content, report = job.result({})
    if not goal.is_met(report.quality):
        content, report = job.result(job.raised_for(goal, report))
    if target.suffix.lower() == ".npu":
        content = Program.load(content, device, **options).to_bytes()
    write_whole(target, content)
    return dataclasses.replace(report, after=dataclasses.replace(report.after, bytes=len(content)))
