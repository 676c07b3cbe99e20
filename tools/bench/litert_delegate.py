# SPDX-License-Identifier: MIT
"""Compare a run through LiteRT and the delegate with one of `npu bench`, in process."""

import argparse
import os
import sys
from pathlib import Path

import tables
import timing


def main() -> int:
    build, teflon = Path(os.environ["NPU_BUILD"]), Path(os.environ["NPU_TEFLON"])
    usual = [
        teflon / "mobilenet_v1_1.0_224_quant.tflite",
        Path(os.environ["NPU_CORPUS"]) / "tflite/mobilenet_v2_1.0_224_quant.tflite",
        teflon / "ssdlite_mobiledet_coco_qat_postprocess.tflite",
    ]
    parser = argparse.ArgumentParser(prog="./dev bench litert", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=usual, metavar="MODEL")
    parser.add_argument("--rounds", type=int, default=5, help="(default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    npu, delegate = str(build / "bin/npu"), str(build / "lib/libnpu-litert.so")
    results = {
        path.stem: timing.measure(
            timing.Trial(npu, str(path), "sim", 1, arguments.rounds, delegate=delegate)
        )
        for path in arguments.models
    }
    failed = {name: timings.error for name, timings in results.items() if timings.error}
    print(tables.delegate_overhead({n: t for n, t in results.items() if n not in failed}))
    for name, error in failed.items():
        print(f"\nNot measured: {name}: {error}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
