# SPDX-License-Identifier: MIT
"""Published models with state, signatures or sparse weights, over 100 steps."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from delegation import assert_all_match
from harness import BIN
from places import corpus
from reference import interpreter, random_array
from streaming import stream
from tflite_builder import operator_name, parse, serialize, type_code

STEPS = 100
# The face detector remembers nothing.
MODELS = [
    ("mww_v1_okay_nabu", None, STEPS),
    ("keyword_svdf", None, STEPS),
    ("lyra_soundstream_encoder", None, STEPS),
    ("lyra_quantizer", "encode", STEPS),
    ("lyra_quantizer", "decode", STEPS),
    ("mediapipe_face_detection_full_range_sparse", None, 3),
]
SCRIPT = Path(__file__).with_name("streaming.py")
TYPES = {type_code(each): each for each in ("float32", "int32", "int16", "int8", "uint8")}


class Streamed:
    def __init__(self, name, signature, count, folder):
        self.path, self.folder, self.count = corpus(f"tflite/{name}.tflite"), folder, count
        self.flags = ["--signature", signature] if signature else []
        content, random = self.path.read_bytes(), np.random.default_rng(0)
        model, self.step = parse(content), 0
        folder.mkdir(exist_ok=True)
        if name == "keyword_svdf":
            # Its scores are always a half, so the layers that remember are compared too.
            graph = model.subgraphs[0]
            inner = [op.outputs[0] for op in graph.operators if operator_name(model, op) == "SVDF"]
            graph.outputs = np.int32([*graph.outputs, *inner])
            self.path = folder / "model.tflite"
            self.path.write_bytes(content := serialize(model))
        if name == "lyra_soundstream_encoder":
            # It quantizes floats, whose last bits are not LiteRT's, and dequantizes its result.
            graph = model.subgraphs[0]
            (last,) = [op for op in graph.operators if graph.outputs[0] in op.outputs]
            self.step = graph.tensors[last.inputs[0]].quantization.scale[0]
        signatures = {s.signatureKey.decode(): s.subgraphIndex for s in model.signatureDefs or ()}
        subgraph = signatures[signature] if signature else 0
        graph, steps = model.subgraphs[subgraph], {}
        for tensor in (graph.tensors[index] for index in graph.inputs):
            values = random_array(
                random, TYPES[tensor.type], (count, *(() if tensor.shape is None else tensor.shape))
            )
            # Lyra's are indices into its codebooks, and the number of those to use.
            steps[f"x{len(steps)}"] = values % 16 if values.dtype == np.int32 else values
        self.inputs = list(steps)
        steps["indices"] = np.array(json.dumps([graph.inputs.tolist(), graph.outputs.tolist()]))
        np.savez(folder / "steps.npz", **steps)
        (folder / "stream.json").write_text(json.dumps([str(self.path), subgraph]))
        self.expected = stream(interpreter(content), subgraph, steps)
        assert any(np.ptp(each, 0).any() for each in self.expected)

    def command(self):
        inputs = [
            word for name in self.inputs for word in ("-i", f"{self.folder}/steps.npz:{name}")
        ]
        return [
            BIN / "npu",
            "run",
            self.path,
            "--stream",
            "--json",
            "-o",
            self.folder,
            *self.flags,
            *inputs,
        ]

    def check(self, report, jobs, device):
        report = json.loads(report)
        assert (report["device"], report["counters"]["jobs"], int(jobs)) == (
            device,
            self.count,
            self.count,
        )
        results = [np.load(self.folder / f"output_{i}.npy") for i in range(len(self.expected))]
        delegated = list(np.load(self.folder / "results.npz").values())
        assert_all_match(delegated, results, f"{self.path.name} with the delegate")
        if self.step:
            steps = np.rint(np.abs(results[0] - self.expected[0]) / self.step)
            assert steps.max() <= 1 and steps.mean() < 0.01
        else:
            assert_all_match(results, self.expected, self.path.name)


def check(models, device, folder, *prefix):
    commands = [
        *(m.command() for m in models),
        [sys.executable, SCRIPT, *(m.folder for m in models)],
    ]
    script = " && ".join(shlex.join(map(str, command)) for command in commands)
    command = [*prefix, "env", f"NPU_DEVICE={device}", "sh", "-c", script]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    for model, report, jobs in zip(models, lines[: len(models)], lines[len(models) :], strict=True):
        model.check(report, jobs, device)


@pytest.mark.parametrize(("name", "signature", "count"), MODELS)
def test_in_process(name, signature, count, tmp_path):
    check([Streamed(name, signature, count, tmp_path)], "sim", tmp_path)


def test_in_a_guest(tmp_path):
    models = [Streamed(*each, tmp_path / str(i)) for i, each in enumerate(MODELS)]
    check(models, "/dev/accel/accel0", tmp_path, BIN / "npu-vm", "--timeout", "900", "--")
