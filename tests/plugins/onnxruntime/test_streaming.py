# SPDX-License-Identifier: MIT
"""Published models of sound, whose state goes round through their outputs, over 100 steps."""

import json
import shlex
import sys
import wave
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from onnx_support import BUILD, CPU, PATIENCE, assert_close, execute, options_of
from places import corpus
from streaming import stream

STEPS = 100


def speech(size, hop):
    clips = []
    for word in ("yes", "no"):
        with wave.open(str(corpus(f"datasets/{word}_1000ms.wav"))) as file:
            clips.append(np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768)
    samples = np.tile(np.concatenate(clips), 3)
    return np.float32([samples[step * hop :][:size] for step in range(STEPS)])


class Streamed:
    def __init__(self, name, folder):
        self.path, self.folder = str(corpus(f"onnx/{name}.onnx")), folder
        session = ort.InferenceSession(self.path, options_of(), providers=CPU)
        inputs, outputs = session.get_inputs(), session.get_outputs()
        if name == "silero_vad":
            self.steps = {
                "input": speech(576, 512)[:, None],
                "state": np.zeros((1, 2, 1, 128), "f"),
            }
            self.steps["sr"] = np.array([16000])
            self.feeds = {"stateN": "state"}
            self.flags = ["--input-shape", "input=1x576", "--input-shape", "state=2x1x128"]
        else:
            spectrum = np.fft.rfft(speech(512, 256) * np.hanning(512) ** 0.5).astype("F")
            self.steps = {inputs[0].name: spectrum.view("f").reshape(STEPS, 1, 257, 1, 2)}
            self.steps |= {each.name: np.zeros((1, *each.shape), "f") for each in inputs[1:]}
            self.feeds = {o.name: i.name for o, i in zip(outputs[1:], inputs[1:], strict=True)}
            self.flags = []
        self.expected = stream(session, self.steps, self.feeds)
        assert np.ptp(self.expected[0]) > 0.9
        folder.mkdir(exist_ok=True)
        np.savez(folder / "steps.npz", **self.steps)
        (folder / "stream.json").write_text(json.dumps([self.path, self.feeds]))

    def command(self):
        words = [
            BUILD / "bin/npu",
            "run",
            self.path,
            "--stream",
            "--json",
            "-o",
            self.folder,
            *self.flags,
        ]
        for name in self.steps:
            if name not in self.feeds.values():
                words += ["-i", f"{self.folder}/steps.npz:{name}"]
        return [*words, *(f"--feed={output}={name}" for output, name in self.feeds.items())]

    def check_command(self, report, device):
        report = json.loads(report)
        assert (report["device"], report["counters"]["jobs"]) == (device, STEPS)
        results = [np.load(self.folder / f"output_{i}.npy") for i in range(len(self.expected))]
        assert_close(results, [self.expected[0], *(each[-1] for each in self.expected[1:])])

    def check_session(self):
        assert_close(list(np.load(self.folder / "results.npz").values()), self.expected)


NAMES = ["silero_vad", "gtcrn"]
SCRIPT = Path(__file__).with_name("streaming.py")


@pytest.mark.parametrize("name", NAMES)
def test_in_process(name, tmp_path):
    model = Streamed(name, tmp_path)
    done = execute(*model.command(), NPU_DEVICE="sim")
    assert done.returncode == 0, done.stderr
    model.check_command(done.stdout, "sim")
    done = execute(sys.executable, SCRIPT, tmp_path, NPU_DEVICE="sim")
    assert done.stdout == f"sim {STEPS}\n", done.stderr
    model.check_session()


def test_in_a_guest(tmp_path, monkeypatch):
    models = [Streamed(name, tmp_path / name) for name in NAMES]
    commands = [
        *(m.command() for m in models),
        [sys.executable, SCRIPT, *(m.folder for m in models)],
    ]
    script = " && ".join(shlex.join(map(str, command)) for command in commands)
    monkeypatch.chdir(tmp_path)
    done = execute(BUILD / "bin/npu-vm", "--timeout", PATIENCE - 60, "--", "sh", "-c", script)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[2:] == [f"/dev/accel/accel0 {STEPS}"] * 2
    for model, report in zip(models, lines, strict=False):
        model.check_command(report, "/dev/accel/accel0")
        model.check_session()
