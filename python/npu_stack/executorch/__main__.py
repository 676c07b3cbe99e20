# SPDX-License-Identifier: MIT
"""Exports a PyTorch model as an ExecuTorch program."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import _command
from .._files import check_outputs, write_whole
from .._samples import add_data_flags, data_of
from . import NpuPartitioner, lower, quantize
from ._sources import read_model, read_samples


def _shape(text: str) -> list[range]:
    ends = [size.split("..") for size in text.replace(",", "x").split("x")]
    if all(len(pair) <= 2 and all(map(str.isdecimal, pair)) for pair in ends):
        shape = [range(int(pair[0]), int(pair[-1]) + 1) for pair in ends]
        if all(shape):
            return shape
    raise argparse.ArgumentTypeError(f"'{text}' is not a shape such as 1x3x224x224 or 1x1..512")


def _option(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key, value


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = _command.parser(
        "npu_stack.executorch", __doc__, "model.py:load --delegate -o model.pte"
    )
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="a .pt2 file; or FILE.py:FUNCTION or MODULE:FUNCTION, where the function returns a "
        "module, or a module and a tuple of example inputs",
    )
    add("-o", "--output", type=Path, required=True, metavar="FILE.pte")
    add("--input-shape", type=_shape, action="append", metavar="SHAPE", help="one for each input")
    add("--quantize", action="store_true", help="quantize to int8; needs --calibration")
    add("--calibration", type=Path, action="append", metavar="DATA", help="real samples, per input")
    add("--keep-float", action="append", metavar="NAME", help="a module not to quantize")
    add("--delegate", action="store_true", help="compile for the NPU whatever it can run")
    add("--strict", action="store_true", help="fail if any node is left to the CPU")
    add("--option", type=_option, action="append", metavar="KEY=VALUE", help="for the compiler")
    add_data_flags(parser, with_truth=False)
    arguments = parser.parse_args(words)
    if not arguments.quantize and (arguments.calibration or arguments.keep_float):
        parser.error("--calibration and --keep-float need --quantize")
    if not arguments.quantize and data_of([], arguments).words():
        parser.error("the flags for the samples need --quantize")
    if not arguments.delegate and (arguments.strict or arguments.option):
        parser.error("--strict and --option need --delegate")
    if arguments.output.suffix != ".pte":
        parser.error("the output's name must end in .pte")
    return arguments


def _export(arguments: argparse.Namespace) -> None:
    if arguments.quantize and not arguments.calibration:
        raise ValueError(
            "--quantize takes its ranges from real inputs; give --calibration DATA for each"
        )
    check_outputs([arguments.output], [])
    partitioner = None
    if arguments.delegate:
        partitioner = NpuPartitioner(strict=arguments.strict, **dict(arguments.option or ()))
    program = read_model(arguments.model, arguments.input_shape or ())
    if arguments.quantize:
        samples = read_samples(data_of(arguments.calibration, arguments), program)
        program = quantize(program, samples, arguments.keep_float or ())
    content = lower(program, partitioner).buffer
    write_whole(arguments.output, content)
    where = "all on the CPU"
    if partitioner:
        left = sum(bool(node.reason) for node in partitioner.placement)
        where = f"{len(partitioner.placement) - left} nodes on the NPU and {left} on the CPU"
    print(f"wrote {arguments.output}: {len(content)} bytes, {where}")


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parse(words)
    try:
        _export(arguments)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"npu_stack.executorch: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
