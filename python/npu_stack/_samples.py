# SPDX-License-Identifier: MIT
"""Pictures, sounds and arrays as a model's inputs. `npu samples` reads them, as `npu run` would."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from ._arguments import Option, option_strings
from ._files import NPU_COMMAND
from ._progress import progress
from ._tensors import Array

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Data:
    """Files of samples, with what the flags of `npu run` that have these names say of them."""

    inputs: File | Sequence[File]  # a file or a folder, or one for each input
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    pixels: bool = False
    samples: int | None = None
    truth: File | None = None
    order: str | None = None
    labels: File | None = None

    def input_files(self) -> list[Path]:
        is_one = isinstance(self.inputs, str | os.PathLike)
        return list(map(Path, [self.inputs] if is_one else self.inputs))  # type: ignore[arg-type]

    def files(self) -> list[Path]:
        return [*self.input_files(), *(Path(each) for each in (self.truth, self.labels) if each)]

    def words(self) -> list[str]:
        words = [f"--input={path}" for path in self.input_files()] + ["--pixels"] * self.pixels
        for flag in ("mean", "std", "samples", "truth", "order", "labels"):
            value = getattr(self, flag)
            if value is not None:
                is_list = flag in ("mean", "std")
                words.append(
                    f"--{flag}={','.join(map(str, np.ravel(value))) if is_list else value}"
                )
        return words


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not one number or R,G,B") from None


def add_data_flags(parser: argparse.ArgumentParser, *, with_truth: bool = True) -> None:
    add = parser.add_argument_group("the samples, as for `npu run`").add_argument
    add("--mean", type=_numbers, metavar="M|R,G,B", help="subtract this from each pixel")
    add("--std", type=_numbers, metavar="S|R,G,B", help="then divide it by this")
    add("--pixels", action="store_true", help="raw and .npy files hold 8-bit pixels")
    add("--samples", type=int, metavar="N", help="each file holds this many samples")
    if with_truth:
        add("--truth", metavar="FILE", help="each sample's class, to measure the accuracy")
        add("--order", choices=["numeric", "text"], help="whether it has 2.png or 10.png first")
        add("-l", "--labels", metavar="FILE", help="the classes' names, if the truth uses them")


def data_of(inputs: Sequence[File], arguments: argparse.Namespace) -> Data:
    """With the flags of `add_data_flags`."""
    flags = ("mean", "std", "pixels", "samples", "truth", "order", "labels")
    return Data(inputs, **{flag: getattr(arguments, flag, None) for flag in flags})  # type: ignore[arg-type]


class Samples:
    """Each sample is a list with an array for each input. They wait in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="npu-samples-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count = self._inputs = 0
        self.truth: Array | None = None

    @staticmethod
    def read(model: Path, data: Data, options: Mapping[str, Option]) -> "Samples":
        """`options` are the compiler's."""
        flags = [text.partition("=") for text in option_strings(options)]
        words = [f"--{key.replace('_', '-')}={value}" for key, _, value in flags]
        words += [*data.words(), "--", str(model)]
        command = [str(NPU_COMMAND), "samples", "--device=sim", *words]
        samples = None
        with tempfile.TemporaryFile() as log:
            # A failure ends the arrays early, and the log then says why.
            with (
                subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as reader,
                contextlib.suppress(ValueError),
            ):
                samples = Samples._from_pipe(reader.stdout)
            log.seek(0)
            said = os.fsdecode(log.read())
        if samples is None or reader.returncode != 0:
            reason = said.rpartition("npu: ")[2].strip()
            raise ValueError(reason or f"`npu samples` ended with status {reader.returncode}")
        sys.stderr.write(said)
        return samples

    @staticmethod
    def _from_pipe(pipe: Any) -> "Samples":
        def array() -> Array:
            # NumPy would seek in a real file.
            return np.lib.format.read_array(cast(Any, SimpleNamespace(read=pipe.read)))

        (count, inputs), truth = array(), array()
        each = ([array() for _ in range(inputs)] for _ in progress(range(count), count, "reading"))
        samples = Samples.of(each)
        samples.truth = truth if len(truth) else None
        return samples

    @staticmethod
    def of(arrays: Iterable[Sequence[Array] | Array]) -> "Samples":
        """A sample may also be a model's only input."""
        self = Samples()
        for sample in arrays:
            inputs = [sample] if isinstance(sample, np.ndarray) else sample
            if self._count and len(inputs) != self._inputs:
                raise ValueError("the samples differ in their numbers of inputs")
            self._count, self._inputs = self._count + 1, len(inputs)
            for array in inputs:
                np.save(self._file, array, allow_pickle=False)
        if not self._count:
            raise ValueError("there are no samples")
        return self

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[list[Array]]:
        place = 0
        for _ in range(self._count):
            self._file.seek(place)
            sample = [np.load(self._file) for _ in range(self._inputs)]
            place = self._file.tell()
            yield sample
