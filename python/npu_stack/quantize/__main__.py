# SPDX-License-Identifier: MIT
"""Quantize a float model, and report what each layer's precision costs and buys."""

import argparse
import signal
import sys
from pathlib import Path

from .. import _command
from .._device import Device
from .._files import check_outputs
from .._samples import add_data_flags, data_of
from ..compare._showing import add_report_flags, show
from . import PRECISIONS, quantize

_POOR = 15  # dB


def _arguments() -> argparse.Namespace:
    parser = _command.parser(
        "npu_stack.quantize",
        __doc__,
        "model.tflite --calibration pictures/ -o int8.tflite",
        "model.onnx --calibration pictures/ --mean 127.5 --std 127.5 --max-drop 1 -o model.npu",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a float .tflite or .onnx file")
    add(
        "--calibration",
        action="append",
        required=True,
        metavar="DATA",
        help="real samples, per input",
    )
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="of that format, or .npu")
    add("--precision", choices=PRECISIONS, default="int8", help="of activations, or weights alone")
    add("--max-drop", type=float, metavar="POINTS", help="the accuracy that may be lost")
    add("--min-sqnr", type=float, metavar="DB", help="what each output must keep")
    add(
        "--input-shape", action="append", metavar="SHAPE", help="for a free shape, as for `npu run`"
    )
    add("--device", default="", help="auto, sim or a node's path")
    add_report_flags(parser)
    add_data_flags(parser)
    return parser.parse_args()


def _run(arguments: argparse.Namespace) -> None:
    data = data_of(arguments.calibration, arguments)
    outputs = [path for path in (arguments.output, arguments.html) if path]
    check_outputs(outputs, [arguments.model, *data.files()])
    report = quantize(
        arguments.model,
        data,
        arguments.output,
        precision=arguments.precision,
        max_drop=arguments.max_drop,
        min_sqnr=arguments.min_sqnr,
        device=Device(arguments.device),
        input_shape=arguments.input_shape,
    )
    show(report, arguments)
    if not arguments.json:
        if report.quality.sqnr < _POOR and arguments.min_sqnr is arguments.max_drop is None:
            print("much was lost; --min-sqnr or --max-drop would raise the layers that cause it")
        print(f"wrote {arguments.output}")


def main() -> int:
    arguments = _arguments()
    try:
        _run(arguments)
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        sys.exit(f"quantize: error: {error}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
