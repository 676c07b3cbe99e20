# SPDX-License-Identifier: MIT
"""Compare a run through LiteRT and the delegate with one of `npu bench`, in process."""

import os
import sys
import tempfile
from pathlib import Path

import command_line
import tables
from vision import litert, programs

_ROUND_MS = 400


def _measure(path: Path, delegate: str, rounds: int) -> list[str]:
    with tempfile.NamedTemporaryFile(suffix=".npu") as compiled:
        model = programs.Model(path.stem, path)
        program = programs.compile_model(model, Path(compiled.name), _ROUND_MS)
        direct, delegated = [], []
        for _ in range(rounds):
            direct.append(programs.time_program(program, 1))
            delegated.append(litert.time_model(str(path), 1, _ROUND_MS, delegate))
    ratio = tables.with_spread(tables.ratios(delegated, direct), ".3f")
    return [path.stem, tables.median(direct), tables.median(delegated), ratio]


def main() -> int:
    build, teflon = Path(os.environ["NPU_BUILD"]), Path(os.environ["NPU_TEFLON"])
    usual = [
        teflon / "mobilenet_v1_1.0_224_quant.tflite",
        *programs.corpus().glob("tflite/mobilenet_v2_1.0_224_quant.tflite"),
        teflon / "ssdlite_mobiledet_coco_qat_postprocess.tflite",
    ]
    arguments = command_line.parse("litert")

    rows, failed = [], {}
    for path in arguments.models or usual:
        try:
            rows.append(_measure(path, str(build / "lib/libnpu-litert.so"), arguments.rounds))
        except programs.BenchError as error:
            failed[path.stem] = str(error)
    print(tables.table(["Model", "`npu bench`, ms", "Delegate, ms", "Ratio"], rows))
    for name, reason in failed.items():
        print(f"\nNot measured: {name}: {reason}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
