# SPDX-License-Identifier: MIT
"""Compare the NPU's speed with the fastest CPU library's, in process and in an emulated guest."""

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import command_line
import tables
from vision import guest, in_process, peers, programs, scaling
from vision.programs import BenchError, Model, Program

_GUEST_ROUNDS = 3
_MOBILENET_V1 = "MobileNet V1 uint8"


def _standard_models() -> tuple[list[Model], list[Model]]:
    """The quantized ones, and the float ones."""
    teflon, corpus = programs.folder("NPU_TEFLON"), programs.corpus() / "tflite"
    cache = programs.folder("NPU_SETUP_CACHE")
    exported = cache / "vision-onnx"
    return [
        Model(_MOBILENET_V1, teflon / "mobilenet_v1_1.0_224_quant.tflite"),
        Model("MobileNet V2 uint8", corpus / "mobilenet_v2_1.0_224_quant.tflite"),
        Model("MobileNet V2 int8", corpus / "tf2_mobilenet_v2_1.0_224_ptq.tflite"),
        Model("SSDLite MobileDet", teflon / "ssdlite_mobiledet_coco_qat_postprocess.tflite"),
        Model("YOLOX", teflon / "yolox.tflite"),
        Model("MoveNet", corpus / "movenet_single_pose_lightning_ptq.tflite"),
        Model("DeepLab uint8", corpus / "deeplabv3_mnv2_dm05_pascal_quant.tflite"),
        Model("SSDLite MobileNet V3 int8", exported / "ssdlite_int8.onnx"),
        Model("EfficientNet-B0 int8", exported / "efficientnet_b0_int8.onnx"),
    ], [
        Model("DeepLab float", corpus / "deeplabv3_257_float.tflite"),
        Model("BlazeFace", corpus / "mediapipe_face_detection_short_range_fp16.tflite"),
        Model("YuNet", corpus.with_name("onnx") / "yunet_n_320_320.onnx"),
        Model("ResNet-50", exported / "resnet50.onnx"),
        Model("MiniLM", cache / "minilm-onnx/model.onnx"),
        Model("ViT-S", exported / "vit_small_patch16_224.onnx"),
        Model("ConvNeXt-T", exported / "convnext_tiny.onnx"),
        Model("EfficientNet-B0", exported / "efficientnet_b0.onnx"),
        Model("MobileNet V3", exported / "mobilenetv3_large_100.onnx"),
        Model("RegNetY-1.6GF", exported / "regnety_016.onnx"),
    ]


class _Run:
    def __init__(self, arguments: argparse.Namespace, work: Path) -> None:
        self._rounds: int = arguments.rounds
        self._round_ms: int = arguments.round_ms
        self._work = work
        self.compiled: dict[str, Program] = {}
        self.figures: list[list[str]] = []
        self.absent: list[str] = []
        self.failed: list[str] = []

    @contextlib.contextmanager
    def _step(self, name: str) -> Iterator[None]:
        print(f"bench: {name}", file=sys.stderr, flush=True)
        try:
            yield
        except BenchError as error:
            self.failed.append(f"{name}: {error}")

    def in_process(self, quantized: list[Model], floats: list[Model], others: list[Model]) -> None:
        results = []
        for number, model in enumerate(quantized + floats + others):
            if not model.path.is_file():
                self.absent.append(f"{model.name}: {model.path} is absent")
                continue
            with self._step(model.name):
                path = self._work / f"{number}.npu"
                shapes = peers.shape_options(model.path)
                program = programs.compile_model(model, path, self._round_ms, *shapes)
                results.append(in_process.measure(program, self._rounds, self._round_ms))
                self.absent += [f"{model.name} on {why}" for why in results[-1].refusals]
                self.compiled[model.name] = program
        if results:
            print(f"\n{in_process.report(results, quantized, floats)}", flush=True)

    def scaling(self) -> None:
        if program := self.compiled.get(_MOBILENET_V1):
            with self._step("larger inputs"):
                table = scaling.larger_inputs(
                    program.model, self._work, self._rounds, self._round_ms
                )
                print(f"\n{table}", flush=True)
            with self._step("a busy host"):
                self.figures.append(scaling.busy_host(program, self._rounds))
        with self._step("an idle device"):
            self.figures.append(scaling.idle())

    def in_guest(self) -> None:
        with self._step("in the guest"):
            rounds = min(self._rounds, _GUEST_ROUNDS)
            table, figures = guest.report(list(self.compiled.values()), rounds)
            print(f"\n{table}", flush=True)
            self.figures += figures


def main() -> int:
    arguments = command_line.parse()
    own = [Model(str(path), path.resolve()) for path in arguments.models]
    quantized, floats = ([], []) if own else _standard_models()
    print(f"{tables.host()}; {peers.versions()}.", flush=True)

    with tempfile.TemporaryDirectory(prefix="bench-", dir=programs.folder("NPU_BUILD")) as work:
        run = _Run(arguments, Path(work))
        run.in_process(quantized, floats, own)
        if run.compiled:
            run.scaling()
        if run.compiled and not arguments.no_guest:
            run.in_guest()

    if run.figures:
        print(f"\n{tables.table(['What', 'Measured'], run.figures)}")
    if reasons := run.absent + run.failed:
        print("\nNot measured:\n", *(f"- {reason}" for reason in reasons), sep="\n")
    return 1 if run.failed or not run.compiled else 0


if __name__ == "__main__":
    sys.exit(main())
