# SPDX-License-Identifier: MIT
"""Run a model on the NPU and on its framework's CPU, and name the first tensor that differs.

With a second model, report what that one loses against the first, layer by layer.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from .. import _command
from .._arguments import parse_options
from .._device import Device
from .._files import check_outputs
from .._samples import add_data_flags, data_of
from . import TOLERANCE, Comparison, compare, compare_pair
from ._showing import add_report_flags, show


def _arguments() -> argparse.Namespace:
    parser = _command.parser(
        "npu_stack.compare",
        __doc__,
        "model.tflite",
        "model.onnx -i x.npy --all",
        "float.tflite int8.tflite -i pictures/ --html report.html",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .tflite or .onnx file")
    add("other", type=Path, nargs="?", metavar="OTHER", help="a quantized form of the model")
    add(
        "-i",
        "--input",
        action="append",
        default=[],
        metavar="NPY",
        help="one for each input; for two models, any samples",
    )
    add("--seed", type=int, default=0, help="of the random inputs that are used without -i")
    add("--device", default="", help="auto, sim or a node's path")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="for the compiler")
    add(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        help="for floats, as a part of the tensor's largest magnitude (default: %(default)s)",
    )
    add("--all", action="store_true", help="list every tensor")
    add_report_flags(parser)
    add_data_flags(parser)
    arguments = parser.parse_intermixed_args()
    if arguments.other and not arguments.input:
        parser.error("two models are compared on real samples; give those with -i")
    if not arguments.other and (arguments.json or arguments.html or data_of([], arguments).words()):
        parser.error("the flags for a report and for samples need a second model")
    if not all("=" in option for option in arguments.option):
        parser.error("write --option KEY=VALUE")
    return arguments


def _run_pair(arguments: argparse.Namespace) -> int:
    data, models = data_of(arguments.input, arguments), [arguments.model, arguments.other]
    check_outputs([arguments.html] if arguments.html else [], [*models, *data.files()])
    options = parse_options(arguments.option)
    show(
        compare_pair(arguments.model, arguments.other, data, Device(arguments.device), **options),
        arguments,
    )
    return 0


def _measures(each: Comparison) -> str:
    near = each.similarity
    return (
        f"; SQNR {near.sqnr:.1f} dB, cosine {near.cosine:.4f}" if near and each.difference else ""
    )


def _run(arguments: argparse.Namespace) -> int:
    inputs = []
    for path in arguments.input:
        try:
            with open(path, "rb") as file:
                inputs.append(np.lib.format.read_array(file))
        except ValueError as error:
            raise ValueError(f"{path} is not a .npy file: {error}") from error

    device = Device(arguments.device)
    report = compare(
        arguments.model,
        device,
        inputs,
        seed=arguments.seed,
        tolerance=arguments.tolerance,
        options=parse_options(arguments.option),
    )
    counters = device.counters()
    print(f"CPU: {report.reference}")
    print(f"NPU: {device.info.name}, {counters.jobs} jobs, {counters.macs} MACs")
    for each in report.tensors if arguments.all else ():
        print(f"{each.tensor}: {each.difference or 'agrees'}{_measures(each)}")
    first = report.first_difference()
    if first is None:
        print(f"all {len(report.tensors)} tensors agree")
        return 0
    for each in report.outputs:
        print(f"output {each.tensor}: {_measures(each)[2:] or each.difference or 'agrees'}")
    differing = sum(bool(each.difference) for each in report.tensors)
    print(f"first difference: {first.tensor}: {first.difference}")
    if differing:
        print(f"{differing} of {len(report.tensors)} tensors differ")
    else:
        print("it differs only when the other tensors are not outputs; try disabling passes")
    return 1


def main() -> int:
    arguments = _arguments()
    try:
        return (_run_pair if arguments.other else _run)(arguments)
    except ModuleNotFoundError as error:
        package = str(error.name).replace("flatbuffers", "ai-edge-litert").replace("_", "-")
        sys.exit(f"compare: error: {error}; run `pip install {package}`")
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        sys.exit(f"compare: error: {error}")


if __name__ == "__main__":
    sys.exit(main())
